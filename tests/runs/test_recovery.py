"""Kills, full disks and damage: a run recovers or says what to do, and keeps what was finished."""

import errno
import itertools
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from genpapers.backend import checkpoint, monitor
from genpapers.errors import UserError
from genpapers.glat import profiles
from genpapers.glat.jobs import Evaluation
from genpapers.glat.methods import GLAT
from genpapers.glat.paper import PAPER
from genpapers.runs import records
from genpapers.runs.experiment import Experiment
from genpapers.runs.run import Run
from helpers import TINY, small_grammar


def one_system(context):
    yield "glat", "", Evaluation(context.train("glat", GLAT))


ONE = replace(
    PAPER,
    experiments={"one": Experiment("one", profiles.GlatContext, one_system, str, headline=True)},
)


@pytest.fixture
def finish(monkeypatch):
    """Run a vocabulary, a training of three steps and its scores; return the record's path."""
    size = replace(TINY, dropout=0.1)
    setup = replace(profiles.SETUPS["demo"], corpus=small_grammar(8), size=size)
    monkeypatch.setitem(profiles.SETUPS, "demo", setup)
    monkeypatch.setattr(monitor, "CHECKPOINT_SECONDS", 0)

    def run_in(folder):
        monkeypatch.setenv("GENPAPERS_CACHE", str(folder / "cache"))
        run = Run(ONE, ONE.check({"out": folder / "out", "device": "cpu", "training_steps": 3}))
        run.compute(["one"])
        run.record("one")
        return records.path(run.folder, "one")

    return run_in


def outcome(folder):
    [model] = folder.glob("cache/*/model.safetensors")
    scores = records.load(records.path(folder / "out", "one")).data("Evaluation", "glat")
    return model.read_bytes(), scores, sorted(path.name for path in folder.glob("cache/*/*.*"))


def finished(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("cache/*/result.json")}


def test_a_kill_before_or_after_any_write_costs_no_finished_work(finish, tmp_path, monkeypatch):
    """A kill leaves the disk as it is at that moment, so each copy is a run that was killed."""
    rename, steps = Path.replace, []

    def copying(draft, path):
        shutil.copytree(tmp_path / "whole", tmp_path / f"killed before {len(steps)}")
        rename(draft, path)
        shutil.copytree(tmp_path / "whole", tmp_path / f"killed after {len(steps)}")
        steps.append(path.name)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copying)
        finish(tmp_path / "whole")
    assert {"resume.safetensors", "model.safetensors", "result.json", "one.json.xz"} < set(steps)
    for folder in tmp_path.glob("killed *"):
        before = finished(folder)
        if list(folder.glob("cache/*/model.safetensors")):  # then no step is taken again
            assert len(before) > 1 or list(folder.glob("cache/*/*/resume.safetensors"))
        finish(folder)
        assert outcome(folder) == outcome(tmp_path / "whole"), folder.name
        assert before.items() <= finished(folder).items()


def test_a_disk_that_fills_up_at_every_write_in_turn_is_named(finish, tmp_path, monkeypatch):
    finish(tmp_path / "whole")
    folder, room, sync, named = tmp_path / "full", [0], os.fsync, set()

    def write_if_there_is_room(descriptor):
        if room[0] == 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        room[0] -= 1
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", write_if_there_is_room)
    for writes in itertools.count():
        shutil.rmtree(folder, ignore_errors=True)
        room[0] = writes
        try:
            finish(folder)
            break
        except OSError as error:  # the command line prints it as one line
            named.add(Path(error.filename).name)
        before, room[0] = finished(folder), -1
        assert not [path for path in folder.rglob(".*") if path.is_file()]  # no draft takes room
        finish(folder)
        assert outcome(folder) == outcome(tmp_path / "whole")
        assert before.items() <= finished(folder).items()
    assert {"sources.tokens", "resume.safetensors", "model.safetensors", "one.json.xz"} < named


def test_one_changed_bit_in_any_cached_file_is_repaired(finish, tmp_path):
    finish(tmp_path)
    whole = outcome(tmp_path)
    for file in sorted(tmp_path.glob("cache/*/*")):
        damaged = bytearray(file.read_bytes())
        damaged[-5] ^= 1
        file.write_bytes(damaged)
        finish(tmp_path)
        assert file.read_bytes() != damaged
        assert outcome(tmp_path) == whole


def test_a_changed_score_in_the_cache_is_not_believed(finish, tmp_path):
    finish(tmp_path)
    whole, [file] = outcome(tmp_path), tmp_path.glob("cache/evaluation-*/result.json")
    file.write_bytes(file.read_bytes().replace(b'"bleu": [[', b'"bleu": [[1'))
    finish(tmp_path)
    assert outcome(tmp_path) == whole


def test_one_changed_bit_in_a_checkpoint_is_named(finish, tmp_path):
    finish(tmp_path)
    [file] = tmp_path.glob("cache/*/model.safetensors")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    with pytest.raises(UserError, match=r"model\.safetensors is damaged.*delete it"):
        checkpoint.load(file)


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\xff"])
def test_a_folder_whose_run_is_unknown_is_not_written_over(finish, tmp_path, content):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "parameters.json").write_bytes(content)
    with pytest.raises(UserError, match=r"parameters\.json is damaged.*--out"):
        finish(tmp_path)
