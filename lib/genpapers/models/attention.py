"""Multi-head attention, its masks, and the key/value cache."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.models.positions import Rotation, rotate
from genpapers.training.device import fused_attention_is_slow


@dataclass
class KeysValues:
    """What one layer attends to, each (batch, heads, time, head width)."""

    keys: Tensor
    values: Tensor

    def select(self, rows: Tensor) -> "KeysValues":
        """Return these rows of the batch, in this order."""
        return KeysValues(self.keys.index_select(0, rows), self.values.index_select(0, rows))

    def append(self, keys: Tensor, values: Tensor) -> None:
        """Remember further positions."""
        self.keys = torch.cat([self.keys, keys], dim=2)
        self.values = torch.cat([self.values, values], dim=2)


def padding_mask(real: Tensor, dtype: torch.dtype) -> Tensor:
    """Turn (batch, time) booleans into (batch, 1, 1, time) scores: 0 if real, else -infinity."""
    return torch.where(real, 0.0, -torch.inf).to(dtype)[:, None, None, :]


def causal_mask(inputs: Tensor) -> Tensor:
    """Return (time, time) scores that hide later positions of (batch, time, width)."""
    return inputs.new_full((inputs.size(1), inputs.size(1)), -torch.inf).triu(1)


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    r"""Return :math:`\mathrm{softmax}(Q K^T / \sqrt{d} + \text{mask}) V` with its heads joined.

    Takes (batch, heads, time, head width) and returns (batch, time, width).
    """
    if fused_attention_is_slow(queries, keys):
        scores, scale = queries @ keys.mT, queries.size(3) ** -0.5  # (batch, heads, time, keys)
        scores = scores * scale if mask is None else mask.add(scores, alpha=scale)
        found = scores.softmax(-1) @ values
    else:
        found = F.scaled_dot_product_attention(queries, keys, values, mask)
    return found.transpose(1, 2).flatten(2)


def split_heads(features: Tensor, heads: int) -> Tensor:
    """Turn (batch, time, heads × head width) into (batch, heads, time, head width)."""
    return features.view(features.size(0), features.size(1), heads, -1).transpose(1, 2)


def take(states: Tensor, places: Tensor) -> Tensor:
    """Return each row's own `places`, (batch, wanted), of (batch, time, ...)."""
    return states[torch.arange(len(states), device=states.device)[:, None], places]


class SelfAttention(nn.Module):
    """A sequence attends to itself, and to its cached past."""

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
        past: KeysValues | None,
        places: Tensor | None = None,
    ) -> Tensor:
        """Given `places`, (batch, wanted), only those positions ask and get an answer."""
        projected = split_heads(self.query_key_value(states), 3 * self.heads)
        queries_keys, values = projected.split_with_sizes([2 * self.heads, self.heads], dim=1)
        if rotation is not None:
            queries_keys = rotate(queries_keys, rotation)
        queries, keys = queries_keys.chunk(2, dim=1)
        if places is not None:
            queries = take(queries.transpose(1, 2), places).transpose(1, 2)
        if past is not None:
            past.append(keys, values)
            keys, values = past.keys, past.values
        return self.output(attend(queries, keys, values, mask))


class CrossAttention(nn.Module):
    """The decoder attends to the source, whose keys and values are computed once."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width, bias=False)
        self.key_value = nn.Linear(width, 2 * width, bias=False)
        self.output = nn.Linear(width, width, bias=False)

    def remember(self, encoded: Tensor) -> KeysValues:
        """Project the encoder's output, (batch, source time, width)."""
        both = split_heads(self.key_value(encoded), 2 * self.heads)
        return KeysValues(*(half.contiguous() for half in both.chunk(2, dim=1)))

    def forward(self, states: Tensor, source: KeysValues, mask: Tensor) -> Tensor:
        """Neighbouring rows may share one source, as the rows of a beam do."""
        queries = self.query(states).view(mask.size(0), -1, states.size(2))
        found = attend(split_heads(queries, self.heads), source.keys, source.values, mask)
        return self.output(found.view(states.shape))
