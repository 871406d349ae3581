"""What a one-pass decoder reads in place of a prefix: the inputs H, one vector for each slot.

A rule for H takes the model's embedding, the encoded source and `slots`, which is (batch, time)
and false on padding. It returns (batch, time, width).
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from genpapers.models.embedding import TiedEmbedding
from genpapers.models.transformer import Memory, Positions
from genpapers.text.special import MASK, PAD

SOFT_COPY_TEMPERATURE = 0.3


@dataclass(frozen=True)
class Encoded:
    """A batch of sources after the encoder."""

    tokens: Tensor  # (batch, source time)
    states: Tensor  # (batch, source time, width)
    length_state: Tensor  # (batch, width), the state of the [LENGTH] token
    memory: Memory  # the keys and values for the decoder's cross-attention

    @property
    def lengths(self) -> Tensor:
        """Return each source's number of tokens N, (batch,)."""
        return (self.tokens != PAD).sum(1)

    def select(self, rows: Tensor) -> "Encoded":
        """Return these rows of the batch, in this order."""
        tensors = self.tokens[rows], self.states[rows], self.length_state[rows]
        return Encoded(*tensors, self.memory.select(rows))


def uniform_positions(real: Tensor, slots: Tensor) -> Tensor:
    r"""Return the source position that each slot copies, (batch, time); 0 on padding.

    .. math:: i(t) = \mathrm{round}\left(t \, \frac{N - 1}{T - 1}\right)

    The masks `real`, (batch, source time), and `slots`, (batch, time), are false on padding. A row
    has N source tokens and T slots. A lone slot copies position 0.

    Example:
        Three source tokens are stretched over six slots.

        >>> uniform_positions(torch.ones(1, 3).bool(), torch.ones(1, 6).bool()).tolist()
        [[0, 0, 1, 1, 2, 2]]
    """
    last_source = real.sum(1, keepdim=True) - 1  # N - 1
    last_slot = (slots.sum(1, keepdim=True) - 1).clamp_min(1)  # T - 1, guarded for T = 1
    t = torch.arange(slots.size(1), device=slots.device)
    return (t * last_source / last_slot).round().long() * slots


def uniform_copy(embedding: TiedEmbedding, encoded: Encoded, slots: Tensor) -> Tensor:
    """Stretch or squeeze the encoder's outputs to the number of slots."""
    return _stretch(encoded.states, encoded, slots)


def embedding_copy(embedding: TiedEmbedding, encoded: Encoded, slots: Tensor) -> Tensor:
    """Stretch or squeeze the source's word embeddings to the number of slots."""
    return _stretch(embedding(encoded.tokens), encoded, slots)


def soft_copy(embedding: TiedEmbedding, encoded: Encoded, slots: Tensor) -> Tensor:
    r"""Blend the encoder's outputs e near each slot (Wei et al., 2019).

    .. math:: h_t = \sum_i \mathrm{softmax}_i(-|t - i| / \tau) \, e_i
    """
    t = torch.arange(slots.size(1), device=slots.device)
    i = torch.arange(encoded.tokens.size(1), device=slots.device)
    return _blend(-(t[:, None] - i).abs() / SOFT_COPY_TEMPERATURE, encoded.states, encoded)


def mask_tokens(embedding: TiedEmbedding, encoded: Encoded, slots: Tensor) -> Tensor:
    """Copy nothing: every slot reads [MASK], as in Mask-Predict."""
    return embedding(torch.full_like(slots, MASK, dtype=torch.long))


class PositionAttention(nn.Module):
    r"""Let each slot's position choose what to copy, as GLAT's released code does.

    .. math:: h_t = \sum_i \mathrm{softmax}_i\big((W p_t) \cdot (e_i + q_i)\big) \, e_i

    Here e embeds the source's words, and p and q encode the positions of slots and source tokens.
    Our choice: p and q are sinusoids, and W starts as :math:`I / \sqrt{d}` for the width d, since
    with inputs of unit size the softmax would otherwise start saturated.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.positions = Positions(width, width)
        self.weight = nn.Parameter(torch.eye(width))

    def forward(self, embedding: TiedEmbedding, encoded: Encoded, slots: Tensor) -> Tensor:
        words = embedding(encoded.tokens)  # e, (batch, source time, width)
        p = self.positions.sinusoids[: slots.size(1)].to(words.dtype)  # (time, width)
        keys, _ = self.positions(words)  # e + q
        queries = p @ self.weight.T / len(self.weight) ** 0.5
        return _blend(queries @ keys.mT, words, encoded)


def _stretch(vectors: Tensor, encoded: Encoded, slots: Tensor) -> Tensor:
    """Copy one of `vectors`, (batch, source time, width), to each slot."""
    positions = uniform_positions(encoded.tokens != PAD, slots)
    return vectors.gather(1, positions[:, :, None].expand(-1, -1, vectors.size(2)))


def _blend(scores: Tensor, vectors: Tensor, encoded: Encoded) -> Tensor:
    """Average the source's `vectors` by the softmax of `scores`, (..., time, source time)."""
    scores = torch.where(encoded.tokens[:, None, :] != PAD, scores, -torch.inf)
    return scores.softmax(-1).to(vectors.dtype) @ vectors  # (batch, time, width)
