"""Whole experiments, on a corpus and a model too small to learn anything."""

import lzma
import shutil
import time
from dataclasses import replace

import pytest
import torch
from sacrebleu.metrics import BLEU

from genpapers.backend import corpora
from genpapers.backend.mapped import Mapped
from genpapers.errors import UserError
from genpapers.glat import profiles
from genpapers.glat.decoding import Decoding, System
from genpapers.glat.experiments import common
from genpapers.glat.jobs import TARGETS
from genpapers.glat.paper import PAPER
from genpapers.models.translator import Translator
from genpapers.runs import records
from genpapers.runs.run import Run
from helpers import TINY, small_grammar

SMALL = small_grammar(24)


@pytest.fixture
def start(tmp_path, monkeypatch):
    setup = replace(profiles.SETUPS["demo"], corpus=SMALL, size=TINY, timed_sentences=2)
    monkeypatch.setattr("genpapers.metrics.timing.ROUNDS", 1)
    monkeypatch.setitem(profiles.SETUPS, "demo", setup)
    return lambda **given: Run(
        PAPER, PAPER.check({"out": tmp_path / "out", "device": "cpu", **given})
    )


def trained(jobs):
    return [job.name for job in jobs if job.kind == "Training"]


def test_a_second_run_computes_nothing_and_force_computes_once(start):
    assert trained(start().compute(["glat_main"])) == ["at", "nat", "glat", "glat_ctc"]
    assert start().compute(["glat_main"]) == []
    forced = start(force=True)
    assert len(trained(forced.compute(["glat_main"]))) == 4
    assert trained(forced.compute(["glat_ratio"])) == ["fixed 0.2", "fixed 0.4", "decreasing 0.1"]


def test_a_headline_run_keeps_a_whole_table_whole(start):
    start(experiments="glat_ratio").compute(PAPER.experiments)
    record = start().record("glat_ratio")
    assert len(record.systems("Evaluation")) == 11
    assert start().record("glat_main") is None
    shutil.rmtree(start().cache)
    assert start().record("glat_ratio") == record


def test_force_loses_nothing_that_it_does_not_remake(start):
    start().compute(["glat_main"])
    forced = start(experiments="glat_distance", force=True).compute(["glat_distance"])
    assert {"Vocabulary", "Training"} <= {job.kind for job in forced}
    assert start().compute(["glat_main"]) == []


def test_no_score_outlives_the_weights_that_earned_it(start, monkeypatch):
    start().compute(["glat_main"])
    with monkeypatch.context() as unrepeatable:  # as a training on a GPU is
        unrepeatable.setattr(torch, "manual_seed", lambda _: torch.default_generator.manual_seed(7))
        start(experiments="glat_distance", force=True).compute(["glat_distance"])
    shutil.rmtree(start().folder / "records", ignore_errors=True)
    assert start().record("glat_main") is None
    redone = start().compute(["glat_main"])
    assert {job.kind for job in redone} == {"Evaluation", "Traces", "Timing"}
    assert {job.model.name for job in redone if job.kind == "Evaluation"} == {"at", "glat"}


def test_a_record_is_self_contained_and_agrees_with_its_outputs(start):
    run = start(seeds=2)
    run.compute(["glat_main"])
    run.record("glat_main")
    record = records.load(records.path(run.folder, "glat_main"))
    references = [SMALL.load().held_out["test"].targets]
    scores = [
        BLEU().corpus_score(d["test"]["outputs"], references).score
        for d in record.data("Evaluation", "at")
    ]
    assert len(scores) == record.seeds == 2
    assert common.BLEU(record, "at").value == pytest.approx(sum(scores) / 2)
    assert all(need in record.jobs for job in record.jobs.values() for need in job["needs"])


