"""Kills, full disks, rival runs and mistakes: each is recovered from, or is one clear line."""

import errno
import itertools
import math
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch

from genpapers import own
from genpapers.backend import checkpoint, monitor
from genpapers.errors import UserError
from genpapers.own import folder
from genpapers.own.infiller import OpenVocabulary
from helpers_torchrun import torchrun

BRIEF = own.Options(size="tiny", device="cpu", epochs=1)  # three steps
FINISHED = {"model.safetensors", "report.json"}


@pytest.fixture
def train(files, monkeypatch):
    monkeypatch.setattr(monitor, "CHECKPOINT_SECONDS", 0)
    return lambda out, **more: own.train_infiller(files / "few/en", out, replace(BRIEF, **more))


def weights(out):
    return {name: t.tolist() for name, t in checkpoint.load(out / folder.MODEL)[0].items()}


def contents(out):
    return {path.name for path in out.iterdir()} - {".lock"}


def before_each_write(monkeypatch, action):
    """Call `action` whenever a file's draft is written, and is about to take its place."""
    fsync = os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (action(), fsync(file)))


def test_a_kill_at_any_write_keeps_the_old_model_and_ends_in_the_same_new_one(
    train, tmp_path, monkeypatch, messages
):
    out, copies = tmp_path / "model", []
    train(out, seed=2)
    old = weights(out)

    def copy_what_a_kill_would_leave():
        copy = tmp_path / f"killed {len(copies)}"
        copies.append(shutil.copytree(out, copy, ignore=shutil.ignore_patterns(".lock")))

    with monkeypatch.context() as patch:
        before_each_write(patch, copy_what_a_kill_would_leave)
        train(out, overwrite=True)
    new = weights(out)
    assert [weights(copy) for copy in copies] == [old] * (len(copies) - 1) + [new]
    for copy in copies:
        train(copy, overwrite=True)
        assert (weights(copy), contents(copy)) == (new, FINISHED)
    assert "Resuming the infiller at step 1 of" in messages.text


def test_a_full_disk_at_any_write_is_one_line_and_the_next_run_finishes(
    train, files, tmp_path, monkeypatch, command
):
    train(tmp_path / "whole")
    for full_from in itertools.count():
        out, writes = tmp_path / str(full_from), itertools.count()

        def fill_up(writes=writes, full_from=full_from):
            if next(writes) >= full_from:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            before_each_write(patch, fill_up)
            brief = ["--size", "tiny", "--epochs", 1, "--device", "cpu", "--out", out]
            error, _ = command("train", "infiller", files / "few/en", *brief)
        if not error:
            break
        assert "No space left on device" in error
        assert "\n" not in error
        train(out)
        assert (weights(out), contents(out)) == (weights(tmp_path / "whole"), FINISHED)
    assert full_from >= 6
    assert contents(out) == {folder.MODEL}  # the last write is only the report's copy
    assert weights(out) == weights(tmp_path / "whole")


def test_a_killed_process_holds_its_folder_no_longer_and_is_resumed(files, tmp_path, messages):
    script = (
        "import sys, time\n"
        "from genpapers import own\n"
        "from genpapers.backend import checkpoint, monitor\n"
        "monitor.CHECKPOINT_SECONDS, save = 0, checkpoint.save\n"
        "checkpoint.save = lambda *state: (save(*state), time.sleep(600))\n"
        "own.train_infiller(*sys.argv[1:], own.Options(size='tiny', device='cpu', epochs=1))"
    )
    text = files / "few/en"
    with subprocess.Popen([sys.executable, "-c", script, text, tmp_path]) as process:
        try:
            while process.poll() is None and not list(tmp_path.glob("unfinished/resume-*")):
                time.sleep(0.05)
            with pytest.raises(UserError, match="Another training is using"):
                own.train_infiller(text, tmp_path, replace(BRIEF, overwrite=True))
            assert list(tmp_path.glob("unfinished/column-*"))
            with pytest.raises(UserError, match="has not finished"):
                own.Infiller(tmp_path)
        finally:
            process.kill()
    own.train_infiller(text, tmp_path, BRIEF)
    assert "Resuming the infiller at step 1 of" in messages.text
    assert contents(tmp_path) == FINISHED


def test_a_finished_model_is_replaced_only_when_asked(train, tmp_path):
    report = train(tmp_path)
    saved = (tmp_path / folder.MODEL).read_bytes()
    for more in ({}, {"seed": 2}, {"seed": 2, "reuse": True}):
        with pytest.raises(UserError, match=r"already holds a finished model.*--overwrite"):
            train(tmp_path, **more)
    assert train(tmp_path, reuse=True, overwrite=True) == report
    assert (tmp_path / folder.MODEL).read_bytes() == saved
    assert train(tmp_path, seed=2, overwrite=True)["seed"] == 2


