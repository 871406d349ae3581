"""Arguments and results: written out so that a student can paste them, and compared.

A random function is judged by how often it gives each result, never by its exact draws.
"""

import math
import numbers
import reprlib
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import torch
from torch import Tensor

RELATIVE, ABSOLUTE = 1e-4, 1e-4  # wider than float32's rounding, in any order of summing
MOST_SHOWN = 120  # entries of a tensor, a list or a string
ONE_LINE = 72  # characters

CALLS, COPIES = 40, 100  # each row is drawn this often, in so many copies a call
UNLIKELY = 1e-10  # the most that one comparison can risk failing a right function

Chances = Mapping[Hashable, float]


class Mistake(Exception):
    """What is wrong with a result, in a sentence; and the right and the wrong one, as text."""

    def __init__(self, problem: str, expected: str = "", got: str = "") -> None:
        super().__init__(problem)
        self.problem, self.expected, self.got = problem, expected, got


def show(value: Any) -> str:
    """Write a value as Python. The logarithms of round numbers are written as such.

    >>> show((torch.tensor([0.5, 0.25]).log(), torch.tensor([1.5, -torch.inf])))
    '(torch.tensor([0.5, 0.25]).log(), torch.tensor([1.5, -torch.inf]))'
    """
    if isinstance(value, Tensor):
        return _show_tensor(value.detach())
    if isinstance(value, torch.Generator):
        return "torch.Generator()"
    if isinstance(value, float):
        if math.isfinite(value):
            return repr(float(f"{value:.6g}"))
        return f"{'-' * (value < 0)}torch.{abs(value)}"
    if isinstance(value, list | tuple) and len(value) <= MOST_SHOWN:
        items = [show(item) for item in value]
        short = sum(map(len, items)) <= ONE_LINE or not isinstance(value[0], list | Tensor)
        inside = ", ".join(items) if short else ",\n".join(items)
        return hang("[", inside) + "]" if isinstance(value, list) else hang("(", inside) + ")"
    if isinstance(value, str) and len(value) <= MOST_SHOWN:
        return repr(value)
    return reprlib.repr(value)


def hang(lead: str, text: str) -> str:
    """Put `lead` before a text, and keep its later lines under its first."""
    return lead + text.replace("\n", "\n" + " " * len(lead))


def _show_tensor(tensor: Tensor) -> str:
    if tensor.numel() > MOST_SHOWN:
        return f"...  # a tensor of shape {tuple(tensor.shape)}, too large to print"
    if tensor.is_floating_point() and _holds_logs_of_percentages(tensor):
        return _show_tensor(tensor.double().exp().round(decimals=2)) + ".log()"
    if tensor.dtype == torch.bool:
        return _show_tensor(tensor.long()) + ".bool()"
    rows = show(tensor.tolist())
    if tensor.ndim > 1 and len(rows) > ONE_LINE // 2:  # a row a line
        rows = hang("[", ",\n".join(map(show, tensor.tolist()))) + "]"
    return hang("torch.tensor(", rows) + ")"


def _holds_logs_of_percentages(tensor: Tensor) -> bool:
    in_range = ((tensor > -5) & (tensor <= 0)) | (tensor == -torch.inf)
    return bool(in_range.all()) and _is_round(tensor.exp()) and not _is_round(tensor)


def _is_round(tensor: Tensor) -> bool:
    return torch.allclose(tensor, tensor.round(decimals=2), rtol=1e-6, atol=0)


def expect(got: Any, expected: Any, *, values: bool = True) -> None:
    """Raise a `Mistake` unless a result has the right types and shapes and, if asked, values."""
    if problem := _difference(got, expected, values, "the result"):
        raise Mistake(problem[0].upper() + problem[1:] + ".", show(expected), show(got))


