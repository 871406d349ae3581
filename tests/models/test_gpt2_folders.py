"""A GPT-2's folder in the forms that people publish, against the model that was saved."""

import json

import pytest
import safetensors.torch
import tokenizers
import torch
import transformers

from genpapers.errors import UserError
from genpapers.models import gpt2
from genpapers.text import pretrained

WORDS = ["[UNK]", "a", "b", "[SEP]", "<stop>", "ab"]
VOCABULARY = 8


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my [model]"


def save(folder, saving=None, **settings):
    sizes = {"vocab_size": VOCABULARY, "n_positions": 8, "n_embd": 8, "n_layer": 2, "n_head": 2}
    config = transformers.GPT2Config(bos_token_id=7, eos_token_id=7, **sizes, **settings)
    peer = transformers.GPT2LMHeadModel(config).eval()
    for parameter in peer.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    peer.save_pretrained(folder, **saving or {})
    save_tokenizer(folder, special=["[UNK]", "[SEP]", "<stop>"])
    return peer


def save_tokenizer(folder, special, words=WORDS):
    ids = {word: id_ for id_, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.add_special_tokens(special)
    tokenizer.save(str(folder / "tokenizer.json"))


def configure(folder, encoding="utf-8", **changes):
    settings = json.loads((folder / "config.json").read_bytes()) | changes
    (folder / "config.json").write_text(json.dumps(settings), encoding)


def rewrite_weights(folder, change):
    weights = change(safetensors.torch.load((folder / "model.safetensors").read_bytes()))
    safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})


@torch.inference_mode()
def assert_same_logits(folder, peer):
    ours, tokens = gpt2.load(pretrained.locate(str(folder))), torch.tensor([[1, 5, 2, 7, 0]])
    torch.testing.assert_close(ours.logits(ours(tokens)), peer(tokens).logits)


def test_shards_are_read_and_each_counts_in_the_checksum(folder):
    assert_same_logits(folder, save(folder, {"max_shard_size": "2KB"}))
    before, (_, shard, *_) = pretrained.checksum(str(folder)), sorted(folder.glob("*.safetensors"))
    shard.write_bytes(shard.read_bytes() + b" ")
    assert pretrained.checksum(str(folder)) != before
    shard.unlink()
    with pytest.raises(UserError, match=shard.name):
        gpt2.load(folder)


EMBEDDING = "transformer.wte.weight"
LAYOUTS = {
    "only the LM head": lambda w: {"lm_head.weight": w.pop(EMBEDDING), **w},
    "both ends of the tie": lambda w: w | {"lm_head.weight": w[EMBEDDING].clone()},
    "no prefix": lambda w: {name.removeprefix("transformer."): w[name] for name in w},
    "saved masks": lambda w: (
        w | {f"transformer.h.0.attn.{n}": torch.ones(1) for n in ("bias", "masked_bias")}
    ),
    "a task's head": lambda w: w | {"v_head.summary.weight": torch.ones(1, 8)},
    "float64": lambda w: {name: w[name].double() for name in w},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_layouts_of_the_weights_are_read(folder, layout):
    peer = save(folder)
    rewrite_weights(folder, LAYOUTS[layout])
    assert_same_logits(folder, peer)


@pytest.mark.parametrize(
    "settings",
    [
        *({"activation_function": name} for name in gpt2._SUPPORTED["activation_function"]),
        {"n_inner": 12},
        {"reorder_and_upcast_attn": True},
    ],
    ids=str,
)
def test_settings_that_we_compute_exactly_are_read(folder, settings):
    assert_same_logits(folder, save(folder, **settings))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_that_notepad_saved_is_read(folder, encoding):
    peer = save(folder)
    (folder / "generation_config.json").unlink()
    configure(folder, encoding)
    assert_same_logits(folder, peer)


def test_pickled_weights_are_read_but_no_code_in_them_is_run(folder):
    peer = save(folder)
    (folder / "model.safetensors").unlink()
    torch.save(peer.state_dict(), folder / "pytorch_model.bin")
    assert_same_logits(folder, peer)

    class Code:
        def __reduce__(self):
            return open, (str(folder / "ran"), "w")

    torch.save({EMBEDDING: Code()}, folder / "pytorch_model.bin")
    with pytest.raises(UserError, match="transformers cannot read"):
        gpt2.load(folder)
    assert not (folder / "ran").exists()


def test_no_code_beside_the_weights_is_run(folder):
    peer, code = save(folder), f"open({str(folder / 'ran')!r}, 'w')"
    (folder / "custom_generate").mkdir()
    for name in ("custom_generate/generate.py", "mine.py"):
        (folder / name).write_text(code, "utf-8")
    assert_same_logits(folder, peer)
    configure(folder, auto_map={"AutoModelForCausalLM": "mine.Model"})
    with pytest.raises(UserError, match="its auto_map is"):
        gpt2.load(folder)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "llama"}, "model_type is 'llama'"),
        ({"activation_function": "gelu"}, "activation_function is 'gelu'"),
        ({"layer_norm_epsilon": 1e-6}, "layer_norm_epsilon is 1e-06"),
        ({"scale_attn_by_inverse_layer_idx": True}, "scale_attn_by_inverse_layer_idx is True"),
        ({"quantization_config": {"bits": 4}}, "quantization_config is"),
        ({"n_layer": 3}, r"lack transformer\.h\.2\."),
        ({"n_layer": 1}, r"a layer too many, with transformer\.h\.1\."),
        ({"vocab_size": 9}, r"another shape for transformer\.wte"),
        ({"n_embd": "8"}, "n_embd"),
    ],
    ids=str,
)
def test_a_config_that_we_cannot_follow_is_refused_by_name(folder, change, message):
    save(folder)
    configure(folder, **change)
    with pytest.raises(UserError, match=message):
        gpt2.load(folder)


