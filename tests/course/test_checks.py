"""Right answers pass, whoever wrote them; wrong ones fail, and are told why."""

import math
import random
import re
import shutil
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from course.helpers import changed, script, solved
from course.wrong_answers import WRONG
from genpapers.course import answers, isolation
from genpapers.course.checks import attempt, prepare
from genpapers.course.exercise import NAMES, find
from genpapers.course.values import Mistake, expect, show
from genpapers.files import PACKAGE

EXERCISES = {(name, e.name): e for name in NAMES for e in find(name).exercises}
every_exercise = pytest.mark.parametrize(("name", "function"), EXERCISES)


def first_failure(name, function, text, seed=0):
    check = prepare(EXERCISES[name, function], seed)
    loaded = answers.load(script(text))
    assert not loaded.problems
    failures = (attempt(check, t, loaded.names[function], "answers.py") for t in check.trials)
    return next(filter(None, failures), None)


@pytest.mark.parametrize("name", NAMES)
def test_the_librarys_own_answers_get_full_marks(name, tmp_path, monkeypatch):
    """They are copied out, as a student might copy them: a call to the library earns nothing."""
    shutil.copytree(PACKAGE, tmp_path / "copied", ignore=shutil.ignore_patterns("__pycache__"))
    for path in (tmp_path / "copied").rglob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"genpapers", b"copied"))
    monkeypatch.syspath_prepend(tmp_path)
    exercises = find(name).exercises
    text = "".join(f"from {e.answer.__module__} import {e.name}\n" for e in exercises)
    checks = [prepare(exercise, seed=1) for exercise in exercises]
    marks = isolation.mark(script(text.replace("genpapers", "copied")), checks)
    assert (marks.earned, marks.possible) == (80, 80), str(marks)
    assert isolation.mark(script(text), checks).earned == 0


@every_exercise
def test_an_independent_solution_passes_on_any_inputs(name, function):
    for seed in range(4):
        assert first_failure(name, function, solved(name), seed) is None


@every_exercise
def test_three_wrong_answers_or_more_are_each_caught(name, function):
    assert len(WRONG[name][function]) >= 3
    for what, old, new in WRONG[name][function]:
        feedback = first_failure(name, function, changed(solved(name), function, old, new))
        assert feedback, what
        assert all(label in feedback for label in ("Input:", "Expected:", "Hint:")), what
        assert "NameError" not in feedback, what  # it must be the mistake that is caught
        if results := re.search(r"Expected: (.*)\nGot: +(.*?)\n(Working|Hint):", feedback, re.S):
            assert results[1] != results[2], what


@pytest.mark.parametrize(
    ("name", "function", "body"),
    [
        ("decoding", "draw", "torch.multinomial(a, 1, generator=b)[:, 0]"),
        ("decoding", "draw", "(a.log() - torch.rand(a.shape).log().neg().log()).argmax(1)"),
        ("decoding", "draw", "torch.distributions.Categorical(a).sample()"),
        ("decoding", "top_k", "(a + 3).masked_fill((a[:, None] > a[..., None]).sum(2) >= b, -1e9)"),
        ("glat", "glance_counts", "(a * b).long()"),
        ("blm", "hide_at_random", "((r := torch.rand(a.shape) * (a != 0))"
         " >= r.gather(1, (a != 0).float().multinomial(1))) & (a != 0)"),
    ],
)  # fmt: skip
def test_other_right_ways_pass(name, function, body):
    text = f"import torch\ndef {function}(a, b=None):\n    return {body}"
    assert first_failure(name, function, text) is None


@pytest.mark.parametrize(
    "body",
    [
        "from genpapers.search import rules as r; return getattr(r, 'top_k')(logits, k)",
        "from genpapers.search.strategy import Strategy; return Strategy(top_k=k).apply(logits, 0)",
    ],
)
def test_the_librarys_answer_earns_nothing_by_any_name(body):
    feedback = first_failure("decoding", "top_k", f"def top_k(logits, k):\n    {body}")
    assert "earns nothing" in feedback
    assert sys.getprofile() is None


