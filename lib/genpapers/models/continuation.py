"""Continuing prompts with a causal model, whose keys and values stay in place between steps."""

from collections.abc import Sequence

import torch
from torch import Tensor

from genpapers.models.causal import CausalModel
from genpapers.models.transformer import KVCache
from genpapers.search.steps import NOTHING, token_ids
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Sentences

CACHE_BYTES = 1 << 29  # for the rows that are decoded at once


def pad_left(prompts: Sentences, start: int) -> Tensor:
    """Stack prompts so that they end together. An empty prompt becomes the token `start`.

    >>> pad_left([[5, 6], []], start=2).tolist()
    [[5, 6], [-1, 2]]
    """
    filled = [list(prompt) or [start] for prompt in prompts]
    longest = max(map(len, filled))
    return torch.tensor([[NOTHING] * (longest - len(prompt)) + prompt for prompt in filled])


class _StaticCache(KVCache):
    """One layer's KV cache in a fixed buffer, (2, rows, heads, capacity, head width)."""

    def __init__(self, buffer: Tensor, length: int) -> None:
        self._buffer = buffer
        self.keys, self.values = buffer[:, :, :, :length]

    def append(self, keys: Tensor, values: Tensor) -> None:
        start, stop = self.keys.size(2), self.keys.size(2) + keys.size(2)
        self._buffer[0, :, :, start:stop], self._buffer[1, :, :, start:stop] = keys, values
        self.keys, self.values = self._buffer[:, :, :, :stop]


class Continuation:
    """Incremental decoding of one batch with a static KV cache: the `Steps` that a search takes.

    It starts by reading all but the last column of `prompts`, and has room for `limit` steps.
    """

    def __init__(self, model: CausalModel, prompts: Tensor, limit: int) -> None:
        capacity, size = prompts.size(1) - 1 + limit, model.size
        model.check_length(capacity)
        shape = (len(model.blocks), 2, len(prompts), size.heads, capacity, size.width // size.heads)
        self._model, self._tokens = model, prompts[:, :0]
        self._cache = model.norm.weight.new_empty(shape)
        if prompts.size(1) > 1:
            self._states(prompts[:, :-1])

    def step(self, tokens: Tensor) -> Tensor:
        """Read one token a row, (rows,); return the next token's logits, (rows, vocabulary)."""
        return self._model.logits(self._states(tokens[:, None])[:, 0])

    def read(self, tokens: Tensor) -> Tensor:
        """Read several tokens a row in one pass; return the logits after each, (rows, time, V)."""
        return self._model.logits(self._states(tokens).flatten(0, 1)).unflatten(0, tokens.shape)

    def rewind(self, length: int) -> None:
        """Forget all but the first `length` columns."""
        self._tokens = self._tokens[:, :length]

    def reorder(self, rows: Tensor) -> None:
        """Go on with these rows only, in this order. A row may appear more than once."""
        tokens = self._tokens[rows]
        if len(rows) > len(self._tokens):
            self._cache = self._cache[:, :, rows]
        else:  # a beam's rows mostly begin alike, so copy only from where a row's tokens change
            stale = (tokens != self._tokens[: len(rows)]).cumsum(1)
            row, column = stale.nonzero(as_tuple=True)
            for buffer in self._cache.flatten(0, 1):  # (rows, heads, capacity, head width)
                buffer[row, :, column] = buffer[rows[row], :, column]
            self._cache = self._cache[:, :, : len(rows)]
        self._tokens = tokens

    def _states(self, tokens: Tensor) -> Tensor:
        past, self._tokens = self._tokens.size(1), torch.cat([self._tokens, tokens], dim=1)
        is_token = self._tokens != NOTHING  # (rows, past + time)
        position_ids = (is_token.cumsum(1) - 1).clamp_min(0)[:, past:]  # padding takes none
        keys = torch.arange(is_token.size(1), device=is_token.device)
        queries = keys[past:, None]
        # (rows, time, past + time). Padding sees itself, so that no softmax is over nothing.
        visible = (is_token[:, None, :] & (keys <= queries)) | (keys == queries)
        states, rotation = self._model.embed(tokens.clamp_min(0), position_ids)
        mask = torch.where(visible, 0.0, -torch.inf).to(states.dtype)[:, None]
        cache = [_StaticCache(buffer, past) for buffer in self._cache]
        return self._model.transform(states, rotation, mask, cache)


@torch.inference_mode()
def generate(
    model: CausalModel, prompts: Sentences, limit: int, strategy: Strategy, seed: int = 0
) -> list[list[int]]:
    """Continue each prompt by `limit` tokens at most, without the token that ends a text."""
    prompts = [list(token_ids(prompt, "Each prompt")) for prompt in prompts]
    generator = torch.Generator().manual_seed(seed)
    outputs: list[list[int]] = []
    for rows in _batches(model, prompts, limit, strategy.beam):
        batch = pad_left(rows, model.start).to(model.device)
        steps = Continuation(model, batch, max(limit, 0))
        outputs += strategy.decode(steps, batch, [limit] * len(rows), model.end, generator)
    return outputs


def _batches(model: CausalModel, prompts: Sentences, limit: int, beam: int) -> Sequence[Sentences]:
    """Split prompts evenly, into as few batches as `CACHE_BYTES` allows."""
    capacity = max(map(len, prompts), default=0) + limit
    model.check_length(capacity - 1)
    row_bytes = len(model.blocks) * 2 * capacity * model.size.width * 4
    count = min(len(prompts), 1 + len(prompts) * max(beam, 1) * max(row_bytes, 0) // CACHE_BYTES)
    return [
        prompts[len(prompts) * i // count : len(prompts) * (i + 1) // count] for i in range(count)
    ]
