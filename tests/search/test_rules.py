import math

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from genpapers.errors import UserError
from genpapers.search import rules
from genpapers.search.sampling import draw
from genpapers.search.steps import NOTHING

SIX = torch.tensor([[0.5, 0.2, 0.15, 0.1, 0.04, 0.01]]).log()
PEERS = {
    rules.top_k: (transformers.TopKLogitsWarper, [1, 7, 40, 5000]),
    rules.nucleus: (transformers.TopPLogitsWarper, [0.01, 0.5, 0.95]),
    rules.typical: (transformers.TypicalLogitsWarper, [0.01, 0.3, 0.95]),
    rules.epsilon: (transformers.EpsilonLogitsWarper, [1e-4, 0.01, 0.9]),
    rules.eta: (transformers.EtaLogitsWarper, [1e-4, 0.01, 0.9]),
    rules.min_p: (transformers.MinPLogitsWarper, [0.001, 0.1, 1.0]),
}


@pytest.mark.parametrize(
    ("rule", "value", "kept"),
    [
        (rules.top_k, 2, "AB"),
        (rules.nucleus, 0.8, "ABC"),
        (rules.typical, 0.3, "BC"),
        (rules.epsilon, 0.12, "ABC"),
        (rules.eta, 0.12, "ABCD"),
        (rules.min_p, 0.1, "ABCD"),
    ],
)
def test_the_hand_worked_case(rule, value, kept):
    assert "".join(t for t, u in zip("ABCDEF", rule(SIX, value)[0], strict=True) if u > -99) == kept


def test_temperature_and_its_limits():
    def at(t):
        return rules.temperature(rules.top_k(SIX, 4) if t == math.inf else SIX, t).softmax(-1)[0]

    assert at(0.5) == pytest.approx([0.7711, 0.1234, 0.0694, 0.0308, 0.0049, 0.0003], abs=1e-4)
    assert at(0).tolist() == [1, 0, 0, 0, 0, 0]
    assert at(math.inf).tolist() == [0.25, 0.25, 0.25, 0.25, 0, 0]


@pytest.mark.parametrize("rule", PEERS, ids=lambda rule: rule.__name__)
@pytest.mark.parametrize("spread", [0.3, 2.0, 8.0])
def test_a_rule_keeps_the_same_tokens_as_transformers(rule, spread):
    logits = spread * torch.randn(20, 300) - 60
    logits[:, ::7] = -torch.inf  # as after another rule
    before, (peer, values) = logits.clone(), PEERS[rule]
    for value in values:
        assert torch.equal(rule(logits, value), peer(value)(None, logits.clone()))
    assert torch.equal(logits, before)


def test_the_nucleus_is_the_smallest_set_even_among_ties():
    assert rules.nucleus(torch.zeros(1, 10), 0.25).isfinite().tolist() == [[True] * 3 + [False] * 7]


@given(st.lists(st.integers(0, 2), min_size=1, max_size=12), st.integers(1, 4), st.integers(0, 3))
def test_blocking_agrees_with_transformers_and_ignores_padding(history, n, padding):
    expected = transformers.NoRepeatNGramLogitsProcessor(n)(torch.tensor([history]), SIX.clone())
    padded = torch.tensor([[NOTHING] * padding + history])
    assert torch.equal(rules.block_ngrams(SIX, padded, n), expected)


@pytest.mark.parametrize("uniform", [0.0, 1 - 2**-24])
def test_the_extreme_draws_never_take_a_token_that_is_out(uniform, monkeypatch):
    monkeypatch.setattr(torch, "rand", lambda *shape, generator: torch.full(shape, uniform))
    assert int(draw(torch.tensor([[0.0, 0.3, 0.0, 0.3, 0.0]]), torch.Generator())) in (1, 3)


def test_a_running_total_that_rounding_has_moved_draws_no_banned_token(monkeypatch):
    weights = torch.tensor([[0.0, 0.3, 0.0, 0.0, 0.7, 0.0]]).expand(2000, -1)
    totals = weights.cumsum(-1) + 0.02 * torch.randn(weights.shape)
    monkeypatch.setattr(torch.Tensor, "cumsum", lambda *_: totals)
    drawn = draw(weights, torch.Generator().manual_seed(0))
    assert set(drawn.tolist()) == {1, 4}
    assert (drawn == 1).float().mean() == pytest.approx(0.3, abs=0.04)


def test_text_is_no_list_of_tokens_to_ban():
    with pytest.raises(UserError, match="list of token ids"):
        rules.ban(SIX, "man")
