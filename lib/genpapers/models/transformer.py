"""The Transformer, from the inside out: positions, attention, a block, and stacks of blocks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.backend.device import fused_attention_is_slow
from genpapers.errors import UserError

MAX_POSITIONS = 1024

Rotation = tuple[Tensor, Tensor]  # cosines and signed sines, each (..., time, head width)


class Positions(nn.Module):
    r"""Position encodings, with no weights: sinusoids to add, and rotations for self-attention.

    .. math:: p_t = (\sin t \omega_k, \cos t \omega_k) \qquad \omega_k = 10000^{-2k / d}
    """

    sinusoids: Tensor
    cos: Tensor
    sin: Tensor

    def __init__(self, width: int, head_width: int) -> None:
        super().__init__()
        full, rotary = _angles(width), _angles(head_width)
        self.register_buffer("sinusoids", torch.cat([full.sin(), full.cos()], 1), persistent=False)
        self.register_buffer("cos", torch.cat([rotary.cos(), rotary.cos()], 1), persistent=False)
        self.register_buffer("sin", torch.cat([-rotary.sin(), rotary.sin()], 1), persistent=False)

    def forward(self, inputs: Tensor, start: int = 0) -> tuple[Tensor, Rotation]:
        """Add positions `start`, `start` + 1, ... to (batch, time, width); give their rotation."""
        span = slice(start, start + inputs.size(1))
        if span.stop > MAX_POSITIONS:
            raise UserError(f"A sequence has {span.stop} tokens; the limit is {MAX_POSITIONS}.")
        rotation = self.cos[span].to(inputs.dtype), self.sin[span].to(inputs.dtype)
        return inputs + self.sinusoids[span].to(inputs.dtype), rotation

    def at(self, inputs: Tensor, position_ids: Tensor) -> tuple[Tensor, Rotation]:
        """Add the positions `position_ids`, (batch, time), to the inputs; give their rotation."""
        cos, sin = (table[position_ids[:, None]].to(inputs.dtype) for table in (self.cos, self.sin))
        return inputs + self.sinusoids[position_ids].to(inputs.dtype), (cos, sin)


def rotate(heads: Tensor, rotation: Rotation) -> Tensor:
    r"""Rotary positions: turn each pair of features of (..., time, head width) by an angle.

    The product of a turned query and a turned key depends on their distance alone (Su et al.,
    2021). Feature k is paired with feature k + half the head width.
    """
    cos, sin = rotation
    return torch.addcmul(heads * cos, heads.roll(heads.size(-1) // 2, dims=-1), sin)


def _angles(width: int) -> Tensor:
    frequencies = 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.arange(MAX_POSITIONS)[:, None] * frequencies  # (positions, width / 2)


@dataclass
class KVCache:
    """The keys and values that one layer attends to, each (batch, heads, time, head width)."""

    keys: Tensor
    values: Tensor

    def select(self, rows: Tensor) -> "KVCache":
        """Return these rows of the batch, in this order."""
        return KVCache(self.keys.index_select(0, rows), self.values.index_select(0, rows))

    def append(self, keys: Tensor, values: Tensor) -> None:
        """Add the keys and values of further positions."""
        self.keys = torch.cat([self.keys, keys], dim=2)
        self.values = torch.cat([self.values, values], dim=2)


def padding_mask(is_token: Tensor, dtype: torch.dtype) -> Tensor:
    """Return an additive attention mask, (batch, 1, 1, time): -inf where `is_token` is false."""
    return torch.where(is_token, 0.0, -torch.inf).to(dtype)[:, None, None, :]


def causal_mask(inputs: Tensor) -> Tensor:
    """Return an additive attention mask, (time, time), that hides the inputs' later positions."""
    return inputs.new_full((inputs.size(1), inputs.size(1)), -torch.inf).triu(1)


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    r"""Return :math:`\mathrm{softmax}(Q K^T / \sqrt{d} + \text{mask}) V` with its heads joined.

    Takes (batch, heads, time, head width) and returns (batch, time, width).
    """
    if fused_attention_is_slow(queries, keys):
        scores, scale = queries @ keys.mT, queries.size(3) ** -0.5  # (batch, heads, time, keys)
        scores = scores * scale if mask is None else mask.add(scores, alpha=scale)
        mixed = scores.softmax(-1) @ values
    else:
        mixed = F.scaled_dot_product_attention(queries, keys, values, mask)
    return mixed.transpose(1, 2).flatten(2)


