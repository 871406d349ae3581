import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from genpapers.search.beam import beam_search
from genpapers.search.greedy import greedy_search

EOS, WORDS = 0, (1, 2, 3)
seeds, limits = st.integers(0, 999), st.lists(st.integers(1, 4), min_size=1, max_size=4)
alphas = st.sampled_from([0.0, 0.6, 1.0, 2.0])


def random_logits(prefix):
    """Unrelated logits for every prefix, whose first token tells the sentences apart."""
    return 1.5 * torch.randn(4, generator=torch.Generator().manual_seed(hash(prefix) % 2**31))


class Table:
    def __init__(self, rows, logits=random_logits):
        self.prefixes, self.logits = [()] * rows, logits

    def step(self, tokens):
        self.prefixes = [(*p, t) for p, t in zip(self.prefixes, tokens.tolist(), strict=True)]
        return torch.stack([self.logits(prefix) for prefix in self.prefixes])

    def reorder(self, rows):
        self.prefixes = [self.prefixes[row] for row in rows.tolist()]


def search(function, seed, limits, **options):
    return function(Table(len(limits)), seed + torch.arange(len(limits)), limits, EOS, **options)


def exhaustive(first, limit, alpha):
    ended = [(*y, EOS) for n in range(limit) for y in itertools.product(WORDS, repeat=n)]

    def score(y):
        steps = (random_logits((first, *y[:t])).log_softmax(0)[y[t]] for t in range(len(y)))
        return float(sum(steps)) / len(y) ** alpha

    best = max([*ended, *itertools.product(WORDS, repeat=limit)], key=score)
    return [token for token in best if token != EOS], score(best)


@given(seeds, limits)
def test_greedy_follows_a_plain_loop(seed, limits):
    for row, output in enumerate(search(greedy_search, seed, limits)):
        y = []
        while len(y) < limits[row] and (token := int(random_logits((seed + row, *y)).argmax())):
            y.append(token)
        assert output == y


@given(seeds, limits, alphas)
def test_a_beam_of_one_is_greedy(seed, limits, alpha):
    found = search(beam_search, seed, limits, width=1, alpha=alpha)
    assert [best.tokens for best in found] == search(greedy_search, seed, limits)


@given(seeds, limits, alphas)
def test_a_wide_beam_is_exhaustive_search(seed, limits, alpha):
    for row, best in enumerate(search(beam_search, seed, limits, width=200, alpha=alpha)):
        tokens, score = exhaustive(seed + row, limits[row], alpha)
        assert (best.tokens, best.score) == (tokens, pytest.approx(score, abs=1e-5))


@given(seeds, st.lists(st.integers(1, 9), min_size=2, max_size=6), st.integers(2, 6))
def test_a_beam_does_not_depend_on_its_batch(seed, limits, width):
    alone = [search(beam_search, seed + i, [n], width=width)[0] for i, n in enumerate(limits)]
    assert search(beam_search, seed, limits, width=width) == alone


def test_the_beam_waits_for_a_long_output_that_starts_behind():
    """Ending at once has probability 0.6; the other 0.4 then goes on with certainty."""

    def logits(prefix):
        table = {1: [0.6, 0.4], 2: [0.0, 1.0], 3: [0.0, 1.0], 4: [1.0, 0.0]}
        return torch.tensor(table[len(prefix)]).log()

    [best] = beam_search(Table(1, logits), torch.tensor([9]), [10], EOS, width=3)
    assert (best.tokens, best.score) == ([1, 1, 1], pytest.approx(math.log(0.4) / 4))