def test_texts_come_from_a_column_and_any_folder_name_will_do(files, tmp_path, command):
    out, brief = tmp_path / "r {x} %s [a]", ["--size", "tiny", "--epochs", 1]
    arguments = [files / "few/coded.csv", "--columns", "text", *brief, "--out", out]
    assert command("train", "infiller", *arguments) == (0, [str(out)])
    assert contents(out) == FINISHED
    [text] = own.Infiller(out).report["samples"][0]
    assert text in own.read_lines(files / "few/en")


def test_nan_keeps_the_old_model_and_the_last_good_state(train, tmp_path, monkeypatch, messages):
    train(tmp_path / "whole")
    train(out := tmp_path / "model", seed=2)
    old, loss = weights(out), OpenVocabulary.loss

    def poisoned(model, tokens, progress):
        factor = math.nan if model.training and progress > 0.4 else 1
        return {"loss": loss(model, tokens)["loss"] * factor}

    with monkeypatch.context() as patch:
        patch.setattr(OpenVocabulary, "loss", poisoned)
        with pytest.raises(UserError, match=r"is nan.*last good state"):
            train(out, overwrite=True)
    [state] = out.glob("unfinished/*")
    assert all(tensor.isfinite().all() for tensor in checkpoint.load(state)[0].values())
    assert weights(out) == old
    train(out, overwrite=True, rate=1e-3)  # another training neither takes that state nor drops it
    assert ("Resuming" in messages.text, state.exists()) == (False, True)
    train(out, overwrite=True)
    assert weights(out) == weights(tmp_path / "whole")


def test_two_processes_train_what_one_does_in_two_parts(files, tmp_path, command):
    pair = ["--source", files / "few/en", "--target", files / "few/de"]
    brief = ["--size", "tiny", "--epochs", 1, "--device", "cpu", "--precision", "float32"]
    arguments = ["train", "translator", *pair, *brief, "--out"]
    done = torchrun("-m", "genpapers", *arguments, tmp_path / "two")
    assert done.stdout == f"{tmp_path / 'two'}\n", done.stderr
    assert command(*arguments, tmp_path / "one", "--accumulate", 2)[0] == 0
    one, two = (checkpoint.load(tmp_path / name / folder.MODEL)[0] for name in ("one", "two"))
    torch.testing.assert_close(one, two, atol=1e-4, rtol=0)
    assert contents(tmp_path / "two") == FINISHED


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train translator --source EN --out NEW", "--source F and --target F"),
        ("train translator EN --out NEW", "no header names the columns source and target"),
        ("train translator --source EN --target EMPTY --out NEW", "empty, line 1"),
        ("train translator --source EN --target EN --method rnn --out NEW", "Choose from: at,"),
        ("train infiller NEW --out NEW", "Cannot read"),
        ("train infiller EMPTY --out NEW", "no example in"),
        ("train infiller EN --out EN", "is a file"),
        ("train infiller EN --out NEW --epochs 0", "--epochs must be"),
        ("train infiller EN --out NEW --rate nan", "--rate must be"),
        ("train infiller EN --out NEW --size huge", "tiny, small, large"),
        ("train infiller EN --out NEW --device tpu", "no device 'tpu'"),
        ("train ctrl CODED --out NEW --from NEW", "has no config.json"),
        ("translate NEW EN", "holds no model"),
        ("translate WRITER EN", "is for `genpapers generate`"),
        ("translate DAMAGED EN", "is damaged"),
        ("fill WORDS NEW", "Cannot read"),
        ("fill WORDS EN --n-best 3 --beam 2", "--beam must be a whole number from 3"),
        ("fill WORDS EN --n-best 2 --samples 2", "not both"),
        ("generate WRITER --code art", "The known ones: food, music, sport"),
        ("generate WRITER --tokens 10001", "--tokens must be"),
        ("generate WRITER --nucleus 2", "nucleus must be from 0 to 1"),
        ("generate WRITER --beam 2 --samples 2", "take no --beam"),
        ("generate WRITER --prompt caf\udce9", "not UTF-8"),
        ("generate WRITER --beam 2 --alpha 1000", "alpha is too large"),
        ("generate WRITER --beam 2 --alpha inf", "alpha is too large"),
        ("generate WRITER --seed -1", "--seed must be"),
    ],
)
def test_a_mistake_is_one_line(arguments, message, files, by_words, writer, tmp_path, command):
    (tmp_path / "empty").write_bytes(b"\xef\xbb\xbf\n")
    (tmp_path / folder.MODEL).write_bytes((writer / folder.MODEL).read_bytes()[:-9])
    paths = {"EN": files / "few/en", "CODED": files / "coded.csv", "WORDS": by_words}
    paths |= {"NEW": tmp_path / "new", "EMPTY": tmp_path / "empty"}
    paths |= {"WRITER": writer, "DAMAGED": tmp_path}
    error, lines = command(*(paths.get(word, word) for word in arguments.split()))
    assert error.startswith("genpapers: ")
    assert message in error
    assert ("\n" in error, lines, paths["NEW"].exists()) == (False, [], False)