def _difference(got: Any, expected: Any, values: bool, what: str) -> str | None:
    if got is None and expected is not None:
        return f"{what} is None: is a `return` missing?"
    if isinstance(expected, Tensor):
        return _tensor_difference(got, expected, values, what)
    if isinstance(expected, list | tuple):
        if not isinstance(got, list | tuple):
            return f"{what} should be a {type(expected).__name__}, not {_kind(got)}"
        if len(got) != len(expected):
            return f"{what} should have length {len(expected)}, not {len(got)}"
        pairs = enumerate(zip(got, expected, strict=True))
        differences = (_difference(g, e, values, f"item {at} of {what}") for at, (g, e) in pairs)
        return next(filter(None, differences), None)
    if isinstance(expected, float):
        if not isinstance(got, numbers.Real) and getattr(got, "ndim", None) != 0:
            return f"{what} should be a float, not {_kind(got)}"
        same = math.isclose(float(got), expected, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
    elif isinstance(got, numbers.Integral if type(expected) is int else type(expected)):
        same = got == expected
    else:
        return f"{what} should be {_kind(expected)}, not {_kind(got)}"
    if same or not values:
        return None
    if isinstance(expected, str):
        place = next(at for at, (g, e) in enumerate(zip_longest(got, expected)) if g != e)
        got, expected = got[place : place + 20], expected[place : place + 20]
        what = f"from character {place} on, {what}"
    return f"{what} should be {show(expected)}, not {show(got)}"


def _tensor_difference(got: Any, expected: Tensor, values: bool, what: str) -> str | None:
    if not isinstance(got, Tensor):
        return f"{what} should be a tensor, not {_kind(got)}"
    if got.shape != expected.shape:
        return f"{what} should have shape {tuple(expected.shape)}, not {tuple(got.shape)}"
    if got.dtype != expected.dtype and not (
        got.dtype.is_floating_point and expected.dtype.is_floating_point
    ):
        return f"{what} should have dtype {expected.dtype}, not {got.dtype}; `.to()` converts it"
    if got.isnan().any():
        return f"{what} holds NaN"
    if not values:
        return None
    if expected.is_floating_point():
        wrong = ~torch.isclose(got.double(), expected.double(), RELATIVE, ABSOLUTE)
    else:
        wrong = got != expected
    if not wrong.any():
        return None
    place = wrong.nonzero()[0].tolist()
    if expected.numel() > MOST_SHOWN:  # so that neither is printed
        right, given = (show(tensor[tuple(place)].item()) for tensor in (expected, got))
        return f"{what} is first wrong at {place}, which should be {right}, not {given}"
    return f"{what} is first wrong at {place}" if place else f"{what} is not the one expected"


def _kind(value: Any) -> str:
    name = type(value).__name__
    return f"an {name}" if name[0] in "aeiou" else f"a {name}"


def expect_chances(
    draw: Callable[[Tensor], Sequence[Hashable]], rows: Tensor, chances: Sequence[Chances]
) -> None:
    """Raise a `Mistake` unless `draw` gives each row's results by its chances, independently."""
    batch = rows.repeat_interleave(COPIES, dim=0)
    calls = [draw(batch) for _ in range(CALLS)]
    for row, expected in enumerate(chances):
        results = [r for call in calls for r in call[row * COPIES : (row + 1) * COPIES]]
        shares = {result: n / len(results) for result, n in Counter(results).items()}
        listed = (
            _list_shares(expected),
            _list_shares(dict.fromkeys(filter(expected.get, expected), 0.0) | shares),
        )
        if impossible := [result for result in shares if not expected.get(result)]:
            problem = f"This should never happen, but did in row {row}: {impossible[0]}."
            raise Mistake(problem, *listed)
        if any(
            _surprising(shares.get(result, 0), p, len(results)) for result, p in expected.items()
        ):
            problem = f"In {len(results)} draws, row {row} got its results in the wrong shares."
            raise Mistake(problem, *listed)
        alike = [a == b for a, b in zip(results[::2], results[1::2], strict=True)]
        share, chance = sum(alike) / len(alike), sum(p * p for p in expected.values())
        if _surprising(share, chance, len(alike)):
            raise Mistake(
                "The rows of a batch are not drawn independently.",
                f"two copies of row {row} agree in {chance:.0%} of the draws",
                f"they agree in {share:.0%}",
            )


def _surprising(share: float, chance: float, draws: int) -> bool:
    """Apply Bernstein's inequality which, unlike a normal curve, holds for rare results too."""
    nats = math.log(2 / UNLIKELY)
    variance = max(chance * (1 - chance), 0)
    return abs(share - chance) > math.sqrt(2 * variance * nats / draws) + 2 * nats / (3 * draws)


def _list_shares(shares: Chances) -> str:
    return "\n".join(f"{result}: {shares[result]:.0%}" for result in sorted(shares, key=str))