def test_feedback_has_a_small_input_the_results_and_the_hint_for_that_mistake():
    text = changed(solved("ctrl"), "paper", "set(tokens) - {NOTHING}", "set(tokens)")
    assert first_failure("ctrl", "paper", text).splitlines()[:9] == [
        "The result is first wrong at [0, 2].",
        "Input:",
        "          logits = torch.tensor([[4.0, 8.0, -2.0]])",
        "          history = torch.tensor([[-1, 1]])",
        "          theta = 2.0",
        "          paper(logits, history, theta)",
        "Expected: torch.tensor([[4.0, 4.0, -2.0]])",
        "Got:      torch.tensor([[4.0, 4.0, -1.0]])",
        "Hint:     NOTHING is no token. As an index, -1 is the last column; clamped, it is the",
    ]


@every_exercise
def test_a_printed_input_can_be_pasted_and_gives_the_expected_result(name, function):
    exercise = EXERCISES[name, function]
    trials = [t for t in prepare(exercise, 0).trials if "too large" not in t.call]
    assert len(trials) >= 4
    for trial in trials:
        *assignments, call = trial.call.splitlines()
        names = {"torch": torch, function: exercise.answer}
        exec("\n".join(assignments), names)
        expect(eval(call, names), trial.expected, values=function not in ("draw", "hide_at_random"))


def test_a_seed_fixes_the_inputs_and_leaves_the_callers_generators_alone():
    before = random.getstate(), torch.get_rng_state().tolist()
    one, again, other = (
        [t.call for t in prepare(EXERCISES["glat", "hamming"], seed).trials] for seed in (1, 1, 2)
    )
    assert one == again != other
    assert before == (random.getstate(), torch.get_rng_state().tolist())


@given(st.lists(st.floats(-1e4, 1e4, width=32) | st.just(-torch.inf), min_size=1, max_size=30))
def test_a_shown_tensor_reads_back(values):
    tensor = torch.tensor([values, values])
    expect(eval(show(tensor)), tensor)


@pytest.mark.parametrize(
    ("got", "problem"),
    [
        (None, "return"),
        ([1, 2], "should be a tensor, not a list"),
        (torch.tensor([[1, 2]]), r"shape \(2,\), not \(1, 2\)"),
        (torch.tensor([1.0, 2.0]), "dtype torch.int64"),
        (torch.tensor([1, 3]), r"first wrong at \[1\]"),
    ],
)
def test_a_result_of_the_wrong_kind_is_named_as_such(got, problem):
    with pytest.raises(Mistake, match=problem):
        expect(got, torch.tensor([1, 2]))


def test_a_lost_tail_can_be_seen_in_the_softmax():
    text = changed(solved("decoding"), "nucleus", "if p == 1:", "if False:")
    feedback = first_failure("decoding", "nucleus", text)
    assert feedback.startswith("The wrong tokens stay, first at [0, 1].")
    expected, got = map(eval, re.findall(r"whose softmax is\s+(.*)", feedback))
    assert expected[0] == pytest.approx([1, math.exp(-20), math.exp(-25)], rel=1e-5, abs=0)
    assert got == [[1, 0, 0]]


@pytest.mark.parametrize(
    ("expected", "got", "problem"),
    [
        (torch.zeros(200), torch.eye(200)[150], "at [150], which should be 0.0, not 1.0"),
        ([0] * 200, [0] * 199 + [7], "199 of the result should be 0, not 7"),
        ("a" * 400, f"{'a' * 200}b{'a' * 199}", "character 200 on, the result should be 'aaa"),
    ],
    ids=["tensor", "list", "string"],
)
def test_a_difference_is_named_where_the_results_are_too_long_to_print(expected, got, problem):
    with pytest.raises(Mistake, match=re.escape(problem)):
        expect(got, expected)
