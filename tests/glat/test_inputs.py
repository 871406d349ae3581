import math

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from genpapers.glat import inputs
from genpapers.glat.model import make_slots


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30)), min_size=1, max_size=5))
def test_uniform_copy_follows_its_formula_and_never_lands_on_padding(pairs):
    sources, targets = (make_slots(torch.tensor(lengths)) for lengths in zip(*pairs, strict=True))
    for (n, t), row in zip(pairs, inputs.uniform_positions(sources, targets).tolist(), strict=True):
        assert row[:t] == [round(slot * (n - 1) / (t - 1)) if t > 1 else 0 for slot in range(t)]
        assert max(row) < n


def encoded(tokens, states=None):
    return inputs.Encoded(tokens, states, length_state=None, memory=None)


def test_soft_copy_by_hand():
    vectors, real = torch.tensor([[[1.0], [0.0], [99.0]]]), torch.tensor([[True, True, False]])
    near = 1 / (1 + math.exp(-1 / inputs.SOFT_COPY_TEMPERATURE))
    found = inputs.soft_copy(None, encoded(real.long(), vectors), torch.ones(1, 2).bool())
    assert_close(found, torch.tensor([[[near], [1 - near]]]))


def test_position_attention_follows_a_plain_loop():
    attention, e = inputs.PositionAttention(4), torch.randn(3, 4)
    torch.nn.init.normal_(attention.weight)
    w, p = attention.weight / 2, attention.positions.sinusoids
    found = attention(
        lambda _: e[None], encoded(torch.tensor([[8, 9, 0]])), torch.ones(1, 5).bool()
    )
    for t in range(5):
        weights = torch.stack([(w @ p[t]) @ (e[i] + p[i]) for i in range(2)]).softmax(0)
        assert_close(found[0, t], weights @ e[:2])
