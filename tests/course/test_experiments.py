"""Each experiment runs on the functions that it is given, and on nothing kept from before."""

import functools
import importlib
import math
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from course.helpers import script, solved
from genpapers.course import answers
from genpapers.course.exercise import NAMES, find
from genpapers.course.experiment import GrammarTranslation, standing_in
from genpapers.course.workbook import Workbook
from genpapers.ctrl import codes, model
from genpapers.training import fit

SMALLER = {
    "decoding": {"SENTENCES": 3, "DRAWS": 2},
    "glat": {},
    "ctrl": {"THETAS": (1.2,), "TOKENS": 8},
    "blm": {"SENTENCES": 1, "DRAWN": 3000},
}

# For each exercise, how to turn a right result into a wrong one that the experiment can run on.
IN_TRAINING = {
    "decoding": {"coverage_loss": lambda losses: -losses},
    "glat": {
        "hamming": torch.zeros_like,
        "glance_counts": torch.zeros_like,
        "uniform_positions": torch.zeros_like,
        "choose_slots": torch.zeros_like,
        "unglanced_loss": lambda loss: -loss,
    },
    "ctrl": {"coded_chunks": lambda chunks: [chunk[::-1] for chunk in chunks]},
    "blm": {
        "hidden_beside": lambda sides: sides[::-1],
        "hide_at_random": lambda hidden: hidden & (hidden.cumsum(1) == 1),
        "bound_loss": lambda losses: -losses,
        "collapse": lambda result: (result[0].clamp(max=9), result[1]),
    },
}
AFTER_TRAINING = {
    "decoding": {
        "temperature": lambda logits: logits.flip(1),
        "draw": lambda tokens: tokens.flip(0),
        "top_k": lambda logits: logits.flip(1),
        "mix": lambda probabilities: probabilities.roll(1, 1),
        "nucleus": lambda logits: logits.flip(1),
        "beam_step": lambda result: (*result[:2], torch.full_like(result[2], 9)),
    },
    "glat": {
        "collapse": lambda tokens: torch.full_like(tokens, 9),
        "sum_alignments": torch.zeros_like,
    },
    "ctrl": {
        "window": lambda tokens: tokens[::-1],
        "paper": torch.rand_like,
        "sign_aware": torch.zeros_like,
        "posterior": lambda probabilities: 1 - probabilities,
        "by_length": torch.zeros_like,
    },
    "blm": {
        "template": lambda entries: entries[-1:],
        "monte_carlo": lambda estimates: estimates - 1,
        "sum_orders": lambda total: total - 1,
    },
}


def shorten(name, monkeypatch, train):
    """Return an experiment's module, made to measure less and to train by `train`."""
    module = importlib.import_module(f"genpapers.course.{name}_experiment")
    for constant, value in {"fit": train, **SMALLER[name]}.items():
        monkeypatch.setattr(module, constant, value)
    return module


def fit_briefly(network, data, schedule, **options):
    few = replace(data, train=[column[:60] for column in data.train])
    return fit(network, few, replace(schedule, epochs=1), **options)


@pytest.fixture
def work(name, tmp_path, monkeypatch):
    """A solved assignment, whose experiment trains for a few steps only."""
    shorten(name, monkeypatch, fit_briefly)
    (tmp_path / f"{name}_answers.py").write_text(solved(name))
    return Workbook(tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_an_experiment_calls_every_function_of_the_students(name, work, tmp_path):
    calls = Counter()

    def counted(function):
        def call(*arguments, **keywords):
            calls[function.__name__] += 1
            return function(*arguments, **keywords)

        return call

    names = [exercise.name for exercise in find(name).exercises]
    functions = work.functions()
    findings = work.experiment(**{exercise: counted(functions[exercise]) for exercise in names})
    assert calls.keys() == set(names)
    assert findings.picture.startswith(b"\x89PNG")
    assert not any(table.isna().to_numpy().any() for table in findings.tables.values())
    assert findings._repr_html_().count("<table") == len(findings.tables) >= 2
    assert not (tmp_path / "cache").exists()


def outcome(name, functions):
    """Run an experiment briefly; return the weights that it trained, and what it then measured.

    So short a training gets every translation wrong, so those count beside the tables.
    """
    weights, translations, right = [], [], GrammarTranslation.right

    def train(network, *arguments, **options):
        history = fit_briefly(network, *arguments, **options)
        weights.extend(weight.sum().item() for weight in network.parameters())
        return history

    def judge(grammar, outputs):
        translations.append(outputs)
        return right(grammar, outputs)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(GrammarTranslation, "right", judge)
        module = shorten(name, monkeypatch, train)
        monkeypatch.setattr(module, "picture", lambda *_: None)
        findings = module.run(SimpleNamespace(**functions), seed=1)
    return weights, (repr(findings), translations)


@functools.cache
def right_outcome(name):
    return outcome(name, answers.load(script(solved(name))).names)


@pytest.mark.parametrize("name", NAMES)
def test_the_same_functions_and_seed_give_the_same_outcome(name):
    assert outcome(name, answers.load(script(solved(name))).names) == right_outcome(name)


@pytest.mark.parametrize(
    ("name", "exercise"), [(name, e.name) for name in NAMES for e in find(name).exercises]
)
def test_each_functions_result_reaches_the_weights_or_the_measurements(name, exercise):
    functions = answers.load(script(solved(name))).names
    function, spoil = functions[exercise], (IN_TRAINING[name] | AFTER_TRAINING[name])[exercise]
    spoilt = {exercise: lambda *arguments, **keywords: spoil(function(*arguments, **keywords))}
    weights, measured = outcome(name, functions | spoilt)
    right_weights, right_measured = right_outcome(name)
    if exercise in IN_TRAINING[name]:
        assert weights != right_weights
    else:
        assert weights == right_weights
        assert measured != right_measured


def test_the_library_gets_its_functions_back_even_after_an_error():
    window = codes.window
    with (
        pytest.raises(ZeroDivisionError),
        standing_in(SimpleNamespace(window=lambda: 1 / 0), window),
    ):
        model.window()
    assert model.window is codes.window is window


@pytest.mark.parametrize("name", ["blm"])
def test_a_changed_function_changes_the_result(work):
    def perplexities(**instead):
        return work.experiment(**instead).tables["One model's perplexity"]["perplexity"]

    right = perplexities()
    assert right["the bound"] > right["m = 10"] > right["exact"] * 0.999
    assert right["m = 1000"] == pytest.approx(right["exact"], rel=0.01)
    wrong = perplexities(monte_carlo=lambda scores, n: scores.mean(-1) + math.lgamma(n + 1))
    assert wrong["exact"] == right["exact"]
    assert wrong["m = 1000"] == pytest.approx(right["m = 1"], rel=1e-3)  # the bound, for any m
    assert perplexities(bound_loss=lambda actions, *_: actions.sum(1))["exact"] > right["exact"]
