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


class Dropout(nn.Module):
    """Ordinary dropout, except inside `same_dropout`."""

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


@dataclass(frozen=True)
class Size:
    """The dimensions of a Transformer."""

    width: int
    heads: int
    feed_forward: int
    encoder_layers: int
    decoder_layers: int
    dropout: float = 0.0


@dataclass(frozen=True)
class Memory:
    """The source, as each layer of the decoder attends to it."""

    layers: list[KVCache]
    mask: Tensor  # (batch, 1, 1, source time)

    def select(self, rows: Tensor) -> "Memory":
        """Return these rows of the batch, in this order."""
        return Memory([layer.select(rows) for layer in self.layers], self.mask[rows])


class Residual(nn.Module):
    r"""A pre-norm sublayer: :math:`x + \mathrm{dropout}(f(\mathrm{norm}(x)))`."""

    def __init__(self, size: Size, function: nn.Module) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size.width)
        self.function = function
        self.dropout = Dropout(size.dropout)

    def forward(self, states: Tensor, *context: object, places: Tensor | None = None) -> Tensor:
        """Given `places`, the function gets them too, and only those positions come back."""
        normed = self.norm(states)
        if places is not None:
            states, context = take(states, places), (*context, places)
        return states + self.dropout(self.function(normed, *context))


class FeedForward(nn.Module):
    r""":math:`W_2 f(W_1 x)`, at each position alone."""

    def __init__(self, size: Size, bias: bool, activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.up = nn.Linear(size.width, size.feed_forward, bias)
        self.activation = activation
        self.down = nn.Linear(size.feed_forward, size.width, bias)

    def forward(self, states: Tensor) -> Tensor:
        return self.down(self.activation(self.up(states)))


class Block(nn.Module):
    """Self-attention, then attention to the source if there is one, then a feed-forward layer."""

    def __init__(
        self,
        size: Size,
        *,
        sees_source: bool,
        bias: bool = False,
        activation: Callable[[Tensor], Tensor] = Tensor.relu_,
    ) -> None:
        super().__init__()
        self.self_attention = Residual(size, SelfAttention(size.width, size.heads, bias))
        if sees_source:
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
        places: Tensor | None = None,
    ) -> Tensor:
        states = self.self_attention(states, rotation, mask, past, places=places)
        if source is not None:
            states = self.cross_attention(states, *source)
        return self.feed_forward(states)


class Stack(nn.Module):
    """Positions, blocks and a final norm. Inputs and outputs are (batch, time, width)."""

    def __init__(self, size: Size, layers: int, *, sees_source: bool) -> None:
        super().__init__()
        self.positions = Positions(size.width, size.width // size.heads)
        self.dropout = Dropout(size.dropout)
        self.blocks = nn.ModuleList(Block(size, sees_source=sees_source) for _ in range(layers))
        self.norm = nn.LayerNorm(size.width)


class Encoder(Stack):
    """A stack that sees only its own input."""

    def __init__(self, size: Size) -> None:
        super().__init__(size, size.encoder_layers, sees_source=False)

    def forward(self, inputs: Tensor, mask: Tensor, places: Tensor | None = None) -> Tensor:
        """Given `places`, (batch, wanted), the last block works on no other positions."""
        states, rotation = self.positions(inputs)
        states = self.dropout(states)
        last = self.blocks[-1]
        for block in self.blocks:
            states = block(states, rotation, mask, places=places if block is last else None)
        return self.norm(states)


class Decoder(Stack):
    """A stack that also sees a source. Only `mask` decides whether it runs left to right."""

    def __init__(self, size: Size) -> None:
        super().__init__(size, size.decoder_layers, sees_source=True)
        self._attentions = [part for part in self.modules() if isinstance(part, CrossAttention)]

    def memory(self, encoded: Tensor, mask: Tensor) -> Memory:
        """Prepare the encoder's output for any number of passes or steps."""
        return Memory([attention.memory(encoded) for attention in self._attentions], mask)

    def forward(
        self,
        inputs: Tensor,
        mask: Tensor | None,
        memory: Memory,
        cache: list[KVCache] | None = None,
    ) -> Tensor:
        """With a cache, `inputs` go on from the cached positions, and are added to them."""
        states, rotation = self.positions(inputs, cache[0].keys.size(2) if cache else 0)
        states = self.dropout(states)
        for layer, block in enumerate(self.blocks):
            past = cache[layer] if cache else None
            states = block(states, rotation, mask, past, (memory.layers[layer], memory.mask))
        return self.norm(states)
