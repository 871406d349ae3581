"""The one-pass translator. Vanilla NAT, GLAT, Mask-Predict and CTC are all this network."""

from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.glat.inputs import PositionAttention, soft_copy, uniform_copy
from genpapers.models.attention import padding_mask
from genpapers.models.transformer import Memory, Size
from genpapers.models.translator import EncoderDecoder
from genpapers.text.special import BLANK, LENGTH, MASK, PAD

# "uniform" and "soft" copy the encoder's output; "embedding" (uniformly) and "attention" copy
# the source's word embeddings; "mask" copies nothing.
Inputs = Literal["uniform", "soft", "embedding", "attention", "mask"]

MAX_LENGTH_DIFFERENCE = 64


@dataclass(frozen=True)
class Encoded:
    """A batch of sources after the encoder."""

    tokens: Tensor  # (batch, source time)
    states: Tensor  # (batch, source time, width)
    length_state: Tensor  # (batch, width), the state of the [LENGTH] token
    memory: Memory

    @property
    def lengths(self) -> Tensor:
        """Return N for each source, (batch,)."""
        return (self.tokens != PAD).sum(1)

    def select(self, rows: Tensor) -> "Encoded":
        """Return these rows of the batch, in this order."""
        tensors = self.tokens[rows], self.states[rows], self.length_state[rows]
        return Encoded(*tensors, self.memory.select(rows))


def make_slots(lengths: Tensor, time: int | None = None) -> Tensor:
    """Give each sentence its own number of slots; the rest of its row is padding.

    >>> make_slots(torch.tensor([3, 1])).int().tolist()
    [[1, 1, 1], [1, 0, 0]]
    """
    return torch.arange(time or int(lengths.max()), device=lengths.device) < lengths[:, None]


class OnePass(EncoderDecoder):
    """Fills every slot at once. Masks named `slots` are (batch, time), false on padding."""

    def __init__(self, vocabulary: int, size: Size, inputs: Inputs, *, ctc: bool) -> None:
        super().__init__(vocabulary, size, emits=(BLANK,) if ctc else ())
        self.inputs, self.ctc = inputs, ctc
        if inputs == "attention":
            self.position_attention = PositionAttention(size.width)
        if not ctc:
            self.length_head = nn.Linear(size.width, 2 * MAX_LENGTH_DIFFERENCE + 1)

    def read(self, source: Tensor) -> Encoded:
        """Encode [LENGTH] and the source."""
        states, memory = self.encode(source, LENGTH)
        return Encoded(source, states[:, 1:], states[:, 0], memory)

    def predict_lengths(self, encoded: Encoded) -> Tensor:
        """Return each sentence's likeliest target length T, (batch,).

        The state of [LENGTH] feeds a softmax. Our choice: its classes are differences T - N, not
        lengths, so that sentences of every length teach the same few classes.
        """
        logits = self.length_head(encoded.length_state)  # (batch, differences)
        differences = torch.arange(logits.size(1), device=logits.device) - MAX_LENGTH_DIFFERENCE
        lengths = encoded.lengths[:, None] + differences
        best = logits.masked_fill(lengths < 1, -torch.inf).argmax(1, keepdim=True)
        return lengths.gather(1, best)[:, 0]

    def length_loss(self, encoded: Encoded, lengths: Tensor) -> Tensor:
        """Return the cross-entropy of the true target lengths, (batch,)."""
        limit = MAX_LENGTH_DIFFERENCE
        classes = (lengths - encoded.lengths).clamp(-limit, limit) + limit
        return F.cross_entropy(self.length_head(encoded.length_state).float(), classes)

    def decoder_inputs(self, encoded: Encoded, slots: Tensor) -> Tensor:
        """Return H, (batch, time, width)."""
        real = encoded.tokens != PAD
        match self.inputs:
            case "uniform":
                return uniform_copy(encoded.states, real, slots)
            case "soft":
                return soft_copy(encoded.states, real, slots)
            case "embedding":
                return uniform_copy(self.embedding(encoded.tokens), real, slots)
            case "attention":
                return self.position_attention(self.embedding(encoded.tokens), real, slots)
            case "mask":
                return self.embedding(torch.full_like(slots, MASK, dtype=torch.long))

    def reveal(self, inputs: Tensor, tokens: Tensor, shown: Tensor) -> Tensor:
        """Return H': the inputs, with the embeddings of `tokens` where `shown` is true."""
        return torch.where(shown[:, :, None], self.embedding(tokens), inputs)

    def decode(self, encoded: Encoded, inputs: Tensor, slots: Tensor) -> Tensor:
        """Run one pass, in which each slot sees all the others; return (batch, time, width)."""
        return self.decoder(inputs, padding_mask(slots, inputs.dtype), encoded.memory)