@pytest.mark.parametrize("claimed", [False, True])
def test_an_untied_head_is_refused_whatever_the_config_claims(folder, claimed):
    save(folder, tie_word_embeddings=False)
    configure(folder, tie_word_embeddings=claimed)
    with pytest.raises(UserError, match="tie_word_embeddings"):
        gpt2.load(folder)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("config.json", "config.json cannot be read"),
        ("tokenizer.json", "tokenizer.json cannot be read"),
        ("model.safetensors", "transformers cannot read"),
        ("adapter_config.json", "holds an adapter"),
    ],
)
def test_a_damaged_or_foreign_file_is_one_line(folder, file, message):
    save(folder)
    (folder / file).write_text("cut short", "utf-8")
    with pytest.raises(UserError, match=message) as refusal:
        gpt2.load(folder)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("configured", [VOCABULARY, 50256, -1, None, [], [50256, 9], 1])
def test_the_tokenizer_says_which_token_ends_a_text(folder, configured):
    save(folder)
    configure(folder, eos_token_id=configured)
    assert WORDS[gpt2.load(folder).end] == "[SEP]"
    for named in ("<stop>", {"content": "<stop>", "__type": "AddedToken"}):
        (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": named}), "utf-8")
        assert WORDS[gpt2.load(folder).end] == "<stop>"


def test_the_config_decides_where_the_tokenizer_names_no_end_token(folder):
    save(folder)
    configure(folder, eos_token_id=[50256, 4])
    assert gpt2.load(folder).end == 4
    save_tokenizer(folder, special=[], words=WORDS[:3])
    assert gpt2.load(folder).end == 4
    configure(folder, eos_token_id=VOCABULARY)
    with pytest.raises(UserError, match=r"No token of .* ends a text"):
        gpt2.load(folder)


def test_a_tokenizer_in_the_older_files_is_read(folder):
    save(folder)
    (folder / "tokenizer.json").unlink()
    with pytest.raises(UserError, match=r"has no tokenizer\.json"):
        pretrained.locate(str(folder))
    ids = {"a": 0, "b": 1, "<|endoftext|>": 2, "ab": 3}
    (folder / "vocab.json").write_text(json.dumps(ids), "utf-8")
    (folder / "merges.txt").write_text("#version: 0.2\na b\n", "utf-8")
    tokenizer = pretrained.Tokenizer(pretrained.locate(str(folder)))
    assert (tokenizer.encode(["aba"]), gpt2.load(folder).end) == ([[3, 0]], 2)
    with pytest.raises(UserError, match="a list of texts"):
        tokenizer.encode("aba")
