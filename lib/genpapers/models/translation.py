"""Translating with a search, a token at a time."""

import math
from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor

from genpapers.models.attention import KeysValues
from genpapers.models.translator import Translator
from genpapers.search.strategy import Strategy
from genpapers.text.special import BOS, EOS
from genpapers.training.device import threads_for


class CachedSteps:
    """A translator's decoding of one batch, as the searches want it: `step` and `reorder`."""

    def __init__(self, model: Translator, source: Tensor) -> None:
        self._model = model
        self._memory = model.remember(source)
        self._sentences = list(range(len(source)))  # the row of the memory that each row attends to
        nothing = self._memory.layers[0].keys[:, :, :0]
        self._cache = [KeysValues(nothing, nothing) for _ in self._memory.layers]

    def step(self, tokens: Tensor) -> Tensor:
        """Read one token a row, (rows,); return the next token's logits, (rows, vocabulary)."""
        model = self._model
        states = model.decoder(model.lexicon(tokens[:, None]), None, self._memory, self._cache)
        return model.lexicon.logits(states[:, 0])

    def reorder(self, rows: Tensor) -> None:
        """Go on with these rows only, in this order. A row may appear more than once."""
        self._cache = [layer.select(rows) for layer in self._cache]
        sentences = [self._sentences[row] for row in rows.tolist()]
        # A beam's rows come in equal groups, and each group needs its source only once.
        group = math.gcd(*(len(list(run)) for _, run in groupby(sentences)))
        if (needed := sentences[::group]) != list(range(len(self._memory.mask))):
            self._memory = self._memory.select(rows.new_tensor(needed))
        self._sentences = [row // group for row in range(len(sentences))]


@torch.inference_mode()
def translate(
    model: Translator, source: Tensor, limits: Sequence[int], strategy: Strategy
) -> list[list[int]]:
    """Search for one output for each row of (batch, time), of `limits` tokens at most."""
    first, width = source.new_full((len(source), 1), BOS), model.lexicon.weight.size(1)
    each_row = 8 * width**2 * len(model.decoder.blocks)  # in the attention's projections
    with threads_for(len(source) * strategy.beam * each_row):
        steps = CachedSteps(model, source)
        return strategy.decode(steps, first, limits, EOS, torch.default_generator)
