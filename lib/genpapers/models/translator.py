"""The encoder-decoder Transformer, its autoregressive form, and translating with a search."""

import math
from collections.abc import Sequence
from itertools import groupby

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.backend.device import threads_for
from genpapers.models.embedding import TiedEmbedding
from genpapers.models.transformer import (
    Decoder,
    Encoder,
    KVCache,
    Memory,
    Size,
    causal_mask,
    padding_mask,
)
from genpapers.search.strategy import Strategy
from genpapers.text.batches import with_end
from genpapers.text.special import BOS, EOS, PAD

LABEL_SMOOTHING = 0.1


class EncoderDecoder(nn.Module):
    """The network that every translator shares. Token tensors are (batch, time)."""

    def __init__(self, vocabulary: int, size: Size, emits: tuple[int, ...]) -> None:
        super().__init__()
        self.embedding = TiedEmbedding(vocabulary, size.width, emits)
        self.encoder = Encoder(size)
        self.decoder = Decoder(size)

    def run_encoder(self, source: Tensor, first: int) -> tuple[Tensor, Memory]:
        """Encode the token `first` followed by the source.

        Returns:
            The hidden states, and their keys and values for the decoder's cross-attention.
        """
        source = F.pad(source, (1, 0), value=first)
        inputs = self.embedding(source)
        mask = padding_mask(source != PAD, inputs.dtype)
        states = self.encoder(inputs, mask)  # (batch, 1 + source time, width)
        return states, self.decoder.memory(states, mask)


class Translator(EncoderDecoder):
    """The autoregressive Transformer (AT): each token is predicted from those before it."""

    def __init__(self, vocabulary: int, size: Size, emits: tuple[int, ...] = (EOS,)) -> None:
        super().__init__(vocabulary, size, emits)

    def memory(self, source: Tensor) -> Memory:
        """Encode the source, into the keys and values that the decoder attends to."""
        return self.run_encoder(source, BOS)[1]

    def teacher_force(self, memory: Memory, target: Tensor) -> tuple[Tensor, Tensor]:
        """Read BOS and the target; return the states, and what they predict: the target and EOS."""
        inputs = self.embedding(F.pad(target, (1, 0), value=BOS))
        return self.decoder(inputs, causal_mask(inputs), memory), with_end(target)

    def loss(self, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        r"""Return :math:`-\sum_t \log p(y_t \mid y_{<t}, X)`, per token and label-smoothed."""
        states, labels = self.teacher_force(self.memory(source), target)
        loss = self.embedding.cross_entropy(states, labels, labels != PAD, LABEL_SMOOTHING)
        return {"loss": loss}


class CachedSteps:
    """Incremental decoding of one batch with a KV cache: the `Steps` that a search takes."""

    def __init__(self, model: Translator, source: Tensor) -> None:
        self._model = model
        self._memory = model.memory(source)
        self._sentences = list(range(len(source)))  # the row of the memory that each row attends to
        empty = self._memory.layers[0].keys[:, :, :0]
        self._cache = [KVCache(empty, empty) for _ in self._memory.layers]

    def step(self, tokens: Tensor) -> Tensor:
        """Read one token a row, (rows,); return the next token's logits, (rows, vocabulary)."""
        model = self._model
        states = model.decoder(model.embedding(tokens[:, None]), None, self._memory, self._cache)
        return model.embedding.logits(states[:, 0])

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
    first, width = source.new_full((len(source), 1), BOS), model.embedding.weight.size(1)
    each_row = 8 * width**2 * len(model.decoder.blocks)  # a step's multiplications, in attention
    with threads_for(len(source) * strategy.beam * each_row):
        steps = CachedSteps(model, source)
        return strategy.decode(steps, first, limits, EOS, torch.default_generator)
