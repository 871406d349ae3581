import os
from dataclasses import dataclass, replace

import pytest

from genpapers import files
from genpapers.backend import corpora
from genpapers.backend.device import Hardware
from genpapers.glat.paper import PAPER
from genpapers.runs import cache, scheduler
from genpapers.runs.job import Job, with_needs


def main_jobs(hardware=None, **given):
    plan = PAPER.experiments["glat_main"].plan(PAPER.check(given), hardware or Hardware(), False)
    return with_needs([row.job for row in plan.rows])


def kinds_not_in(before, jobs):
    return {job.kind for job in jobs if job.key not in before}


EVALUATING = {"Evaluation", "Timing"}
DECODING = {"BlankPenalty", "Traces", *EVALUATING}
TRAINING = {"Training", *DECODING}


def test_keys_follow_settings_data_and_machine(monkeypatch):
    before = {job.key for job in main_jobs(profile="quick")}
    assert kinds_not_in(before, main_jobs(profile="quick", epochs=9)) == TRAINING
    assert kinds_not_in(before, main_jobs(profile="quick", beam_widths=2)) == EVALUATING
    assert kinds_not_in(before, main_jobs(Hardware("cpu", "bfloat16"), profile="quick")) == TRAINING
    monkeypatch.setattr(Hardware, "describe", lambda self: "another processor")
    assert kinds_not_in(before, main_jobs(profile="quick")) == {"Timing"}
    monkeypatch.setattr(corpora, "checksums", lambda corpus: {"train": "other"})
    assert kinds_not_in(before, main_jobs(profile="quick")) == {"Vocabulary", *TRAINING}


def test_experiments_share_a_model_whatever_they_call_it():
    training = next(job for job in main_jobs() if job.kind == "Training")
    assert replace(training, name="another name").key == training.key
    assert replace(training, seed=2).key != training.key


@dataclass(frozen=True)
class Note(Job):
    text: str
    after: Job | None = None

    def compute(self, cache):
        print(self.text)
        (self.folder(cache) / "note").write_text(self.text)
        return {"length": len(self.text)}


class Stopwatch(Note):
    runs_alone = True


@pytest.mark.parametrize("file", ["note", "result.json"])
@pytest.mark.parametrize("damage", [lambda path: path.write_text("[]"), lambda path: path.unlink()])
def test_a_damaged_entry_is_computed_again(tmp_path, capsys, file, damage):
    job = Note("abc")
    for _ in range(2):
        cache.compute(tmp_path, job, "cpu")
    damage(job.folder(tmp_path) / file)
    assert cache.load(tmp_path, job) is None
    cache.compute(tmp_path, job, "cpu")
    assert capsys.readouterr().out.split() == ["abc"] * 2
    assert cache.load(tmp_path, job)["data"] == {"length": 3}


@dataclass(frozen=True)
class Interrupted(Job):
    trains = True

    after: Job

    def compute(self, cache):
        state = self.scratch(cache) / "state"
        if not state.exists():
            state.write_text((self.after.folder(cache) / "note").read_text())
            raise KeyboardInterrupt
        return {"from": state.read_text()}


class Unrepeatable(Note):
    def compute(self, cache):
        (self.folder(cache) / "note").write_text(os.urandom(8).hex())
        return {}


def test_a_training_never_resumes_from_what_an_earlier_need_gave(tmp_path):
    job = Interrupted(need := Unrepeatable("a"))
    for _ in range(2):
        cache.discard(tmp_path, need)
        cache.compute(tmp_path, need, "cpu")
        with pytest.raises(KeyboardInterrupt):
            cache.compute(tmp_path, job, "cpu")
    cache.compute(tmp_path, job, "cpu")
    assert cache.load(tmp_path, job)["data"]["from"] == (need.folder(tmp_path) / "note").read_text()


def test_needs_come_first_and_timings_last(tmp_path, capsys):
    jobs = with_needs([Stopwatch("time", Note("a")), Note("c", Note("b", Note("a")))])
    scheduler.compute_all(tmp_path, jobs, Hardware(), processes=1)
    assert capsys.readouterr().out.split() == ["a", "b", "c", "time"]


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    files.write_atomically(tmp_path / "file", b"old")
    monkeypatch.setattr(files.os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        files.write_atomically(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
