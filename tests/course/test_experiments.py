"""Each experiment runs on the functions that it is given, and on nothing kept from before."""

import importlib
import math
from collections import Counter
from dataclasses import replace

import pytest

from course.helpers import solved
from genpapers.course import findings
from genpapers.course.exercise import NAMES, find
from genpapers.course.workbook import Workbook

SMALLER = {
    "decoding": {"SENTENCES": 3, "DRAWS": 2},
    "glat": {},
    "ctrl": {"THETAS": (1.2,), "TOKENS": 8},
    "blm": {"SENTENCES": 1, "DRAWN": 3000},
}


@pytest.fixture
def work(name, tmp_path, monkeypatch):
    """A solved assignment, whose experiment trains for a few steps only."""
    module = importlib.import_module(f"genpapers.course.{name}.experiment")

    def briefly(label, model, loss, columns, schedule, seed):
        return findings.fit(
            label, model, loss, [c[:60] for c in columns], replace(schedule, epochs=1), seed
        )

    for constant, value in {"fit": briefly, **SMALLER[name]}.items():
        monkeypatch.setattr(module, constant, value)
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
    found = work.experiment(**{own: counted(functions[own]) for own in names})
    assert calls.keys() == set(names)
    assert found.picture.startswith(b"\x89PNG")
    assert not any(table.isna().to_numpy().any() for table in found.tables.values())
    assert found._repr_html_().count("<table") == len(found.tables) >= 2
    assert not (tmp_path / "cache").exists()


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
