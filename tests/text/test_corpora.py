import hashlib
import os

import pytest

from genpapers.backend import corpora, downloads
from genpapers.cli.main import fetch_corpora
from genpapers.datasets import parallel
from genpapers.errors import UserError

CONTENT = b"a small corpus\n"


@pytest.fixture
def served(site, tmp_path, monkeypatch):
    """A registry of one file, whose address is a server on this machine."""
    file = site.folder / "train.txt"
    file.write_bytes(CONTENT)
    entry = {"url": f"{site.url}/train.txt", "sha256": hashlib.sha256(CONTENT).hexdigest()}
    registry = {"toy": {"licence": "none", "files": {"train.txt": entry}}}
    monkeypatch.setattr(corpora, "manifest", lambda: registry)
    monkeypatch.setattr(corpora, "DATA", tmp_path / "data")
    return file


def test_first_use_downloads_and_second_use_does_not(served):
    assert corpora.locate("toy", "train.txt").read_bytes() == CONTENT
    served.unlink()
    assert corpora.locate("toy", "train.txt").read_bytes() == CONTENT


def test_a_fetched_folder_serves_an_offline_machine(served, tmp_path, monkeypatch):
    fetch_corpora(tmp_path / "usb stick", [])
    served.unlink()
    monkeypatch.setenv(corpora.OFFLINE_FOLDER, str(tmp_path / "usb stick"))
    assert corpora.locate("toy", "train.txt").read_bytes() == CONTENT


def test_a_wrong_download_is_discarded(served, tmp_path):
    served.write_bytes(CONTENT[:-3])
    with pytest.raises(UserError, match=r"toy/train\.txt.*wrong checksum.*genpapers fetch"):
        corpora.locate("toy", "train.txt")
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]


@pytest.mark.parametrize("fault", ["busy", "half", "silence", "login page"])
def test_a_download_is_tried_again_and_a_failed_one_leaves_nothing(served, site, tmp_path, fault):
    site.faults = [fault] * (2 * len(downloads.PAUSES) + 1)
    with pytest.raises(UserError, match=r"^The corpus file toy/train\.txt could not be.*DIR\.$"):
        corpora.locate("toy", "train.txt")
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]
    assert corpora.locate("toy", "train.txt").read_bytes() == CONTENT
    assert not site.faults


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_others_can_read_what_is_fetched_to_a_shared_drive(served, tmp_path, usual_umask):
    fetch_corpora(tmp_path / "drive", [])
    assert (tmp_path / "drive/toy/train.txt").stat().st_mode & 0o777 == 0o644


def test_a_download_that_was_damaged_later_is_fetched_again(served):
    corpora.locate("toy", "train.txt").write_bytes(CONTENT[:4])
    assert corpora.locate("toy", "train.txt").read_bytes() == CONTENT


def test_an_unreachable_file_names_its_address_and_the_way_out(served):
    served.unlink()
    with pytest.raises(
        UserError, match=r"could not be downloaded from http.*404.*GENPAPERS_CORPORA"
    ):
        corpora.locate("toy", "train.txt")


@pytest.mark.parametrize(("content", "cause"), [(None, "is missing"), (b"x", "wrong checksum")])
def test_the_offline_folder_gets_no_substitute(served, tmp_path, monkeypatch, content, cause):
    monkeypatch.setenv(corpora.OFFLINE_FOLDER, str(tmp_path))
    if content:
        (tmp_path / "toy").mkdir()
        (tmp_path / "toy" / "train.txt").write_bytes(content)
    with pytest.raises(UserError, match=f"{cause}.*genpapers fetch"):
        corpora.locate("toy", "train.txt")


def test_an_unknown_corpus_lists_the_known_ones():
    with pytest.raises(UserError, match="multi30k, ptb"):
        corpora.checksums("wmt14")


def test_every_registered_checksum_is_the_real_files(real_corpora):
    files = [(corpus, name) for corpus in corpora.manifest() for name in corpora.checksums(corpus)]
    assert all(corpora.locate(*file).stat().st_size for file in files)


def test_multi30k_is_whole_and_aligned(real_corpora):
    corpus = parallel.MULTI30K.load()
    splits = {"train": corpus.train(), **corpus.held_out}
    sizes = {name: (len(s.sources), len(s.targets)) for name, s in splits.items()}
    expected = {"train": 29000, "valid": 1014, "test": 1000, "test2017": 1000}
    assert sizes == {name: (size, size) for name, size in expected.items()}
