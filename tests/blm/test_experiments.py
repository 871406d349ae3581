"""The jobs behind BLM's tables, and the way in by hand."""

import inspect
import pickle
from dataclasses import replace

import pytest

from genpapers import blm
from genpapers.backend.device import Hardware
from genpapers.blm import perplexity, search
from genpapers.blm.baselines.insertion import InsertionTransformer
from genpapers.blm.experiments.perplexity import VALIDATION_ORDERS, ValidatedTraining
from genpapers.blm.paper import PAPER
from genpapers.blm.profiles import SETUPS
from genpapers.errors import UserError
from genpapers.files import REFERENCE
from genpapers.report import scorecard
from genpapers.runs import cache, records, scheduler
from genpapers.runs.fingerprint import code_behind
from genpapers.runs.job import with_needs
from genpapers.text.special import EOS, UNK
from genpapers.training import Schedule

CPU = Hardware("cpu")
SCORE = inspect.unwrap(perplexity.score).__code__


def planned(experiment, profile="demo"):
    return PAPER.experiment(experiment).plan(PAPER.check({"profile": profile}), CPU, True).rows


def trainings(experiment, profile="demo"):
    jobs = with_needs([row.job for row in planned(experiment, profile)])
    return [job for job in jobs if job.trains]


@pytest.mark.parametrize("experiment", PAPER.experiments)
def test_no_training_depends_on_a_search_a_score_or_another_network(experiment):
    for job in trainings(experiment):
        code = code_behind(job, "compute")
        assert not code & {SCORE, search.next_actions.__code__}, job.name
        is_inst = getattr(job, "network", None) is InsertionTransformer
        assert (InsertionTransformer.encode_gaps.__code__ in code) == is_inst, job.name


def test_the_full_profile_validates_its_language_models_under_the_usual_kind():
    models = {r.system: r.job for r in planned("blm_perplexity", "full") if r.job.trains}
    assert {(job.kind, job.validated) for job in models.values()} == {("TextTraining", 5000)}
    epochs = {system: job.schedule.epochs for system, job in models.items()}
    assert epochs == {"lstm": 16, "tcn": 16, "transformer": 16, "inst": 60, "blm": 60}
    assert SCORE in code_behind(models["blm"], "compute")


def test_a_validated_training_keeps_the_checkpoint_with_the_best_perplexity(tmp_path):
    benchmark = SETUPS["demo"].language[0]
    too_fast = Schedule.in_steps(16, 128, rate=0.5, warm_up=16)  # so that the last is not the best
    job = ValidatedTraining(
        benchmark.text, blm.BLM, benchmark.size, 40, schedule=too_fast, hardware=CPU, seed=1
    )
    scheduler.compute_all(tmp_path, with_needs([job]), CPU, processes=1)
    checks = cache.load(tmp_path, job)["data"]["checks"]
    best = min(checks, key=lambda check: check["perplexity"])
    assert (len(checks), best is checks[-1]) == (8, False)
    sample = perplexity.spread_sample(benchmark.text.load().ids["valid"], 40)
    scores = perplexity.score(job.load(tmp_path), sample, VALIDATION_ORDERS, seed=1)
    assert scores["nats"] == pytest.approx(best["nats"], abs=0.01)


def test_a_corpus_is_the_same_one_in_a_worker_process_and_so_is_read_once():
    texts = [benchmark.text for benchmark in SETUPS["quick"].language]
    assert pickle.loads(pickle.dumps(texts)) == texts


def test_the_scorecard_reads_a_record_of_penn_treebank_alone():
    record = records.load(records.path(REFERENCE, "blm_perplexity"))
    rows = [r for r in record.rows if r["setting"] != "wikitext2" and r["system"] != "inst"]
    rows += [r | {"system": "inst"} for r in rows if r["system"] == "blm"]  # a tie, which fails
    paper = replace(PAPER, experiments={"blm_perplexity": PAPER.experiment("blm_perplexity")})
    *_, third = scorecard.judge_all(paper, lambda _: replace(record, rows=rows))
    assert (third.verdict.verdict, third.finding) == ("fails", scorecard.UNEXPLAINED)


def test_a_method_must_fill_with_a_function():
    [row, *_] = (row for row in planned("blm_infilling") if row.system == "blm")
    with pytest.raises(UserError, match="fill takes a function"):
        replace(row.job.method, fill="greedy")


def test_a_folder_gives_sentences_without_an_end_token(tmp_path):
    for split, text in {"train": "a b . b\n\nb a\n", "valid": "a\n", "test": "a c .\n"}.items():
        (tmp_path / f"{split}.txt").write_text(text)
    data = blm.data(tmp_path)
    assert data.tokenizer.decode(data.train[0]) == [["a", "b", "."], ["b"], ["b", "a"]]
    [[test]] = data.test
    assert (test[1], EOS in test) == (UNK, False)
    assert blm.names(data.tokenizer, blm.parse(data.tokenizer, "b ___ .")) == ["b", "___", "."]
