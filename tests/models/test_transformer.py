from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from genpapers.backend.device import fused_attention_is_slow
from genpapers.errors import UserError
from genpapers.glat.methods import AT
from genpapers.models.packed import fix
from genpapers.models.transformer import (
    MAX_POSITIONS,
    CrossAttention,
    Positions,
    attend,
    padding_mask,
    rotate,
    same_dropout,
)
from genpapers.models.translator import CachedSteps
from genpapers.text.special import BOS, EOS
from helpers import TINY, batch, scrambled


def test_attention_matches_torchs_own():
    ours, theirs = CrossAttention(16, 4), nn.MultiheadAttention(16, 4, bias=False, batch_first=True)
    theirs.in_proj_weight.data = torch.cat([ours.query.weight, ours.key_value.weight])
    theirs.out_proj.weight = ours.output.weight
    states, source = torch.randn(2, 3, 16), torch.randn(2, 5, 16)
    real = torch.arange(5) < torch.tensor([[5], [2]])
    expected, _ = theirs(states, source, source, key_padding_mask=~real)
    assert_close(
        ours(states, ours.keys_values(source), padding_mask(real, torch.float32)), expected
    )


def test_rotated_scores_depend_on_distance_alone():
    _, rotation = Positions(8, 8)(torch.zeros(1, 6, 8))
    queries, keys = (rotate(torch.randn(8).expand(6, 8), rotation) for _ in range(2))
    scores = queries @ keys.T
    assert_close(scores[1:, 1:], scores[:-1, :-1])
    assert not torch.isclose(scores[0, 0], scores[0, 1])


def test_too_many_positions_are_refused():
    with pytest.raises(UserError, match="limit"):
        Positions(8, 8)(torch.zeros(1, 2, 8), start=MAX_POSITIONS - 1)


@pytest.mark.parametrize("prepare", [lambda model: model, fix])
@pytest.mark.parametrize(
    "orders",
    [
        [[0, 1, 2], [2, 0, 0, 1], [0, 2, 1, 3], [3, 1], [1, 0], [1]],
        [[0, 0, 1, 1, 2, 2], [1, 0, 3, 3, 4, 5], [0, 0, 1, 1, 4, 5], [4, 5, 4], [2, 2], [0]],
    ],
)
def test_cached_steps_equal_an_uncached_pass_through_any_reordering(prepare, orders):
    """The uncached pass reads the whole target, so this also checks its causal mask."""
    model, source, target = scrambled(AT), batch(5, 2, 7), batch(6, 6, 6)
    expected = model.embedding.logits(
        model.teacher_force(model.memory(source), target)[0].flatten(0, 1)
    )
    expected = expected.view(3, 7, -1)
    steps, rows = CachedSteps(prepare(model), source), torch.arange(3)
    assert_close(steps.step(torch.full((3,), BOS)), expected[:, 0])
    for t, order in enumerate(orders):
        steps.reorder(torch.tensor(order))
        rows = rows[order]
        assert_close(steps.step(target[rows, t]), expected[rows, t + 1], atol=1e-4, rtol=1e-4)


def test_each_target_is_followed_by_its_own_eos():
    model, target = scrambled(AT), torch.tensor([[8, 9], [8, 0]])
    _, following = model.teacher_force(model.memory(batch(2, 2)), target)
    assert following.tolist() == [[8, 9, EOS], [8, EOS, 0]]


def test_dropout_repeats_only_when_asked():
    model, source = scrambled(AT, replace(TINY, dropout=0.5)).train(), batch(6, 4)

    def encode():
        return model.run_encoder(source, BOS)[0]

    with same_dropout(model):
        first, second = encode(), encode()
    assert_close(first, second)
    assert not torch.allclose(first, encode())


@pytest.mark.parametrize("masked", [True, False])
def test_plain_attention_equals_torchs_kernel(masked):
    queries, keys, values = torch.randn(9, 2, 3, 32), *torch.randn(2, 9, 2, 20, 32)
    assert fused_attention_is_slow(queries, keys)
    mask = padding_mask(torch.rand(9, 20) < 0.8, torch.float32) if masked else None
    expected = torch.nn.functional.scaled_dot_product_attention(queries, keys, values, mask)
    assert_close(attend(queries, keys, values, mask), expected.transpose(1, 2).flatten(2))


def test_an_encoder_gives_the_same_states_at_chosen_places():
    model, source = scrambled(AT, replace(TINY, encoder_layers=2)), batch(5, 2, 7)
    inputs, mask = model.embedding(source), padding_mask(source != 0, torch.float32)
    places = torch.tensor([[4, 0], [1, 1], [2, 6]])
    whole = model.encoder(inputs, mask)
    expected = torch.stack([own[wanted] for own, wanted in zip(whole, places, strict=True)])
    assert_close(model.encoder(inputs, mask, places), expected)
