"""A run replaces only the files that a run wrote."""

import json
import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

from genpapers.cli import notebooks
from genpapers.cli.main import app
from genpapers.cli.papers import BLM
from genpapers.errors import UserError
from genpapers.files import NOTEBOOKS, REFERENCE, write_atomically
from genpapers.report.lab import Lab
from genpapers.runs import records, written
from genpapers.runs.folder import claim_folder

SUMMARIES = ["index.html", "summary.csv", "claims.csv"]
NOTEBOOK = [f"notebooks/04_blm.{end}" for end in ("ipynb", "html", "unfinished.ipynb")]
RECORD = "records/blm_infilling.json.xz"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(folder, name, *command):
    before = contents(folder)
    with pytest.raises(UserError, match=Path(name).name) as refusal:
        CliRunner().invoke(app, [*command, "--out", str(folder)], catch_exceptions=False)
    assert "\n" not in str(refusal.value)
    assert contents(folder) == before


def claim(folder, profile="reference"):
    return claim_folder("blm", BLM.check({"profile": profile, "out": folder}))


@pytest.fixture
def without_ledger(tmp_path):
    """A results folder that has no ledger: the committed reference is one."""
    return shutil.copytree(REFERENCE, tmp_path / "out", ignore=shutil.ignore_patterns("quick"))


@pytest.mark.parametrize("name", [*SUMMARIES, *NOTEBOOK, "replication.md"])
@pytest.mark.parametrize("folder_was", ["the user's", "ours", "ours, with this file"])
def test_a_users_file_stops_all_notebooks_before_any_starts(tmp_path, name, folder_was):
    if folder_was != "the user's":
        claim(tmp_path)
    if folder_was == "ours, with this file":
        written.write(tmp_path, name, b"ours")
    write_atomically(tmp_path / name, b"mine")
    assert_refused(tmp_path, name, "run", "--profile", "reference")


@pytest.mark.parametrize("command", ["run", "experiment"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        (RECORD, b"mine"),
        (RECORD, (REFERENCE / RECORD).read_bytes()),
        ("parameters.json", b'{"rate": 3}'),
        ("parameters.json", b'{"profile": "demo"}'),
        ("parameters.json", b'{"profile": "demo", "rate": 3}'),
    ],
    ids=["no record", "another profile's", "settings", "a profile", "settings with a profile"],
)
def test_a_users_record_or_parameters_are_kept(tmp_path, command, name, content):
    write_atomically(tmp_path / name, content)
    assert_refused(tmp_path, name, command, "blm")


@pytest.mark.parametrize("name", SUMMARIES)
def test_a_notebook_on_its_own_refuses_too(tmp_path, name):
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(UserError, match=name):
        Lab(BLM, out=tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


@pytest.mark.parametrize("name", ["figures/blm_orders.png", "figures/blm_orders.pdf"])
def test_a_figure_replaces_only_our_own(tmp_path, name):
    mine = {name: b"mine", "run.lock": b"mine too", "figures/cat.png": b"a cat"}
    for file, content in mine.items():
        write_atomically(tmp_path / file, content)
    lab = Lab(BLM, out=tmp_path)
    for width in (1, 2):
        lab.picture("blm_infilling", lambda width=width: Figure((width, 1)))
    with pytest.raises(UserError, match=name):
        lab.picture("blm_orders", lambda: Figure((1, 1)))
    assert {file: (tmp_path / file).read_bytes() for file in mine} == mine


def test_records_alone_are_written_beside_a_users_pages(tmp_path):
    (tmp_path / "index.html").write_bytes(b"mine")
    records.save(tmp_path, records.Record("blm_infilling", "demo", "", [], {}))
    assert claim(tmp_path, "demo") == tmp_path
    assert_refused(tmp_path, "index.html", "run", "blm")


def test_a_folder_without_a_ledger_stays_usable(without_ledger):
    notebooks.prepare([(BLM, {"profile": "reference", "out": without_ledger})])
    for name in [*SUMMARIES, "figures/blm_orders.png", "figures/blm_orders.pdf"]:
        assert written.write(without_ledger, name, b"new").read_bytes() == b"new"


def test_the_committed_reference_is_redrawn_and_gets_no_ledger(tmp_path, monkeypatch):
    monkeypatch.setitem(written.REFERENCES, "main", tmp_path)
    (claim(tmp_path) / "index.html").write_bytes(b"as git left it")
    assert written.write(tmp_path, "index.html", b"new").read_bytes() == b"new"
    assert not (tmp_path / written.LEDGER).exists()


def test_a_users_notebook_is_kept_in_a_folder_without_a_ledger(without_ledger):
    write_atomically(without_ledger / NOTEBOOK[0], (NOTEBOOKS / "04_blm.ipynb").read_bytes())
    assert_refused(without_ledger, NOTEBOOK[0], "run", "--profile", "reference")


@pytest.mark.parametrize("name", ["summary.csv", "claims.csv"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda whole: whole + b"\xff\n",
        lambda whole: whole + b'"never closed\n',
        lambda whole: whole + b"too,few\n",
        lambda whole: whole + b"," * 20,
        lambda whole: whole.replace(b",", b";"),
        lambda whole: whole.decode().encode("utf-16"),
    ],
)
def test_a_damaged_summary_is_named_in_one_line(without_ledger, name, damage):
    (without_ledger / name).write_bytes(damage((without_ledger / name).read_bytes()))
    assert_refused(without_ledger, name, "run", "--profile", "reference")


@pytest.mark.parametrize("content", [b"", b"[]", json.dumps({"index.html": 1}).encode()])
def test_a_damaged_ledger_is_named(tmp_path, content):
    (claim(tmp_path) / written.LEDGER).write_bytes(content)
    assert_refused(tmp_path, written.LEDGER, "run", "--profile", "reference")


@pytest.mark.parametrize("killed_at", [written.LEDGER, "index.html"])
def test_a_kill_during_a_write_leaves_a_file_that_is_known(tmp_path, monkeypatch, killed_at):
    written.write(claim(tmp_path), "index.html", b"first")

    def write_or_die(path, content):
        if path.name == killed_at:
            raise KeyboardInterrupt
        write_atomically(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(written, "write_atomically", write_or_die)
        with pytest.raises(KeyboardInterrupt):
            written.write(tmp_path, "index.html", b"second")
    assert written.write(tmp_path, "index.html", b"third").read_bytes() == b"third"
