"""Ways to arrange words by their counts alone."""

import heapq
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def frequency_bins(counts: Sequence[int], classes: int) -> list[int]:
    """Sort the words by count, and cut them into `classes` bins of about equal token mass.

    Each bin takes an even share of the mass that is left, so a very common word is a bin alone.

    >>> frequency_bins([1, 60, 1, 10, 9, 19], classes=3)
    [2, 0, 2, 1, 2, 1]
    """
    bins = [0] * len(counts)
    current, held, left = 0, 0, sum(counts)
    for word in sorted(range(len(counts)), key=lambda word: -counts[word]):
        if held and held * (classes - current) >= left and current < classes - 1:
            current, held, left = current + 1, 0, left - held
        bins[word] = current
        held += counts[word]
    return bins


def huffman_paths(counts: Sequence[int]) -> tuple[NDArray[np.int64], NDArray[np.int8]]:
    """Join the two rarest subtrees until one is left; return each word's way up to the root.

    Returns:
        The forks on each way, (words, depth), and the turn at each: +1, -1, or 0 for padding.
    """
    words = len(counts)
    root = 2 * words - 2  # nodes are the words, then the forks
    parent, turn = np.full(root + 1, root), np.zeros(root + 1, dtype=np.int8)
    subtrees = [(count, word) for word, count in enumerate(counts)]
    heapq.heapify(subtrees)
    for fork in range(words, root + 1):
        (first_count, first), (second_count, second) = (heapq.heappop(subtrees) for _ in range(2))
        parent[first], parent[second], turn[first], turn[second] = fork, fork, 1, -1
        heapq.heappush(subtrees, (first_count + second_count, fork))

    nodes, forks, turns = np.arange(words), [], []
    while (nodes != root).any():
        forks.append(parent[nodes] - words)
        turns.append(turn[nodes])
        nodes = parent[nodes]
    return np.stack(forks, axis=1), np.stack(turns, axis=1)
