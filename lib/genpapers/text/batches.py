"""Batches of similar length under a token budget, always padded on the right."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from genpapers.text.special import EOS, PAD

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

    The order depends only on the seed and the epoch, so a run can resume at any step.
    """

    def __init__(self, columns: Sequence[Sentences], budget: int, seed: int) -> None:
        self._columns, self._seed = columns, seed
        self._lengths = np.array([max(map(len, row)) for row in zip(*columns, strict=True)])
        self._runs = cut(np.sort(self._lengths).tolist(), budget)

    def __len__(self) -> int:
        """Return the number of batches in an epoch."""
        return len(self._runs)

    def steps(self, start: int, stop: int) -> Iterator[tuple[Tensor, ...]]:
        """Yield the batches of these steps, counted across epochs: one tensor for each column."""
        for step in range(start, stop):
            epoch, index = divmod(step, len(self))
            if step == start or index == 0:
                rng = np.random.default_rng([self._seed, epoch])
                by_length = np.lexsort((rng.random(len(self._lengths)), self._lengths))
                order = rng.permutation(len(self))
            rows = by_length[self._runs[order[index]]].tolist()
            yield tuple(pad([column[row] for row in rows]) for column in self._columns)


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