def split_heads(features: Tensor, heads: int) -> Tensor:
    """Turn (batch, time, heads × head width) into (batch, heads, time, head width)."""
    return features.view(features.size(0), features.size(1), heads, -1).transpose(1, 2)


def take(states: Tensor, indices: Tensor) -> Tensor:
    """Pick positions from each row of (batch, time, ...), by its row of (batch, picked)."""
    return states[torch.arange(len(states), device=states.device)[:, None], indices]


class SelfAttention(nn.Module):
    """Multi-head self-attention: a sequence attends to itself, and to its KV cache if any."""

    def __init__(self, width: int, heads: int, bias: bool) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = nn.Linear(width, 3 * width, bias)
        self.output = nn.Linear(width, width, bias)

    def forward(
        self,
        states: Tensor,
        rotation: Rotation | None,
        mask: Tensor | None,
        past: KVCache | None,
        outputs_at: Tensor | None = None,
    ) -> Tensor:
        """Attend over (batch, time, width), and over `past`, to which these positions are added.

        With `outputs_at`, (batch, picked), outputs are computed for those positions alone.
        """
        # One projection gives (batch, 3 × heads, time, head width): queries, keys, then values.
        projected = split_heads(self.query_key_value(states), 3 * self.heads)
        queries_keys, values = projected.split_with_sizes([2 * self.heads, self.heads], dim=1)
        if rotation is not None:
            queries_keys = rotate(queries_keys, rotation)
        queries, keys = queries_keys.chunk(2, dim=1)
        if outputs_at is not None:
            queries = take(queries.transpose(1, 2), outputs_at).transpose(1, 2)
        if past is not None:
            past.append(keys, values)
            keys, values = past.keys, past.values
        return self.output(attend(queries, keys, values, mask))


class CrossAttention(nn.Module):
    """Cross-attention from the decoder to the source, whose keys and values are computed once."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width, bias=False)
        self.key_value = nn.Linear(width, 2 * width, bias=False)
        self.output = nn.Linear(width, width, bias=False)

    def keys_values(self, encoded: Tensor) -> KVCache:
        """Project the encoder's output, (batch, source time, width), into keys and values."""
        both = split_heads(self.key_value(encoded), 2 * self.heads)
        return KVCache(*(half.contiguous() for half in both.chunk(2, dim=1)))

    def forward(self, states: Tensor, source: KVCache, mask: Tensor) -> Tensor:
        """Attend from (batch, time, width) to the source. A beam's rows may share one source."""
        # The rows that share a source become one longer row of queries.
        queries = self.query(states).view(mask.size(0), -1, states.size(2))
        mixed = attend(split_heads(queries, self.heads), source.keys, source.values, mask)
        return self.output(mixed.view(states.shape))


@dataclass(frozen=True)
class Size:
    """The dimensions of a Transformer. Papers call `width` d_model, and `feed_forward` d_ff."""

    width: int
    heads: int
    feed_forward: int
    encoder_layers: int
    decoder_layers: int
    dropout: float = 0.0


@dataclass(frozen=True)
class Memory:
    """The encoder's keys and values for each layer of the decoder, and their padding mask."""

    layers: list[KVCache]
    mask: Tensor  # (batch, 1, 1, source time)

    def select(self, rows: Tensor) -> "Memory":
        """Return these rows of the batch, in this order."""
        return Memory([layer.select(rows) for layer in self.layers], self.mask[rows])


