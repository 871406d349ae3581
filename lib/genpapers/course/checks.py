"""Trying one function on an exercise's cases, saying what went wrong, and the marks that result."""

import ast
import copy
import inspect
import linecache
import random
import sys
import textwrap
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from html import escape
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from genpapers.course.exercise import WRITTEN, WRITTEN_POINTS, Exercise, Judge
from genpapers.course.values import Mistake, expect, hang, show

PRACTICE_SEED = 0  # of the inputs that a student's own checks use
NOT_STARTED = "Not written yet."
LONGEST_MESSAGE = 400  # characters of an exception


@dataclass(frozen=True)
class Trial:
    """A case with the answer's result. `call` is the Python that repeats it."""

    call: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    expected: Any
    hint: str
    working: str  # of the handout's case only


@dataclass(frozen=True)
class Check:
    """All that is needed to mark an exercise. It does not hold the answer's code."""

    name: str
    points: int
    trials: list[Trial]
    trained_through: bool
    judge: Judge | None = None


def prepare(exercise: Exercise, seed: int) -> Check:
    """Draw an exercise's cases, and work out their results."""
    signature = inspect.signature(exercise.answer)
    trials: list[Trial] = []
    with _seeded(seed):
        for case in exercise.cases():
            named = signature.bind(*case.arguments, **case.keywords).arguments
            listed = (f"{name}={name}" if name in case.keywords else name for name in named)
            lines = [hang(f"{name} = ", show(value)) for name, value in named.items()]
            call = "\n".join([*lines, f"{exercise.name}({', '.join(listed)})"])
            expected = exercise.answer(*copy.deepcopy(case.arguments), **case.keywords)
            advice = (case.hint or exercise.hint, "") if trials else (exercise.hint, case.hint)
            trials.append(Trial(call, case.arguments, case.keywords, expected, *advice))
    return Check(exercise.name, exercise.points, trials, exercise.trained_through, exercise.judge)


def seed_everything(seed: int) -> None:
    """Seed every generator that a student's function is likely to draw from."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    torch.default_generator.manual_seed(seed)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed the generators within this block only."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    with torch.random.fork_rng(devices=[]):
        seed_everything(seed)
        yield
    random.setstate(python)
    np.random.set_state(numpy)  # noqa: NPY002


def attempt(check: Check, trial: Trial, function: Callable[..., Any], file: str) -> str | None:
    """Try a function from a student's `file` on one trial; return the feedback if it fails."""

    def watched(*arguments: Any, **keywords: Any) -> Any:
        return _watch(function, arguments, keywords, check.trained_through)

    try:
        if check.judge:
            check.judge(watched, trial.expected, *trial.arguments, **trial.keywords)
        else:
            expect(watched(*trial.arguments, **trial.keywords), trial.expected)
    except NotImplementedError as error:
        if _is_stub(function):
            return NOT_STARTED
        problem = describe(error, file)
        if "raise NotImplementedError" in problem:
            problem += "\nOnce that function is written, delete this line and return the result."
        return feedback(trial, Mistake(problem))
    except _Borrowed as borrowed:
        return f"It calls the library's {borrowed}, which earns nothing. Write your own."
    except Mistake as mistake:
        return feedback(trial, mistake)
    except BaseException as error:  # even sys.exit() is only this exercise's failure
        return feedback(trial, Mistake(describe(error, file)))
    return None


def feedback(trial: Trial, mistake: Mistake) -> str:
    """Return the mistake, the call that shows it, both results and the hint."""
    parts = {
        "Expected": mistake.expected or show(trial.expected),
        "Got": mistake.got,
        "Working": textwrap.fill(trial.working, 80),
        "Hint": textwrap.fill(trial.hint, 80),
    }
    lines = (hang(f"{label + ':':<10}", text) for label, text in parts.items() if text)
    call = textwrap.indent(trial.call, " " * 10)  # all alike, so that a notebook takes it as pasted
    return "\n".join([mistake.problem, "Input:", call, *lines])


