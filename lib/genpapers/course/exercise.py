"""What an assignment is made of: exercises, their cases, and inputs for those.

An instructor's private file uses `Exercise` and `Case` too.
"""

import importlib
import math
import random
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from genpapers.errors import UserError
from genpapers.text.special import FIRST_WORD, PAD

NAMES = ("decoding", "glat", "ctrl", "blm")
WRITTEN = "WRITTEN_ANSWER"  # the variable that holds a student's written answer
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
        text: the handout's Markdown. The library's exercises have theirs in `handouts/`.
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
    return importlib.import_module(f"genpapers.course.{name}_exercises").ASSIGNMENT


def answers_file(name: str) -> str:
    """Return the name of the one file that a student fills in and hands in."""
    return f"{name}_answers.py"


# Inputs for the cases. Numbers are short, so that a printed input is the very one that failed.


def flags(*rows: list[int]) -> Tensor:
    """Return rows of 0 and 1 as booleans."""
    return torch.tensor(rows).bool()


def logs(*rows: list) -> Tensor:
    """Return the logarithms of some rows of probabilities."""
    return torch.tensor(rows).log()


def numbers(*shape: int, low: float = -4, high: float = 4) -> Tensor:
    """Draw numbers of two decimals, all different, so that nothing ties."""
    hundredths = random.sample(range(int(100 * low), int(100 * high)), torch.Size(shape).numel())
    return torch.tensor(hundredths).view(shape) / 100


def distributions(*shape: int) -> Tensor:
    """Draw whole percentages, of 1 or more, that add up to 1 along the last dimension."""
    *rows, size = shape
    cuts = [
        [0, *sorted(random.sample(range(1, 100), size - 1)), 100] for _ in range(math.prod(rows))
    ]
    return torch.tensor(cuts).diff().view(shape) / 100


def masks(rows: int, longest: int) -> Tensor:
    """Draw what is not padding in a batch, (rows, longest). One row is full, and none is empty."""
    lengths = torch.randint(1, longest + 1, (rows, 1))
    lengths[random.randrange(rows)] = longest
    return torch.arange(longest) < lengths


def sentences(mask: Tensor, words: int = 3) -> Tensor:
    """Fill a mask with tokens, from so few that they often repeat."""
    return torch.randint(FIRST_WORD, FIRST_WORD + words, mask.shape).masked_fill(~mask, PAD)


def rows_for(size: int) -> int:
    """Return how many rows a case of this size has."""
    return 1 + size // 3