def test_repeats_are_counted_and_scored_before_any_is_removed(start, monkeypatch):
    run = start()
    [job] = [r.job for r in run.asked_for("glat_main").rows if (r.system, r.setting) == ("nat", "")]
    run.compute(["glat_main"])
    targets = job.model.vocabulary.load(run.cache).encode(SMALL.load().held_out["test"].targets)
    assert job.folder(run.cache).exists()  # its key is now fixed, whatever is patched below
    stammering = [[*target, target[-1], target[-1]] for target in targets]
    monkeypatch.setattr(System, "translate", lambda *_: stammering)
    test = job.compute(run.cache)["test"]
    assert min(test["repeats"]) == 2
    assert all(output.endswith("..") or output.endswith(". .") for output in test["outputs"])
    assert test["bleu"][0][4] == test["bleu_without_repeats"][0][4] + 2


def test_the_blank_penalty_is_chosen_on_validation_data_and_then_used(start, monkeypatch):
    run = start()
    run.compute(["glat_main"])
    job = next(row.job for row in run.asked_for("glat_main").rows if row.system == "glat_ctc")
    subwords, splits = job.model.vocabulary.load(run.cache), SMALL.load().held_out

    def translate(system, sources, budget):
        split = splits["valid" if system.how.blank_penalty == 1.5 else "test"]
        return subwords.encode(split.targets)

    monkeypatch.setattr(System, "translate", translate)
    assert job.blank_penalty.compute(run.cache)["penalty"] == 1.5
    assert job.system(run.cache).how.blank_penalty == 1.5


def test_timing_includes_the_reranker(start, monkeypatch):
    run = start()
    run.compute(["glat_main"])
    [timing] = [row.job for row in run.asked_for("glat_main").rows if row.job.kind == "Timing"]
    assert timing.folder(run.cache).exists()  # its key is now fixed, whatever is patched below
    teacher_force, clock = Translator.teacher_force, [0.0]

    def taking_a_second(*arguments):
        clock[0] += 1
        return teacher_force(*arguments)

    monkeypatch.setattr(Translator, "teacher_force", taking_a_second)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    seconds = timing.compute(run.cache)["single_seconds"]
    assert (seconds["glat_npd"], seconds["glat_npd_self"]) == ([1, 1], [0, 0])


def test_distillation_replaces_the_training_targets_and_no_reference(start):
    run = start(experiments="glat_distillation")
    jobs = run.compute(["glat_distillation"])
    [job] = [job for job in jobs if job.kind == "Distillation"]
    subwords, train = job.teacher.vocabulary.load(run.cache), SMALL.load().train()
    teacher = System(job.teacher.packed(run.cache), Decoding(beam=5))
    outputs = subwords.decode(teacher.translate(subwords.encode(train.sources), 2048))
    written = subwords.decode(Mapped(job.folder(run.cache) / TARGETS))
    assert written == [o or t for o, t in zip(outputs, train.targets, strict=True)] != train.targets

    record = run.record("glat_distillation")
    raw, distilled = (record.data("Evaluation", "nat", s)[0] for s in ("raw", "distilled"))
    assert raw["test"]["bleu"] != distilled["test"]["bleu"]
    for split in ("valid", "test"):  # the last count is the reference's length
        assert [c[-1] for c in raw[split]["bleu"]] == [c[-1] for c in distilled[split]["bleu"]]


def test_a_missing_corpus_stops_a_run_before_any_work(start, tmp_path, monkeypatch):
    monkeypatch.setenv(corpora.OFFLINE_FOLDER, str(tmp_path))
    with pytest.raises(UserError, match=r"multi30k.*is missing"):
        start(profile="quick").compute(["glat_main"])
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (lzma.compress(b"{}"), "damaged"),
        (lzma.compress(b'{"format": 2}'), "upgrade"),
    ],
)
def test_an_unreadable_record_is_named(tmp_path, content, message):
    (tmp_path / "record").write_bytes(content)
    with pytest.raises(UserError, match=message):
        records.load(tmp_path / "record")
