"""Downloading a published model with the hub's own client, from a server on this machine."""

import hashlib
import os

import pytest
from huggingface_hub import constants

from genpapers.backend import downloads, hub
from genpapers.backend.device import choose
from genpapers.blm.baselines.bert import ConditionalBert
from genpapers.cli.main import fetch_models
from genpapers.errors import UserError
from genpapers.runs import fingerprint
from genpapers.runs.pretrained import Pretrained
from genpapers.text import pretrained

MODEL, REVISION = pretrained.DISTILGPT2, "a" * 40
FILES = {"config.json": b'{"n_layer": 6}', "model.safetensors": b"the pinned weights"}


@pytest.fixture
def served(site, tmp_path, monkeypatch):
    """The pinned revision's folder on the server. Its main branch has moved on."""
    for revision, change in (("main", b", changed"), (REVISION, b"")):
        (folder := site.folder / MODEL / "resolve" / revision).mkdir(parents=True)
        for name, content in FILES.items():
            (folder / name).write_bytes(content + change)
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
    monkeypatch.setitem(hub.PINS, MODEL, hub.Pin(REVISION, checksums))
    for name, value in {
        "ENDPOINT": site.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": site.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub cache"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    return folder


def located():
    folder = pretrained.locate(MODEL)
    return {name: (folder / name).read_bytes() for name in FILES}


def test_the_pinned_revision_comes_and_then_needs_no_request(served, site):
    assert located() == FILES
    site.requests.clear()
    assert (located(), site.requests) == (FILES, [])


@pytest.mark.parametrize("fault", ["busy", "half", "silence", "login page"])
def test_a_download_is_tried_again_and_gives_up_in_one_line(served, site, fault):
    site.faults = [fault] * 100
    with pytest.raises(UserError, match=r"^distilbert/distilgpt2/config\.json could not.*DIR\.$"):
        located()
    site.faults = [fault] * len(downloads.PAUSES)
    assert (located(), site.faults) == (FILES, [])


def test_a_hub_that_is_out_of_reach_is_one_line(served, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=r"^.*could not be downloaded.*Offline.*DIR\.$"):
        located()


def test_other_weights_under_the_pinned_revision_never_pass(served):
    (served / "model.safetensors").write_bytes(b"other weights")
    for _ in range(2):  # nor from the cache, the second time
        with pytest.raises(UserError, match=r"model\.safetensors.*wrong checksum"):
            located()


def test_a_cached_file_that_was_damaged_is_fetched_again(served):
    (pretrained.locate(MODEL) / "model.safetensors").write_bytes(b"the pin")
    assert located() == FILES


def test_a_fetched_folder_is_checked_and_mended(served, site, tmp_path, monkeypatch):
    fetch_models(tmp_path / "drive", [MODEL])
    monkeypatch.setenv(downloads.OFFLINE_FOLDER, str(tmp_path / "drive"))
    site.requests.clear()
    fetch_models(tmp_path / "drive", [MODEL])
    assert (located(), site.requests) == (FILES, [])
    (tmp_path / "drive/models" / MODEL / "model.safetensors").write_bytes(b"other weights")
    with pytest.raises(UserError, match=f"wrong checksum.*genpapers fetch .* --model {MODEL}"):
        located()
    fetch_models(tmp_path / "drive", [MODEL])
    assert located() == FILES


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
@pytest.mark.parametrize("cached", [False, True])
def test_others_can_read_a_fetched_model(served, tmp_path, usual_umask, cached):
    if cached:
        located()
    fetch_models(tmp_path, [MODEL])
    assert {(tmp_path / "models" / MODEL / name).stat().st_mode & 0o777 for name in FILES} == {
        0o644
    }


def test_an_unknown_model_lists_the_known_ones(tmp_path):
    with pytest.raises(UserError, match="Choose from: distilbert/distilgpt2"):
        fetch_models(tmp_path, ["gpt3"])


def test_a_new_pin_gives_new_keys(monkeypatch):
    assert set(hub.PINS) == set(pretrained.MODELS)
    bert = fingerprint.fingerprint(lambda: ConditionalBert(pretrained.BERT, []))
    before = Pretrained.named(MODEL, choose("cpu")).key
    monkeypatch.setitem(hub.PINS, MODEL, hub.PINS[pretrained.GPT2])
    monkeypatch.setitem(hub.PINS, pretrained.BERT, hub.PINS[pretrained.GPT2])
    assert fingerprint.fingerprint(lambda: ConditionalBert(pretrained.BERT, [])) != bert
    assert Pretrained.named(MODEL, choose("cpu")).key != before
