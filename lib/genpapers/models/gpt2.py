"""GPT-2 (Radford et al., 2019), built from our own block, and the loading of its weights."""

import functools
import re
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.backend import hub
from genpapers.errors import UserError
from genpapers.models.causal import CausalModel
from genpapers.models.packed import PackedLinear, fix
from genpapers.models.transformer import Block, Size
from genpapers.text import pretrained

# The published names of the weights, and ours.
_NAMES = {
    "wte": "words",
    "wpe": "position_embedding",
    "ln_f": "norm",
    "h": "blocks",
    "ln_1": "self_attention.norm",
    "attn.c_attn": "self_attention.function.query_key_value",
    "attn.c_proj": "self_attention.function.output",
    "ln_2": "feed_forward.norm",
    "mlp.c_fc": "feed_forward.function.up",
    "mlp.c_proj": "feed_forward.function.down",
}
# The values of config.json that this class computes exactly. The activations are all one formula.
_SUPPORTED: dict[str, list[object]] = {
    "model_type": ["gpt2"],
    "activation_function": [
        "gelu_new",
        "gelu_pytorch_tanh",
        "gelu_python_tanh",
        "gelu_fast",
        "gelu_accurate",
    ],
    "layer_norm_epsilon": [1e-5],
    "scale_attn_weights": [True],
    "scale_attn_by_inverse_layer_idx": [False],
    "add_cross_attention": [False],
    "quantization_config": [None],
    "auto_map": [None],  # it names code of the model's own, which is never run
}


class GPT2(CausalModel):
    """A causal Transformer with learnt position embeddings, biases and GELU, unlike our own."""

    HIDDEN = ()  # Muon's steps are too large for weights that are already good

    def __init__(self, vocabulary: int, size: Size, context: int, end: int) -> None:
        super().__init__()
        self.size, self.context, self.start, self.end = size, context, end, end
        self.words = nn.Embedding(vocabulary, size.width)
        self.position_embedding = nn.Embedding(context, size.width)
        gelu = functools.partial(F.gelu, approximate="tanh")
        self.blocks = nn.ModuleList(
            Block(size, cross_attends=False, bias=True, activation=gelu)
            for _ in range(size.decoder_layers)
        )
        self.norm = nn.LayerNorm(size.width)
        self.head: PackedLinear | None = None

    def embed(self, tokens: Tensor, position_ids: Tensor) -> tuple[Tensor, None]:
        return self.words(tokens) + self.position_embedding(position_ids), None

    def logits(self, states: Tensor) -> Tensor:
        return self.head(states) if self.head else F.linear(states, self.words.weight)

    def fix(self) -> "GPT2":
        """Lay the matrices out for fast decoding. The model cannot be trained or moved after."""
        self.head = PackedLinear(self.words.weight, None, keep_weights=False)
        return fix(self, keep_weights=False)


def load(folder: Path) -> GPT2:
    """Let transformers read a GPT-2's folder, and move the weights into our faster class."""
    import transformers  # not at the top: it takes seconds, and few runs need it

    settings = hub.read_settings(folder / "config.json")
    for name, values in _SUPPORTED.items():
        if settings.get(name, values[0]) not in values:
            raise UserError(
                f"{folder} holds no GPT-2 that genpapers can compute: its {name} is "
                f"{settings[name]!r}, not {' or '.join(map(repr, values))}."
            )
    published = hub.read_model(transformers.GPT2LMHeadModel, folder, settings)
    if not published.lm_head.weight.equal(published.transformer.wte.weight):
        raise UserError(f"{folder} has an LM head of its own; genpapers needs tie_word_embeddings.")
    config, width = published.config, published.config.n_embd
    size = Size(width, config.n_head, config.n_inner or 4 * width, 0, config.n_layer)
    end = pretrained.end_token(folder, config.vocab_size, config.eos_token_id)
    with torch.device("meta"):  # no random weights are needed
        model = GPT2(config.vocab_size, size, config.n_positions, end)
    model.load_state_dict(_rename(published.transformer.state_dict()), assign=True)
    return model.eval()


def _rename(published: dict[str, Tensor]) -> dict[str, Tensor]:
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, _NAMES))})\b")
    weights = {}
    for name, weight in published.items():
        ours = pattern.sub(lambda match: _NAMES[match[0]], name)
        is_matrix = ours.startswith("blocks") and weight.ndim == 2  # stored as (in, out)
        weights[ours] = weight.T.contiguous() if is_matrix else weight
    return weights
