import itertools
import math
from collections import Counter

import pytest
import torch
from scipy.stats import chisquare

from genpapers.decoding.speculative import Bigrams, speculate, verify
from genpapers.models.causal import LanguageModel
from genpapers.models.continuation import Continuation
from helpers import TINY, VOCABULARY


class Table:
    """Unrelated logits over three tokens for every prefix, so a wrong rewind shows."""

    def __init__(self, seed):
        self.tokens, self.logits = [], TABLES[seed]

    def read(self, tokens):
        start, self.tokens = len(self.tokens), self.tokens + tokens[0].tolist()
        ends = range(start + 1, len(self.tokens) + 1)
        return torch.stack([self.logits[tuple(self.tokens[:end])] for end in ends])[None]

    def rewind(self, length):
        del self.tokens[length:]


def table(seed):
    generator = torch.Generator().manual_seed(seed)
    prefixes = (y for n in range(1, 5) for y in itertools.product(range(3), repeat=n))
    return {prefix: 0.7 * torch.randn(3, generator=generator) for prefix in prefixes}


TABLES = [table(0), table(1)]


def fit(target, draft, guesses, draws=2500):
    """Return the p-value of speculative outputs under the first table's distribution."""
    generator, outputs = (
        torch.Generator().manual_seed(0),
        list(itertools.product(range(3), repeat=3)),
    )
    runs = (
        speculate(target(), draft(), torch.tensor([[0]]), 3, guesses, generator)
        for _ in range(draws)
    )
    seen = Counter(tuple(run.tokens) for run in runs)
    chances = [
        math.prod(float(TABLES[0][0, *y[:t]].double().softmax(0)[y[t]]) for t in range(3))
        for y in outputs
    ]
    return chisquare([seen[y] for y in outputs], [draws * p for p in chances]).pvalue


@pytest.mark.parametrize("guesses", [0, 1, 4])
def test_the_outputs_have_the_targets_distribution(guesses):
    assert fit(lambda: Table(0), lambda: Table(1), guesses) > 0.001


def test_so_they_do_with_a_draft_that_lacks_a_token():
    assert fit(lambda: Table(0), lambda: Bigrams([0, 0, 1, 0, 1], 3), 2) > 0.001


def test_the_check_tells_the_draft_from_the_target():
    assert fit(lambda: Table(1), lambda: Table(1), 1, draws=300) < 1e-9


def test_the_acceptance_rate_is_the_overlap():
    p, q = torch.tensor([[0.6, 0.3, 0.1]] * 2), torch.tensor([[0.2, 0.2, 0.6]])
    drafts = q[0].multinomial(3000, replacement=True).tolist()
    generator = torch.Generator().manual_seed(0)
    accepted = sum(len(verify(p, q, [token], generator)) - 1 for token in drafts)
    assert accepted / 3000 == pytest.approx(0.2 + 0.2 + 0.1, abs=0.03)


@torch.inference_mode()
def test_a_model_that_drafts_for_itself_is_always_right_and_can_be_rewound():
    model, prompt = LanguageModel(VOCABULARY, TINY).eval(), torch.tensor([[8, 9, 10]])
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    target, draft = (Continuation(model, prompt, 12) for _ in range(2))
    result = speculate(target, draft, prompt, 12, 3, torch.Generator().manual_seed(0))
    assert (len(result.tokens), result.passes, result.accepted, result.judged) == (12, 3, 9, 9)
    target.rewind(3)
    expected = model.logits(model(torch.tensor([[8, 9, 10, 11, 12]]))[0, 3:])
    torch.testing.assert_close(target.read(torch.tensor([[11, 12]]))[0], expected)
