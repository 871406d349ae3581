"""What an assignment is made of. An instructor's private file uses `Exercise` and `Case` too."""

import importlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from genpapers.errors import UserError

NAMES = ("decoding", "glat", "ctrl", "blm")
WRITTEN_POINTS = 20  # for the written question, which a person marks

# The sizes of an exercise's random cases. They grow, so that the first to fail is a small one.
SIZES = (2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 6, 6, 7, 8, 9, 10)


class Case:
    """The arguments of one call, and what to tell a student whose function fails on them."""

    def __init__(self, *arguments: Any, hint: str = "", **keywords: Any) -> None:
        self.arguments, self.keywords, self.hint = arguments, keywords, hint


# Takes the student's function, the answer's result and the arguments; raises `values.Mistake`.
Judge = Callable[..., None]


@dataclass(frozen=True)
class Exercise:
    """One pure function to write.

    Attributes:
        answer: the right function. The student's copy gets its signature and its docstring.
        cases: yields the inputs, simplest first. The first is the handout's worked case, and its
            hint is the working. It may draw from `random` and `torch`, which are seeded for it.
        hint: for the cases that have none of their own.
        text: the handout's Markdown. The library's exercises have theirs in `handout.md`.
        judge: for an exercise with several right results. Without one, results must be equal.
        trained_through: gradients must flow from the result back to the arguments.
    """

    answer: Callable[..., Any]
    title: str
    points: int
    minutes: int
    cases: Callable[[], Iterable[Case]]
    hint: str
    text: str = ""
    judge: Judge | None = None
    trained_through: bool = False

    @property
    def name(self) -> str:
        return self.answer.__name__


@dataclass(frozen=True)
class Assignment:
    """A paper's exercises, and the constants that their docstrings and the handout speak of."""

    name: str
    title: str
    exercises: tuple[Exercise, ...]
    constants: Mapping[str, int] = field(default_factory=dict)


def find(name: str) -> Assignment:
    """Return one of the library's assignments."""
    if name not in NAMES:
        raise UserError(f"Unknown assignment {name!r}. Choose from: {', '.join(NAMES)}.")
    return importlib.import_module(f"genpapers.course.{name}.exercises").ASSIGNMENT


def answers_file(name: str) -> str:
    """Return the name of the one file that a student fills in and hands in."""
    return f"{name}_answers.py"