def describe(error: BaseException, file: str) -> str:
    """Name an exception, and quote the last line of the student's file that it passed through."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    message = f"{type(error).__name__}: {error}".removesuffix(": ")[:LONGEST_MESSAGE]
    if not lines:
        return f"It raised {message}"
    code = linecache.getline(file, lines[-1]).strip()[:LONGEST_MESSAGE]
    return f"{textwrap.fill(f'Line {lines[-1]} raised {message}', 90)}\n    {code}"


def _is_stub(function: Callable[..., Any]) -> bool:
    """Say whether a function is as it was handed out: one `raise`, after any docstring."""
    try:
        definition = ast.parse(inspect.getsource(function)).body[0]
    except (OSError, TypeError, SyntaxError):  # it was made in some other way than by a plain def
        return False
    if not isinstance(definition, ast.FunctionDef):
        return False
    code = definition.body[1:] if ast.get_docstring(definition) else definition.body
    return len(code) == 1 and isinstance(code[0], ast.Raise)


class _Borrowed(Exception):
    """The student's function ran the library's code."""


def _watch(
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
    trained_through: bool,
) -> Any:
    """Call a function on copies; see that it leaves them alone, and calls none of the library."""
    copies, leaves, borrowed = list(copy.deepcopy(arguments)), [], []
    for place, argument in enumerate(copies):
        if trained_through and isinstance(argument, Tensor) and argument.is_floating_point():
            leaves.append(argument.requires_grad_())
            copies[place] = argument.clone()  # torch would refuse to change a leaf in place

    def notice(frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and frame.f_code.co_name != "<module>":  # an import is no call
            module = str(frame.f_globals.get("__name__"))
            if module.startswith("genpapers.") and not module.startswith("genpapers.course."):
                borrowed.append(f"{module}.{frame.f_code.co_qualname}")

    earlier = sys.getprofile()
    sys.setprofile(notice)
    try:
        result = function(*copies, **copy.deepcopy(keywords))
    finally:
        sys.setprofile(earlier)
    if borrowed:
        raise _Borrowed(borrowed[0])
    for place, (before, after) in enumerate(zip(arguments, copies, strict=True), 1):
        if _changed(before, after):
            problem = f"It changes argument {place} in place, and the caller still needs that."
            raise Mistake(f"{problem} Work on a copy.", f"{show(before)}, untouched", show(after))
    if trained_through and isinstance(result, Tensor):
        _expect_gradients(result, leaves)
    return result


def _changed(before: Any, after: Any) -> bool:
    if isinstance(before, Tensor):
        return not torch.equal(before, after)
    return isinstance(before, list | dict) and repr(before) != repr(after)


def _expect_gradients(result: Tensor, leaves: list[Tensor]) -> None:
    if result.requires_grad:
        result.sum().backward()
    for leaf in leaves:
        if leaf.grad is None:
            raise Mistake(
                "No gradient flows back to an argument, so no model could learn from this.\n"
                "item(), tolist() and torch.tensor() all cut the path; torch.stack does not.",
                "a result whose backward() reaches every floating-point argument",
                f"{show(result)}, whose backward() does not",
            )
        if result.isfinite().all() and not leaf.grad.isfinite().all():
            raise Mistake("Its gradient is infinite or NaN, which would wreck a training.")


@dataclass(frozen=True)
class Mark:
    """An exercise earns all its points or none. There is feedback only where it failed."""

    name: str
    points: int
    feedback: str | None

    @property
    def earned(self) -> int:
        return 0 if self.feedback else self.points

    @property
    def status(self) -> str:
        return {None: "passed", NOT_STARTED: "to do"}.get(self.feedback, "FAILED")


@dataclass(frozen=True)
class Marks:
    """Every exercise's mark, the problems that belong to none of them, and the written answer."""

    exercises: list[Mark]
    notes: list[str]
    written: str = ""

    @property
    def earned(self) -> int:
        return sum(mark.earned for mark in self.exercises)

    @property
    def possible(self) -> int:
        return sum(mark.points for mark in self.exercises)

    @property
    def passed(self) -> bool:
        return not any(mark.feedback for mark in self.exercises)

    def with_reminder(self) -> "Marks":
        """Return these marks with a note on the written question, if it has no answer."""
        reminder = (
            f"The written question is worth another {WRITTEN_POINTS} points, "
            f"and {WRITTEN} holds no text."
        )
        return self if self.written else replace(self, notes=[*self.notes, reminder])

    def __repr__(self) -> str:
        width, lines = max(len(mark.name) for mark in self.exercises), []
        for mark in self.exercises:
            lines.append(f"{mark.status:<8}{mark.name:<{width}}  {mark.earned:>2} of {mark.points}")
            if mark.status == "FAILED":
                lines += [textwrap.indent(str(mark.feedback), " " * 4), ""]
        notes = [f"Note: {note}" for note in self.notes]
        return "\n".join([*lines, *notes, f"{self.earned} of {self.possible} points"])

    def _repr_html_(self) -> str:
        """Jupyter calls this. The colours are Okabe and Ito's, and the words say the same."""
        colours = {"passed": "#009E73", "to do": "#888888", "FAILED": "#D55E00"}
        parts, block = [], "white-space:pre;overflow-x:auto;margin:.5em 0"
        for mark in self.exercises:
            detail = f'<pre style="{block}">{escape(str(mark.feedback))}</pre>'
            parts.append(
                f'<div style="border-left:4px solid {colours[mark.status]};'
                f'padding:.1em .7em;margin:.3em 0"><b>{mark.status}</b> '
                f"<code>{escape(mark.name)}</code> {mark.earned} of {mark.points} points"
                f"{detail * (mark.status == 'FAILED')}</div>"
            )
        parts += [f"<p><i>Note:</i> {escape(note)}</p>" for note in self.notes]
        if len(self.exercises) > 1:
            parts.append(f"<p><b>{self.earned} of {self.possible} points</b></p>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
