"""GPT-2 (Radford et al., 2019), built from our own block, and the loading of its weights."""

import functools
import json
import re
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.errors import UserError
from genpapers.models.causal import CausalModel
from genpapers.models.packed import PackedLinear, fix
from genpapers.models.transformer import Block, Size

# The published names of the weights, and ours.
_NAMES = {
    "wte": "words",
    "wpe": "places",
    "ln_f": "norm",
    "h": "blocks",
    "ln_1": "look_around.norm",
    "attn.c_attn": "look_around.function.query_key_value",
    "attn.c_proj": "look_around.function.output",
    "ln_2": "feed_forward.norm",
    "mlp.c_fc": "feed_forward.function.widen",
    "mlp.c_proj": "feed_forward.function.narrow",
}
# Settings that a config.json may change, and that this class cannot follow.
_ASSUMED = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "layer_norm_epsilon": 1e-5,
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}


class GPT2(CausalModel):
    """It differs from our language model in its learnt positions, its biases and its GELU."""

    HIDDEN = ()  # Muon's steps are too large for weights that are already good

    def __init__(self, vocabulary: int, size: Size, context: int, end: int) -> None:
        super().__init__()
        self.size, self.context, self.start, self.end = size, context, end, end
        self.words = nn.Embedding(vocabulary, size.width)
        self.places = nn.Embedding(context, size.width)
        gelu = functools.partial(F.gelu, approximate="tanh")
        self.blocks = nn.ModuleList(
            Block(size, sees_source=False, bias=True, activation=gelu)
            for _ in range(size.decoder_layers)
        )
        self.norm = nn.LayerNorm(size.width)
        self.head: PackedLinear | None = None

    def embed(self, tokens: Tensor, places: Tensor) -> tuple[Tensor, None]:
        return self.words(tokens) + self.places(places), None

    def logits(self, states: Tensor) -> Tensor:
        return self.head(states) if self.head else F.linear(states, self.words.weight)

    def fix(self) -> "GPT2":
        """Lay the matrices out for fast decoding. The model cannot be trained or moved after."""
        self.head = PackedLinear(self.words.weight, None, keep_weights=False)
        return fix(self, keep_weights=False)


def load(folder: Path) -> GPT2:
    """Read a folder with the `config.json` and `model.safetensors` that transformers writes."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
        weights = _rename(safetensors.torch.load_file(folder / "model.safetensors"))
        for name, assumed in _ASSUMED.items():
            if config.get(name, assumed) != assumed:
                raise ValueError(f"its {name} is {config[name]!r}, not {assumed!r}")
        with torch.device("meta"):  # no random weights are needed
            model = _build(config)
        model.load_state_dict(weights, assign=True)
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(
            f"{folder} holds no GPT-2 that can be read. Check config.json against "
            f"model.safetensors: {cause}"
        ) from error
    return model.eval()


def _build(config: dict[str, Any]) -> GPT2:
    width = config["n_embd"]
    size = Size(width, config["n_head"], config.get("n_inner") or 4 * width, 0, config["n_layer"])
    return GPT2(config["vocab_size"], size, config["n_positions"], config["eos_token_id"])


def _rename(published: dict[str, Tensor]) -> dict[str, Tensor]:
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, _NAMES))})\b")
    weights = {}
    for name, weight in published.items():
        if not name.endswith((".attn.bias", ".attn.masked_bias", "lm_head.weight")):  # masks, a tie
            ours = pattern.sub(lambda found: _NAMES[found[0]], name.removeprefix("transformer."))
            is_matrix = ours.startswith("blocks") and weight.ndim == 2  # stored as (in, out)
            weights[ours] = (weight.T.contiguous() if is_matrix else weight).float()
    return weights
