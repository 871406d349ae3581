r"""Brown clustering (Brown et al., 1992): classes that predict the next word's class.

With n(c, c') for how often class c' follows class c, and f(x) = x log x, the mutual information
of adjacent classes is, times the number of pairs and up to a constant,

.. math:: \sum_{c, c'} f(n(c, c')) - \sum_c f(n(c, \cdot)) - \sum_{c'} f(n(\cdot, c')).

A merger only adds counts up, so what it changes is a sum of g(a, b) = f(a + b) - f(a) - f(b). That
is zero where either count is, and a rare word has few neighbours: its step touches few terms.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]


def brown_clusters(text: Sequence[int], vocabulary: int, classes: int) -> list[int]:
    r"""Return the class of each word, given a text as one long sequence of ids.

    .. math:: I = \sum_{c, c'} P(c, c') \log \frac{P(c, c')}{P(c) \, P(c')}

    The words come in from the commonest down, each as a class of its own. Whenever that makes one
    class too many, the two whose merger loses the least mutual information I are merged. Words
    that are still waiting count as one further class. Unseen words join the rarest class.
    """
    counts = np.bincount(text, minlength=vocabulary)
    table = _Table(np.asarray(text), vocabulary, slots=classes + 1)
    free = list(range(classes + 1))
    for word in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        table.admit(word, free.pop())
        if not free:
            kept, merged = table.cheapest_merger()
            table.merge(kept, merged)
            free.append(merged)

    class_of = table.slot_of
    mass = np.bincount(class_of, weights=counts)
    class_of[counts == 0] = np.where(mass > 0, mass, np.inf).argmin()
    return np.unique(class_of, return_inverse=True)[1].tolist()


class _Table:
    """The counts of adjacent classes, and what merging any two would do to the information.

    Each class has a slot; the last slot holds the words that are waiting.
    """

    def __init__(self, text: Counts, vocabulary: int, slots: int) -> None:
        pairs, self._times = np.unique(text[:-1] * vocabulary + text[1:], return_counts=True)
        self._first, self._second = np.divmod(pairs, vocabulary)
        self._pairs_with: list[list[int]] = [[] for _ in range(vocabulary)]
        for pair, words in enumerate(zip(self._first.tolist(), self._second.tolist(), strict=True)):
            for word in set(words):
                self._pairs_with[word].append(pair)
        whole = np.arange(len(text) + 1)
        self._f = whole * np.log(np.maximum(whole, 1))  # looked up, as a logarithm is slow
        self.slot_of = np.full(vocabulary, slots)
        self._n = np.zeros((slots + 1, slots + 1), dtype=np.int64)
        self._n[slots, slots] = len(text) - 1
        self._change = np.zeros((slots + 1, slots + 1))
        np.fill_diagonal(self._change, -np.inf)

    def cheapest_merger(self) -> tuple[int, int]:
        change = self._change[:-1, :-1]
        return divmod(int(change.argmax()), len(change))

    def admit(self, word: int, slot: int) -> None:
        """Move a waiting word into an empty slot."""
        pairs, n = np.array(self._pairs_with[word], dtype=np.int64), self._n.copy()
        first, second, times = self._first[pairs], self._second[pairs], self._times[pairs]
        np.subtract.at(n, (self.slot_of[first], self.slot_of[second]), times)
        self.slot_of[word] = slot
        np.add.at(n, (self.slot_of[first], self.slot_of[second]), times)
        self._update(n, changed=(slot, len(n) - 1))

    def merge(self, kept: int, merged: int) -> None:
        """Empty one slot into another."""
        n = self._n.copy()
        for side in (n, n.T):
            side[kept] += side[merged]
            side[merged] = 0
        self.slot_of[self.slot_of == merged] = kept
        self._update(n, changed=(kept, merged))

    def _update(self, n: Counts, changed: tuple[int, int]) -> None:
        """Take new counts, which differ only in the rows and columns of two slots."""
        for slot in changed:  # as a neighbour of the other classes
            for old, new in ((self._n[slot], n[slot]), (self._n[:, slot], n[:, slot])):
                moved = np.flatnonzero(old != new)
                step = self._g(new[moved, None], new) - self._g(old[moved, None], old)
                self._change[moved] += step
                step[:, moved] = 0  # those pairs have had theirs
                self._change[:, moved] += step.T
        self._n = n
        for slot in set(changed) - {len(n) - 1}:  # as a partner in a merger
            self._change[slot] = self._change[:, slot] = self._mergers_with(slot)

    def _mergers_with(self, a: int) -> NDArray[np.float64]:
        """Return the change in information from merging slot a with each slot b."""
        n, g, diagonal = self._n, self._g, np.diagonal(self._n)
        # The four counts among a and b become one.
        change = g(n[a, a], n[a]) + g(n[:, a], diagonal) + g(n[a, a] + n[a], n[:, a] + diagonal)
        for side in (n, n.T):  # the classes that follow, then those that go before
            neighbours, totals = np.flatnonzero(side[a]), side.sum(1)
            change += g(side[a, neighbours], side[:, neighbours]).sum(1) - g(totals[a], totals)
            change -= g(side[a, a], side[:, a]) + g(side[a], diagonal)  # counted above
        change[a] = -np.inf
        return change

    def _g(self, a: Counts, b: Counts) -> Any:
        # A sum can pass the table's end only where a slot is paired with itself, which is unused.
        f = functools.partial(self._f.take, mode="clip")
        return f(a + b) - f(a) - f(b)
