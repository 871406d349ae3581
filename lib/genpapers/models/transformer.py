"""The Transformer block, and the encoder and decoder that are stacks of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from genpapers.models.attention import (
    CrossAttention,
    KVCache,
    Positions,
    Rotation,
    SelfAttention,
    take,
)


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
