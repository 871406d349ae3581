import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU

from genpapers.backend.device import Hardware
from genpapers.datasets import grammar
from genpapers.metrics import bleu, timing
from genpapers.metrics.bootstrap import least, ratio

lines = st.lists(st.sampled_from(["a", "A", "b", "c,", "d."]), max_size=8).map(" ".join)


@given(st.lists(st.tuples(lines, lines), min_size=1, max_size=6))
@example([("a b c d e", "a b c d e"), ("", "a b")])
@example([("a b x d e", "a b c d e")])
def test_bleu_from_counts_is_sacrebleus(pairs):
    """Cased and detokenised, with sacreBLEU's own tokenising and smoothing."""
    outputs, references = map(list, zip(*pairs, strict=True))
    expected = BLEU().corpus_score(outputs, [references]).score
    assert bleu.estimate([bleu.count(outputs, references)]).value == pytest.approx(expected)


def test_the_interval_is_as_wide_as_sacrebleus():
    sentences = grammar.sample(300, seed=3)
    outputs, references = ([s.translations[i] for s in sentences] for i in (0, -1))
    metric = BLEU()
    theirs = metric.corpus_score(outputs, [references], n_bootstrap=1000)
    ours = bleu.estimate([bleu.count(outputs, references)])
    assert (ours.high - ours.low) / 2 == pytest.approx(theirs._ci, rel=0.15)
    assert bleu.signature().startswith("nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp")


def test_a_means_interval_is_the_textbook_one():
    values = np.random.default_rng(0).normal(size=(1, 400))
    mean = ratio(values)
    assert (mean.high - mean.low) / 2 == pytest.approx(1.96 * values.std() / 20, rel=0.1)


def test_differences_are_paired():
    values = np.random.default_rng(0).normal(size=(3, 50))
    difference = ratio(values + 0.01) - ratio(values)
    assert [difference.low, difference.high] == pytest.approx([0.01, 0.01])


def test_the_least_of_many_ties_is_still_a_tie():
    noise = np.random.default_rng(0).normal(size=(20, 1, 200))
    ties = [ratio(own - own.mean()) for own in noise]
    smallest = least(ties)
    assert smallest.low < 0 < smallest.high
    ends = [min(tie.low for tie in ties), min(tie.high for tie in ties)]
    assert [smallest.low, smallest.high] == pytest.approx(ends, abs=1e-3)
    assert least([*ties, ratio(noise[0] - 1)]).high < 0


def test_seeds_that_disagree_widen_the_interval():
    mean = ratio(np.array([[1.0], [2.0], [6.0]]).repeat(20, axis=1))
    assert (mean.value, mean.low < 2, mean.high > 4) == (3, True, True)


def test_timing_leaves_out_warm_up_and_waits_for_the_device(monkeypatch):
    """On a pretend clock that moves only when the device is waited for."""
    state = {"now": 0.0, "queued": 0.0, "last": None}

    def work(name, size):
        state["queued"] += size + 100 * (state["last"] != name)  # cold after the other function
        state["last"] = name

    def synchronise(self):
        state["now"], state["queued"] = state["now"] + state["queued"], 0.0

    monkeypatch.setattr(timing.time, "perf_counter", lambda: state["now"])
    monkeypatch.setattr(Hardware, "synchronise", synchronise)
    functions = {"a": lambda n: work("a", n), "b": lambda n: work("b", 2 * n)}
    found = timing.time_interleaved(functions, range(12), Hardware())
    assert found == {"a": list(range(12)), "b": list(range(0, 24, 2))}
