"""Paired bootstrap intervals, over test items and seeds.

Every score of one test set is resampled with the same draws, so the difference or ratio of two
estimates is paired without further ado.
"""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    """A score, and its `draws` on the bootstrap resamples. `low` to `high` is the 95% interval."""

    value: float
    draws: Floats

    @property
    def low(self) -> float:
        return float(np.percentile(self.draws, 2.5))

    @property
    def high(self) -> float:
        return float(np.percentile(self.draws, 97.5))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self._combine(operator.sub, other)

    def __truediv__(self, other: "Estimate") -> "Estimate":
        return self._combine(operator.truediv, other)

    def __mul__(self, factor: float) -> "Estimate":
        return self.map(lambda score: factor * score)

    def __abs__(self) -> "Estimate":
        return self.map(np.abs)

    def map(self, function: Callable) -> "Estimate":
        """Return the estimate of a function of this score."""
        return Estimate(float(function(self.value)), function(self.draws))

    def __str__(self) -> str:
        return format(self, ".2f")

    def __format__(self, number: str) -> str:
        """Write the score and its interval, each number in this format, or to two decimals."""
        number = number or ".2f"
        return f"{self.value:{number}} [{self.low:{number}}, {self.high:{number}}]"

    def _combine(self, operation: Callable, other: "Estimate") -> "Estimate":
        return Estimate(operation(self.value, other.value), operation(self.draws, other.draws))


def bootstrap(statistics: ArrayLike, score: Callable[[Floats], Floats]) -> Estimate:
    """Estimate a corpus-level score, averaged over seeds.

    Args:
        statistics: (seeds, items, k), numbers that add up over items.
        score: turns sums (..., k) into scores (...).
    """
    table = np.asarray(statistics, dtype=np.float64)
    seeds, items, _ = table.shape
    parts = np.array_split(_counts(items, stream=0), 10)  # as floats, a tenth at a time
    sums = np.concatenate([part.astype(np.float64) @ table for part in parts], axis=1)
    draws = (score(sums).T * _counts(seeds, stream=1)).mean(axis=1)  # (resamples,)
    return Estimate(float(score(table.sum(axis=1)).mean()), draws)


def ratio(numerators: ArrayLike, denominators: ArrayLike = 1.0, scale: float = 1.0) -> Estimate:
    """Estimate one sum over another, each (seeds, items). By default, a mean.

    >>> ratio([[1, 0, 0, 0]], scale=100).value
    25.0
    """
    table = np.stack(np.broadcast_arrays(numerators, denominators), axis=-1)
    return bootstrap(table, lambda sums: scale * sums[..., 0] / np.maximum(sums[..., 1], 1e-12))


def least(estimates: list[Estimate]) -> Estimate:
    """Estimate the smallest of several scores: its interval has their lowest ends.

    So it lies above a bound just when all of theirs do, and below just when one does. The minimum
    of each resample would be too low where the scores are near each other. The result is unpaired.
    """
    ranked = np.sort([each.draws for each in estimates], axis=1)  # (scores, resamples)
    return Estimate(min(each.value for each in estimates), ranked.min(axis=0))


def perplexity(losses: ArrayLike, tokens: ArrayLike) -> Estimate:
    """Estimate exp(nats per token), pooled over the items of (seeds, items)."""
    return ratio(losses, tokens).map(np.exp)


@functools.lru_cache(maxsize=16)
def _counts(size: int, stream: int) -> NDArray[np.uint8]:
    """Return how often each resample draws each of `size` things, (resamples, size)."""
    rng = np.random.default_rng([size, stream])
    draws = (rng.integers(size, size=size) for _ in range(RESAMPLES))
    return np.stack([np.bincount(draw, minlength=size).astype(np.uint8) for draw in draws])
