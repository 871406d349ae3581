"""Two processes against one. Under torchrun, this file is the script that the two run."""

import atexit
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

from genpapers.backend import checkpoint, distributed, monitor
from genpapers.backend.device import Hardware
from genpapers.errors import UserError
from genpapers.glat.methods import AT, GLAT
from genpapers.text.batches import Data
from genpapers.training import Schedule, loop
from helpers import TINY, VOCABULARY, sentences
from helpers_torchrun import torchrun

RANDOM = {
    "method": GLAT,
    "dropout": 0.1,
    "parts": 3,
}  # two parts for one process, one for the other
CASES = {
    "plain": {},
    "accumulated": {"parts": 4},
    "random": RANDOM,
    "bfloat16": RANDOM | {"precision": "bfloat16", "steps": 2},
}


def fit(file, method=AT, dropout=0.0, parts=1, precision="float32", steps=None, stop=1.0):
    """Return the weights and the losses. The rows differ in length, and the longest goes alone."""
    torch.manual_seed(1)
    sources, targets = sentences(*[5, 6, 7] * 8, 40), sentences(*[2, 7, 3, 5] * 6, 9)
    torch.manual_seed(1 + distributed.rank())  # the first process's weights are the ones to count
    model = method.build(VOCABULARY, replace(TINY, dropout=dropout))
    model.unused = torch.nn.Parameter(torch.ones(3))

    plain = loop.loss_of(model)

    def loss(source, target, progress):
        if progress > stop:
            raise InterruptedError
        return plain(progress, source, target)

    schedule = Schedule(2, 49, rate=0.003, parts=parts, steps=steps)
    model.loss, data, hardware = loss, Data([sources, targets]), Hardware("cpu", precision)
    history = loop.fit(model, data, schedule, hardware=hardware, resume_file=file)
    return model.state_dict() | {"losses": torch.tensor([p["loss"] for p in history.curve])}


def refuse():
    raise UserError("no such file")


def note_threads(file):
    file.write_text("".join(path.read_text() for path in Path("/proc/self/task").glob("*/comm")))


def work(folder):
    atexit.register(note_threads, folder / f"threads.{distributed.rank()}")  # so it runs last
    found = {name: fit(folder / name, **case) for name, case in CASES.items()}
    monitor.CHECKPOINT_SECONDS = 0
    for name in ("resumed", "left"):
        with pytest.raises(InterruptedError):
            fit(folder / name, **RANDOM, stop=0.5)
    found["resumed"] = fit(folder / "resumed", **RANDOM)
    assert distributed.by_first(distributed.rank) == 0
    with pytest.raises(UserError, match="no such file"):
        distributed.by_first(refuse)
    for name, tensors in found.items():
        checkpoint.save(folder / f"{name}.{distributed.rank()}", tensors, {})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("torchrun")
    finished = torchrun(__file__, folder)
    assert finished.returncode == 0, finished.stderr
    return folder


def of_two(folder, name):
    first, second = (checkpoint.load(folder / f"{name}.{rank}")[0] for rank in (0, 1))
    assert_close(first, second, rtol=0, atol=0)
    return first


def assert_alike(ours, theirs):
    assert_close(dict(ours), dict(theirs), rtol=0, atol=2e-5)  # a step moves a weight by 1e-3


@pytest.mark.parametrize("name", ["plain", "accumulated"])
def test_two_processes_match_one_that_takes_each_batch_whole(folder, tmp_path, name):
    assert_alike(of_two(folder, name), fit(tmp_path / "one"))


def test_accumulation_in_one_process_matches_the_whole_batch(tmp_path):
    assert_alike(fit(tmp_path / "parts", parts=3), fit(tmp_path / "whole"))


def test_dropout_and_glancing_draw_alike_in_any_number_of_processes(folder, tmp_path):
    assert_alike(of_two(folder, "random"), fit(tmp_path / "one", **RANDOM))


def test_bfloat16_gives_the_same_losses(folder, tmp_path):
    one = fit(tmp_path / "one", **CASES["bfloat16"])
    assert_close(of_two(folder, "bfloat16")["losses"], one["losses"], rtol=0.01, atol=0)


def test_two_processes_resume_exactly(folder):
    assert_close(of_two(folder, "resumed"), of_two(folder, "random"), rtol=0, atol=0)


def test_one_process_finishes_what_two_began(folder):
    assert checkpoint.load(folder / "left")[1]["step"] == 5
    assert_alike(fit(folder / "left", **RANDOM), of_two(folder, "random"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_thread_of_the_group_is_left_to_abort_the_exit(folder):
    for rank in (0, 1):
        threads = (folder / f"threads.{rank}").read_text()
        assert threads
        assert "gloo" not in threads


if __name__ == "__main__":
    work(Path(sys.argv[1]))
