import itertools
import math
from collections import Counter, defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from genpapers.errors import UserError
from genpapers.search.beam import beam_search
from genpapers.search.rules import top_k
from genpapers.search.sampling import greedy_search
from genpapers.search.strategy import Strategy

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
    prompts = seed + torch.arange(len(limits))[:, None]
    return function(Table(len(limits)), prompts, limits, EOS, **options)


def exhaustive(first, limit, alpha):
    ended = [(*y, EOS) for n in range(limit) for y in itertools.product(WORDS, repeat=n)]

    def score(y):
        steps = (random_logits((first, *y[:t])).log_softmax(0)[y[t]] for t in range(len(y)))
        return float(sum(steps)) / len(y) ** alpha

    ranked = sorted([*ended, *itertools.product(WORDS, repeat=limit)], key=score, reverse=True)
    return [([token for token in y if token != EOS], score(y)) for y in ranked]


@given(seeds, limits)
def test_greedy_follows_a_plain_loop(seed, limits):
    for row, output in enumerate(search(greedy_search, seed, limits)):
        y = []
        while len(y) < limits[row] and (token := int(random_logits((seed + row, *y)).argmax())):
            y.append(token)
        assert output == y


@given(seeds, limits, alphas)
def test_a_beam_of_one_is_greedy(seed, limits, alpha):
    n_bests = search(beam_search, seed, limits, width=1, alpha=alpha)
    assert [best.tokens for (best,) in n_bests] == search(greedy_search, seed, limits)


@given(seeds, limits, alphas, st.integers(1, 4), st.booleans())
def test_a_wide_beam_is_exhaustive_search(seed, limits, alpha, n_best, narrowing):
    options = {"width": 200, "alpha": alpha, "n_best": n_best, "narrowing": narrowing}
    for row, outputs in enumerate(search(beam_search, seed, limits, **options)):
        expected = exhaustive(seed + row, limits[row], alpha)[:n_best]
        assert [output.tokens for output in outputs] == [tokens for tokens, _ in expected]
        assert [output.score for output in outputs] == pytest.approx(
            [x for _, x in expected], abs=1e-5
        )


@given(seeds, st.lists(st.integers(1, 9), min_size=2, max_size=6), st.integers(2, 6))
def test_a_beam_does_not_depend_on_its_batch(seed, limits, width):
    alone = [search(beam_search, seed + i, [n], width=width)[0] for i, n in enumerate(limits)]
    assert search(beam_search, seed, limits, width=width) == alone


def test_the_beam_waits_for_a_long_output_that_starts_behind():
    """Ending at once has probability 0.6; the other 0.4 then goes on with certainty."""

    def logits(prefix):
        table = {1: [0.6, 0.4], 2: [0.0, 1.0], 3: [0.0, 1.0], 4: [1.0, 0.0]}
        return torch.tensor(table[len(prefix)]).log()

    [[best]] = beam_search(Table(1, logits), torch.tensor([[9]]), [10], EOS, width=3)
    assert (best.tokens, best.score) == ([1, 1, 1], pytest.approx(math.log(0.4) / 4))


def decode(strategy, prompts, limit):
    model, generator = Table(len(prompts)), torch.Generator().manual_seed(0)
    return strategy.decode(model, torch.tensor(prompts), [limit] * len(prompts), EOS, generator)


@pytest.mark.parametrize(
    "rules",
    [
        {"temperature": 1.0},
        {"temperature": 0.5},
        {"top_k": 3},
        {"nucleus": 0.8},
        {"typical": 0.7},
        {"epsilon": 0.1},
        {"eta": 0.2},
        {"min_p": 0.2},
        {"temperature": 2.0, "top_k": 3, "nucleus": 0.9},
    ],
    ids=str,
)
def test_a_sampler_draws_whole_outputs_as_often_as_its_rules_say(rules):
    strategy, draws = Strategy(**rules), 1500

    def chance(y):
        steps = (strategy.apply(random_logits((7, *y[:t]))[None], None) for t in range(len(y)))
        return math.prod(float(u.softmax(-1)[0, token]) for u, token in zip(steps, y, strict=True))

    wholes = [(EOS,), *itertools.product(WORDS, (EOS, *WORDS))]
    expected = {tuple(t for t in y if t != EOS): chance(y) for y in wholes if chance(y)}
    seen = Counter(map(tuple, decode(strategy, [[7]] * draws, limit=2)))
    assert seen.keys() <= expected.keys()
    assert len(expected) > 1
    cells = defaultdict(lambda: np.zeros(2))
    for y, p in expected.items():  # the test is only valid if rare outputs share a cell
        cells[y if p * draws >= 5 else "rare"] += seen[y], draws * p / sum(expected.values())
    assert chisquare(*np.transpose(list(cells.values()))).pvalue > 0.001


