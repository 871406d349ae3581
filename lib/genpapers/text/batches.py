"""Batches of similar length under a token budget, always padded on the right."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from genpapers.backend.mapped import Mapped
from genpapers.text.special import EOS, PAD

SHARD_ROWS = 500_000

Sentences = Sequence[Sequence[int]]
Item = TypeVar("Item")


def pad(sentences: Sentences) -> Tensor:
    """Stack sentences as (batch, longest) int64.

    >>> pad([[7, 8, 9], [7]]).tolist()
    [[7, 8, 9], [7, 0, 0]]
    """
    lengths = np.array([len(sentence) for sentence in sentences])
    padded = np.full((len(sentences), lengths.max()), PAD, dtype=np.int64)
    padded[np.arange(lengths.max()) < lengths[:, None]] = [t for s in sentences for t in s]
    return torch.from_numpy(padded)


def unpad(tokens: Tensor) -> list[list[int]]:
    """Return each row of (batch, time) without its padding."""
    return [[token for token in row if token != PAD] for row in tokens.tolist()]


def with_end(tokens: Tensor) -> Tensor:
    """Put EOS after each row of (batch, time), in a batch that is one column wider.

    >>> with_end(pad([[7, 8], [7]])).tolist()
    [[7, 8, 3], [7, 3, 0]]
    """
    lengths = (tokens != PAD).sum(1, keepdim=True)
    return F.pad(tokens, (0, 1), value=PAD).scatter(1, lengths, EOS)


def cut(sorted_lengths: Sequence[int], budget: int) -> list[slice]:
    """Cut rising lengths into runs with rows × longest <= budget. A longer sentence goes alone.

    >>> cut([2, 2, 3, 3, 9], budget=6)
    [slice(0, 2, None), slice(2, 4, None), slice(4, 5, None)]
    """
    runs, start = [], 0
    for index, length in enumerate(sorted_lengths):
        if index > start and (index - start + 1) * length > budget:
            runs.append(slice(start, index))
            start = index
    return [*runs, slice(start, len(sorted_lengths))] if sorted_lengths else []


class Batches:
    """Training batches over aligned columns, such as sources and targets.

    A batch holds rows of similar length, and `budget` limits its rows × its longest sentence.
    The order depends only on the seed and the epoch, so a run can resume at any step.

    A corpus of more than `SHARD_ROWS` rows is dealt out like cards into shards, and an epoch takes
    one shard after another. So with `Mapped` columns, memory does not grow with the corpus.
    """

    def __init__(self, columns: Sequence[Sentences], budget: int, seed: int) -> None:
        if len({len(column) for column in columns}) != 1:
            raise ValueError(f"the columns have {[len(column) for column in columns]} rows")
        self._columns, self._budget, self.seed = columns, budget, seed
        rows = len(columns[0])
        count = math.ceil(rows / SHARD_ROWS)
        self._shards = [range(first, rows, count) for first in range(count)]
        self._counts = [len(self._cut(self._lengths(shard))) for shard in self._shards]

    def __len__(self) -> int:
        """Return the number of batches in an epoch."""
        return sum(self._counts)

    def steps(self, start: int, stop: int) -> Iterator[tuple[Tensor, ...]]:
        """Yield the batches of these steps: one padded tensor for each column."""
        return map(self.take, self.rows(start, stop))

    def rows(self, start: int, stop: int) -> Iterator[list[int]]:
        """Yield the row numbers of each step's batch. Steps are counted across epochs."""
        first_epoch, skipped = divmod(start, len(self))
        batches = itertools.chain.from_iterable(map(self._epoch, itertools.count(first_epoch)))
        return (
            rows.tolist() for rows in itertools.islice(batches, skipped, skipped + stop - start)
        )

    def take(self, rows: Sequence[int]) -> tuple[Tensor, ...]:
        """Return these rows of each column, padded."""
        return tuple(pad(_take(column, rows)) for column in self._columns)

    def predictions(self, rows: Sequence[int]) -> int:
        """Count what a loss is a mean over: the last column's tokens, and the end of each row."""
        return int(_lengths(self._columns[-1], rows).sum()) + len(rows)

    def _epoch(self, epoch: int) -> Iterator[NDArray]:
        """Yield each batch's row numbers: sort by length, cut into batches, and shuffle those."""
        rng = np.random.default_rng([self.seed, epoch])
        for index in rng.permutation(len(self._shards)):
            shard = self._shards[index]
            lengths = self._lengths(shard)
            by_length = np.lexsort((rng.random(len(shard)), lengths))  # ties fall at random
            runs = self._cut(lengths)
            for run in rng.permutation(len(runs)):  # from places in the shard to row numbers
                yield shard.start + shard.step * by_length[runs[run]]

    def _lengths(self, shard: range) -> NDArray:
        return np.max([_lengths(column, shard) for column in self._columns], axis=0)

    def _cut(self, lengths: NDArray) -> list[slice]:
        return cut(np.sort(lengths).tolist(), self._budget)


@dataclass(frozen=True, repr=False)
class Data:
    """What a model learns from, as token ids.

    Attributes:
        train: aligned columns, one for each argument of the model's `loss`. A translator has two:
            the sources and the targets.
        tokenizer: turns text into those ids, and back.
        test: the same columns, of held-out text.
    """

    train: Sequence[Sentences]
    tokenizer: Any = None
    test: Sequence[Sentences] = ()

    def batches(self, tokens: int, seed: int = 1) -> Iterator[tuple[Tensor, ...]]:
        """Yield one epoch in batches of up to `tokens` tokens: a (batch, time) tensor a column."""
        batches = Batches(self.train, tokens, seed)
        return batches.steps(0, len(batches))


def _take(column: Sentences, rows: Sequence[int]) -> Sentences:
    return column.take(rows) if isinstance(column, Mapped) else [column[row] for row in rows]


def _lengths(column: Sentences, rows: Sequence[int]) -> NDArray:
    if isinstance(column, Mapped):
        return column.lengths(rows)
    return np.array([len(column[row]) for row in rows])


def map_batches(
    function: Callable[[list[int]], Sequence[Sequence[Item]]], lengths: Sequence[int], budget: int
) -> list[list[Item]]:
    """Call `function` on the row numbers of each batch; return its outputs in the rows' order.

    A row of length zero gets an empty output, without a call.
    """
    rows = sorted((row for row, length in enumerate(lengths) if length), key=lengths.__getitem__)
    outputs: list[list[Item]] = [[] for _ in lengths]
    for run in cut([lengths[row] for row in rows], budget):
        for row, output in zip(rows[run], function(rows[run]), strict=True):
            outputs[row] = list(output)
    return outputs
