import json

import pytest
import safetensors.torch
import torch
from torch.testing import assert_close

from genpapers.errors import UserError
from genpapers.glat.methods import AT, GLAT
from genpapers.training import load, save
from helpers import TINY, VOCABULARY, batch, scrambled


def test_a_saved_model_comes_back_with_its_vocabulary_and_can_learn(tmp_path):
    model = scrambled(GLAT)
    save(tmp_path / "model", model, b"some vocabulary", {"note": 1})
    saved = load(str(tmp_path / "model"))
    assert (saved.vocabulary, saved.settings) == (b"some vocabulary", {"note": 1})
    loaded = saved.into(GLAT.build(VOCABULARY, TINY))
    assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)
    loaded.loss(batch(4), batch(5))["loss"].backward()
    assert loaded.embedding.weight.grad.any()


def test_frozen_weights_are_saved_unless_that_is_declined(tmp_path):
    model = scrambled(AT)
    model.embedding.requires_grad_(False)
    save(tmp_path / "whole", model)
    save(tmp_path / "tuned", model, frozen_too=False)
    left_out = load(tmp_path / "whole").weights.keys() - load(tmp_path / "tuned").weights.keys()
    assert left_out == {"embedding.weight"}


def test_weights_of_another_model_are_refused_by_name(tmp_path):
    save(tmp_path / "model", scrambled(AT))
    with pytest.raises(UserError, match=r"do not fit.*length_head"):
        load(tmp_path / "model").into(GLAT.build(VOCABULARY, TINY))


def test_the_weights_of_format_1_get_todays_names(tmp_path):
    names = {
        "lexicon.weight": "embedding.weight",
        "decoder.blocks.0.look_around.norm.bias": "decoder.blocks.0.self_attention.norm.bias",
        "decoder.blocks.1.look_at_source.function.key_value.weight": (
            "decoder.blocks.1.cross_attention.function.key_value.weight"
        ),
        "encoder.blocks.0.feed_forward.function.widen.weight": (
            "encoder.blocks.0.feed_forward.function.up.weight"
        ),
        "encoder.blocks.0.feed_forward.function.narrow.weight": (
            "encoder.blocks.0.feed_forward.function.down.weight"
        ),
    }
    model = scrambled(AT)
    weights = model.state_dict()
    weights |= {old: weights.pop(new) for old, new in names.items()}
    header = {"genpapers": json.dumps({"format": 1, "settings": {}})}
    safetensors.torch.save_file(weights, tmp_path / "model", header)
    loaded = load(tmp_path / "model").into(AT.build(VOCABULARY, TINY))
    assert all(map(torch.equal, loaded.parameters(), model.parameters()))