class Dropout(nn.Module):
    """Dropout, which inside `same_dropout` keeps its first mask and uses it again."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.holding = False
        self.kept: Tensor | None = None

    def forward(self, states: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return states
        if self.kept is not None:
            return states * self.kept / (1 - self.rate)
        dropped, kept = torch.native_dropout(states, self.rate, True)
        if self.holding:
            self.kept = kept
        return dropped


@contextmanager
def same_dropout(model: nn.Module) -> Iterator[None]:
    """Make every pass through `model` in this block drop what the first pass dropped."""
    layers = [module for module in model.modules() if isinstance(module, Dropout)]
    for layer in layers:
        layer.holding = True
    try:
        yield
    finally:
        for layer in layers:
            layer.holding, layer.kept = False, None


class Residual(nn.Module):
    r"""A pre-norm sublayer: :math:`x + \mathrm{dropout}(f(\mathrm{norm}(x)))`."""

    def __init__(self, size: Size, function: nn.Module) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size.width)
        self.function = function
        self.dropout = Dropout(size.dropout)

    def forward(self, states: Tensor, *context: object, outputs_at: Tensor | None = None) -> Tensor:
        """Apply the sublayer to (batch, time, width). `context` holds its further arguments.

        With `outputs_at`, (batch, picked), outputs are computed for those positions alone.
        """
        normed = self.norm(states)
        if outputs_at is not None:
            states, context = take(states, outputs_at), (*context, outputs_at)
        return states + self.dropout(self.function(normed, *context))


class FeedForward(nn.Module):
    r"""The feed-forward layer :math:`W_{down} f(W_{up} x)`, at each position alone."""

    def __init__(self, size: Size, bias: bool, activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.up = nn.Linear(size.width, size.feed_forward, bias)
        self.activation = activation
        self.down = nn.Linear(size.feed_forward, size.width, bias)

    def forward(self, states: Tensor) -> Tensor:
        return self.down(self.activation(self.up(states)))


class Block(nn.Module):
    """A Transformer layer: self-attention, cross-attention if it has a source, feed-forward."""

    def __init__(
        self,
        size: Size,
        *,
        cross_attends: bool,
        bias: bool = False,
        activation: Callable[[Tensor], Tensor] = Tensor.relu_,
    ) -> None:
        super().__init__()
        self.self_attention = Residual(size, SelfAttention(size.width, size.heads, bias))
        if cross_attends:
            self.cross_attention = Residual(size, CrossAttention(size.width, size.heads))
        self.feed_forward = Residual(size, FeedForward(size, bias, activation))
        for name, weight in self.named_parameters():
            if name.endswith(("output.weight", "down.weight")):
                nn.init.zeros_(weight)  # a new block changes nothing, which speeds a short run

    def forward(
        self,
        states: Tensor,
        rotation: Rotation | None,
        mask: Tensor | None,
        past: KVCache | None = None,
        source: tuple[KVCache, Tensor] | None = None,
        outputs_at: Tensor | None = None,
    ) -> Tensor:
        """Transform hidden states, (batch, time, width).

        Args:
            rotation: the rotary position encoding, if the model has one.
            mask: is added to the self-attention's scores.
            past: this layer's KV cache, which gains these positions.
            source: the encoder's keys and values, and their padding mask.
            outputs_at: (batch, picked), the only positions to return. By default, all.
        """
        states = self.self_attention(states, rotation, mask, past, outputs_at=outputs_at)
        if source is not None:
            states = self.cross_attention(states, *source)
        return self.feed_forward(states)


class Stack(nn.Module):
    """Positions, blocks and a final norm. Inputs and outputs are (batch, time, width)."""

    def __init__(self, size: Size, layers: int, *, cross_attends: bool) -> None:
        super().__init__()
        self.positions = Positions(size.width, size.width // size.heads)
        self.dropout = Dropout(size.dropout)
        self.blocks = nn.ModuleList(Block(size, cross_attends=cross_attends) for _ in range(layers))
        self.norm = nn.LayerNorm(size.width)


class Encoder(Stack):
    """The Transformer encoder: blocks of self-attention and feed-forward layers."""

    def __init__(self, size: Size) -> None:
        super().__init__(size, size.encoder_layers, cross_attends=False)

    def forward(self, inputs: Tensor, mask: Tensor, outputs_at: Tensor | None = None) -> Tensor:
        """Encode the inputs. With `outputs_at`, (batch, picked), return those positions alone."""
        states, rotation = self.positions(inputs)
        states = self.dropout(states)
        last = self.blocks[-1]
        for block in self.blocks:
            states = block(states, rotation, mask, outputs_at=outputs_at if block is last else None)
        return self.norm(states)


class Decoder(Stack):
    """The Transformer decoder, with cross-attention. Only its `mask` can make it causal."""

    def __init__(self, size: Size) -> None:
        super().__init__(size, size.decoder_layers, cross_attends=True)
        self._attentions = [part for part in self.modules() if isinstance(part, CrossAttention)]

    def memory(self, encoded: Tensor, mask: Tensor) -> Memory:
        """Project the encoder's output into each layer's keys and values, once for all passes."""
        return Memory([attention.keys_values(encoded) for attention in self._attentions], mask)

    def forward(
        self,
        inputs: Tensor,
        mask: Tensor | None,
        memory: Memory,
        cache: list[KVCache] | None = None,
    ) -> Tensor:
        """Decode the inputs. With a cache, they follow the cached positions and join them."""
        states, rotation = self.positions(inputs, cache[0].keys.size(2) if cache else 0)
        states = self.dropout(states)
        for layer, block in enumerate(self.blocks):
            past = cache[layer] if cache else None
            states = block(states, rotation, mask, past, (memory.layers[layer], memory.mask))
        return self.norm(states)