@pytest.mark.parametrize(
    "rules",
    [{"temperature": 0}, {"temperature": 1e-45}, {"top_k": 1}, {"nucleus": 0}, {"min_p": 1}],
)
def test_the_most_cautious_samplers_are_greedy(rules):
    prompts = [[first] for first in range(4, 30)]
    assert decode(Strategy(**rules), prompts, 5) == decode(Strategy(), prompts, 5)


@pytest.mark.parametrize("rules", [{"nucleus": 1}, {"top_k": 99}, {"typical": 1}, {"epsilon": 0}])
def test_the_boldest_rules_are_pure_sampling(rules):
    prompts = [[first] for first in range(4, 30)]
    assert decode(Strategy(**rules), prompts, 5) == decode(Strategy(temperature=1), prompts, 5)


def test_a_readers_rule_samples_as_the_built_in_one_does():
    prompts = [[first] for first in range(4, 30)]
    mine = Strategy(rule=lambda logits, _: top_k(logits, 2))
    assert decode(mine, prompts, 5) == decode(Strategy(top_k=2), prompts, 5)
    assert decode(mine, prompts, 5) != decode(Strategy(), prompts, 5)


def test_a_readers_rule_sees_the_history_and_acts_before_the_temperature():
    def no_repeats(logits, history):
        return logits.scatter(1, history, -torch.inf)

    prompts, greedy = [[1], [2], [3]], {"banned": (EOS,), "temperature": 0}
    outputs = decode(Strategy(rule=no_repeats, **greedy), prompts, 2)
    assert outputs == decode(Strategy(block=1, **greedy), prompts, 2)


SEARCHES = [{}, {"beam": 3}, {"temperature": 0}, {"typical": 0.5}, {"nucleus": 0.9}]


@pytest.mark.parametrize("search", SEARCHES, ids=str)
def test_blocking_leaves_no_repeat(search):
    outputs = decode(Strategy(block=2, banned=(EOS,), **search), [[1], [2], [3]], 4)
    assert all(len(set(itertools.pairwise(y))) == 3 for y in outputs)


@pytest.mark.parametrize("search", SEARCHES, ids=str)
@pytest.mark.parametrize("bans", [{"banned": (0, 1, 2, 3)}, {"banned": (EOS,), "block": 1}])
def test_banning_every_token_is_refused(search, bans):
    with pytest.raises(UserError, match="ban every token"):
        decode(Strategy(**search, **bans), [[1], [2]], 4)


@pytest.mark.parametrize(
    ("settings", "limit", "message"),
    [
        ({"temperature": -1}, 3, "temperature must be 0 or more"),
        ({"temperature": math.nan}, 3, "temperature must be 0 or more"),
        ({"top_k": 0}, 3, "top_k must be"),
        ({"top_k": 2.5}, 3, "top_k must be"),
        ({"nucleus": 95}, 3, "nucleus must be from 0 to 1"),
        ({"beam": 0}, 3, "width=0"),
        ({"beam": 2, "top_k": 3}, 3, "not both"),
        ({"block": 0}, 3, "1 token or longer"),
        ({"banned": (4,)}, 3, "Cannot ban token 4"),
        ({"alpha": 0, "narrowing": True}, 3, "only on a beam"),
        ({"alpha": 0.6}, 3, "only on a beam"),
        ({"narrowing": True, "nucleus": 0.9}, 3, "only on a beam"),
        ({"beam": 2, "narrowing": "no"}, 3, "narrowing must be True or False"),
        ({"beam": 2.5}, 3, "beam must be a whole number"),
        ({"beam": None}, 3, "beam must be a whole number"),
        ({"block": "2"}, 3, "block must be a whole number"),
        ({"nucleus": "0.9"}, 3, "nucleus must be a number"),
        *(({"banned": b}, 3, "list of token ids") for b in ("man", b"a", ["man"], 0, [1.5])),
        ({"rule": "top_k"}, 3, r"function of \(logits, history\)"),
        ({"rule": lambda logits: logits}, 3, r"function of \(logits, history\)"),
        ({"rule": lambda logits, _: None}, 3, r"return logits of shape \(1, 4\)"),
        ({"rule": lambda logits, _: logits[0]}, 3, r"return logits of shape \(1, 4\)"),
        ({"rule": lambda logits, _: logits * math.nan}, 3, "none NaN"),
        ({"rule": lambda logits, _: logits - math.inf}, 3, "ban every token"),
        ({"rule": lambda logits, _: logits, "beam": 2}, 3, "not both"),
        ({}, 0, "limit of 1 token or more"),
    ],
)
def test_a_bad_setting_is_named(settings, limit, message):
    with pytest.raises(UserError, match=message):
        decode(Strategy(**settings), [[5]], limit)


def test_banned_ids_may_come_in_any_collection():
    for banned in ([1, 2], iter([1, 2]), torch.tensor([1, 2])):
        assert {Strategy(banned=banned)} == {Strategy(banned=(1, 2))}
