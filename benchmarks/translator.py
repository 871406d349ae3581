"""Decoding with a small translator, against transformers and CTranslate2.

All three hold the same weights, and must write the same tokens. Neither peer has a translator with
both sinusoids and rotary positions, so ours turns by an angle of zero: it is then Pegasus without
biases, and still does all of its own arithmetic.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import ctranslate2
import torch
from ctranslate2.converters.transformers import PegasusLoader
from transformers import PegasusConfig, PegasusForConditionalGeneration

from benchmarks.measure import Row, check_agreement, contest
from genpapers.models import translator as translation
from genpapers.models.packed import fix
from genpapers.models.transformer import MAX_POSITIONS, Size
from genpapers.models.translator import Translator
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Sentences, pad
from genpapers.text.special import BOS, EOS, FIRST_WORD, PAD

VOCABULARY, TOKENS = 4000, 16
SIZE = Size(width=128, heads=4, feed_forward=256, encoder_layers=3, decoder_layers=3)

# Pegasus's names for the parts of a block, and ours. A fused matrix of ours is split among several.
PARTS = {
    "self_attention.norm": ["self_attn_layer_norm"],
    "self_attention.function.query_key_value": [f"self_attn.{x}_proj" for x in "qkv"],
    "self_attention.function.output": ["self_attn.out_proj"],
    "cross_attention.norm": ["encoder_attn_layer_norm"],
    "cross_attention.function.query": ["encoder_attn.q_proj"],
    "cross_attention.function.key_value": [f"encoder_attn.{x}_proj" for x in "kv"],
    "cross_attention.function.output": ["encoder_attn.out_proj"],
    "feed_forward.norm": ["final_layer_norm"],
    "feed_forward.function.up": ["fc1"],
    "feed_forward.function.down": ["fc2"],
}


def rows(scratch: Path) -> Iterator[Row]:
    _convert(_as_pegasus(_random_translator()), scratch)
    makers = {"ours": _ours, "transformers": _transformers}
    with contest(makers | {"CTranslate2": partial(_ctranslate2, scratch)}) as race:
        for name, beam in (("greedy", 1), ("beam 5", 5)):
            for batch in (1, 128):
                results = race(
                    torch.randint(FIRST_WORD, VOCABULARY, (batch, TOKENS)).tolist(), beam
                )
                check_agreement(results)
                ms = {name: 1000 * seconds / batch for name, (seconds, _) in results.items()}
                work = f"small translator, {name}, batch of {batch}"
                yield Row(work, "transformers", ms["ours"], ms["transformers"], "ms/sentence", 2)
                yield Row(work, "CTranslate2", ms["ours"], ms["CTranslate2"], "ms/sentence")


def _ours() -> Callable:
    model = fix(_random_translator())

    def translate(sources: Sentences, beam: int) -> Sentences:
        return translation.translate(
            model, pad(sources), [TOKENS] * len(sources), Strategy(beam=beam)
        )

    return translate


def _transformers() -> Callable:
    pegasus = _as_pegasus(_random_translator())

    @torch.inference_mode()
    def translate(sources: Sentences, beam: int) -> Sentences:
        ids = torch.tensor([[BOS, *source] for source in sources])
        return pegasus.generate(ids, num_beams=beam, max_new_tokens=TOKENS)[:, 1:].tolist()

    return translate


def _ctranslate2(folder: Path) -> Callable:
    model = ctranslate2.Translator(str(folder), intra_threads=torch.get_num_threads())

    def translate(sources: Sentences, beam: int) -> Sentences:
        words = [list(map(str, (BOS, *source))) for source in sources]
        found = model.translate_batch(words, beam_size=beam, max_decoding_length=TOKENS)
        return [list(map(int, result.hypotheses[0])) for result in found]

    return translate


@torch.no_grad()
def _random_translator() -> Translator:
    """Return a model that never ends a sentence, so that every system writes `TOKENS` tokens."""
    torch.manual_seed(0)
    model = Translator(VOCABULARY, SIZE, emits=()).eval()
    for name, weight in model.named_parameters():
        if name.endswith(("output.weight", "down.weight")):  # they start at zero
            weight.normal_(std=0.5)
    for stack in (model.encoder, model.decoder):
        stack.positions.cos.fill_(1)
        stack.positions.sin.zero_()
    return model


@torch.no_grad()
def _as_pegasus(model: Translator) -> PegasusForConditionalGeneration:
    each = {"layers": 3, "attention_heads": SIZE.heads, "ffn_dim": SIZE.feed_forward}
    config = PegasusConfig(
        vocab_size=VOCABULARY,
        d_model=SIZE.width,
        max_position_embeddings=MAX_POSITIONS,
        activation_function="relu",
        scale_embedding=True,
        normalize_before=True,  # only CTranslate2 reads these two
        normalize_embedding=False,
        decoder_start_token_id=BOS,
        pad_token_id=PAD,
        eos_token_id=EOS,
        forced_eos_token_id=None,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in each.items()},
    )
    pegasus = PegasusForConditionalGeneration(config).eval()
    pegasus.model.shared.weight.copy_(model.embedding.weight)
    pegasus.final_logits_bias[0, :FIRST_WORD] = -1e9
    for side in ("encoder", "decoder"):  # their biases start at zero, as do our norms'
        ours, theirs = getattr(model, side), getattr(pegasus.model, side)
        for block, layer in zip(ours.blocks, theirs.layers, strict=True):
            for name, part in block.named_modules():
                for index, other in enumerate(PARTS.get(name, [])):
                    weight = part.weight.chunk(len(PARTS[name]))[index]
                    layer.get_submodule(other).weight.copy_(weight)
    return pegasus


def _convert(pegasus: PegasusForConditionalGeneration, folder: Path) -> None:
    """Write the model in CTranslate2's format. A token's name is its number."""
    loader, names = PegasusLoader(), list(map(str, range(VOCABULARY)))
    spec = loader.get_model_spec(pegasus)
    loader.set_vocabulary(spec, names)
    tokens = SimpleNamespace(pad_token=str(BOS), eos_token=str(EOS), unk_token="1")
    loader.set_config(spec.config, pegasus, tokens)
    spec.config.decoder_start_token = str(BOS)
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
