"""The pointer-generator network, and coverage (See, Liu and Manning, 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.datasets.headlines import Pair
from genpapers.decoding.recurrent import Decoded, Encoded, Recurrent, Shape
from genpapers.text.special import PAD, UNK
from genpapers.text.words import Words

TINY = 1e-12  # keeps log 0 out of the loss when p_gen saturates


@dataclass(frozen=True)
class ExtendedVocabulary:
    """V words, and for each source the words that only it has.

    Such a word gets the id V + i, where i is its first position in the source.
    """

    words: Words

    @classmethod
    def learn(cls, pairs: Sequence[Pair], size: int) -> "ExtendedVocabulary":
        """Keep the `size` commonest words of some sources and their summaries."""
        return cls(Words.learn((source + summary for source, summary in pairs), size))

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, source: Sequence[str], text: Sequence[str]) -> list[int]:
        """Return the ids of a text. A word that neither the vocabulary nor `source` has is UNK."""
        return [
            len(self) + source.index(word) if token == UNK and word in source else token
            for word, token in zip(text, self.words.encode([text])[0], strict=True)
        ]

    def decode(self, source: Sequence[str], tokens: Sequence[int]) -> list[str]:
        """Return the words of some ids, taking those beyond the vocabulary from `source`."""
        return [source[t - len(self)] if t >= len(self) else self.words.names[t] for t in tokens]

    def columns(self, pairs: Sequence[Pair]) -> tuple[list[list[int]], list[list[int]]]:
        """Return the ids of some sources, and those of their summaries."""
        sources = [self.encode(source, source) for source, _ in pairs]
        return sources, [self.encode(source, summary) for source, summary in pairs]


def mix(p_vocab: Tensor, attention: Tensor, p_gen: Tensor, source: Tensor) -> Tensor:
    r"""Return the probability of each word, whether it is generated or copied.

    .. math:: P(w) = p_{gen} P_{vocab}(w) + (1 - p_{gen}) \sum_{i: w_i = w} a_i

    Args:
        p_vocab: (batch, V).
        attention: (batch, source time), a above.
        p_gen: (batch, 1).
        source: (batch, source time), the ids w_i. A word that is there twice gets both weights.

    Returns:
        (batch, V + source time).
    """
    generated = F.pad(p_gen * p_vocab, (0, source.size(1)))
    return generated.scatter_add(1, source, (1 - p_gen) * attention)


def coverage_loss(attention: Tensor) -> Tensor:
    r"""Return how far each step's attention overlaps the coverage: all the attention before it.

    .. math:: \mathrm{loss}_t = \sum_i \min(a_{ti}, c_{ti}), \qquad c_t = \sum_{t' < t} a_{t'}

    `attention` is (batch, time, source time), and the result is (batch, time).

    >>> coverage_loss(torch.tensor([[[1.0, 0.0], [0.25, 0.75], [0.0, 1.0]]])).tolist()
    [[0.0, 0.25, 0.75]]
    """
    coverage = F.pad(attention.cumsum(1), (0, 0, 1, -1))
    return torch.minimum(attention, coverage).sum(-1)


class Summariser(Recurrent):
    """The attention model, which may be given coverage. It is the paper's baseline."""

    coverage_weight = 0.0  # lambda

    def add_coverage(self, weight: float) -> None:
        """Show the coverage vector to the attention, and give the coverage loss this weight."""
        self.attention.covers, self.coverage_weight = True, weight

    def loss(self, source: Tensor, target: Tensor) -> dict[str, Tensor]:
        """Return the nats per target word plus the weighted coverage loss, and each alone."""
        encoded, decoded, gold = self.teacher_force(source, target)
        words = -self.log_probability(encoded, decoded, gold).mean()
        overlap = coverage_loss(decoded.attention)[gold != PAD].mean()
        return {"loss": words + self.coverage_weight * overlap, "words": words, "coverage": overlap}


class PointerGenerator(Summariser):
    """The attention model with a switch between generating a word and copying one."""

    def __init__(self, vocabulary: int, shape: Shape) -> None:
        super().__init__(vocabulary, shape)
        self.switch = nn.Linear(5 * shape.width, 1)

    def p_gen(self, decoded: Decoded) -> Tensor:
        r"""Return :math:`\sigma(w_h h^*_t + w_s s_t + w_x x_t + b)`, as (batch, time, 1)."""
        features = torch.cat([decoded.context, decoded.states, decoded.inputs], dim=-1)
        return self.switch(features).float().sigmoid()

    def log_distribution(self, source: Encoded, decoded: Decoded) -> Tensor:
        p_vocab = super().log_distribution(source, decoded).exp()
        attention, p_gen = decoded.attention[:, -1], self.p_gen(decoded)[:, -1]
        return mix(p_vocab, attention, p_gen, source.tokens).log()

    def log_probability(self, source: Encoded, decoded: Decoded, gold: Tensor) -> Tensor:
        """Work out `mix` for the gold words alone."""
        mask = gold != PAD
        in_vocabulary = gold[mask] < self.vocabulary
        p_vocab = super().log_probability(source, decoded, gold).exp() * in_vocabulary
        copied = (decoded.attention * (source.tokens[:, None] == gold[..., None])).sum(-1)[mask]
        return torch.lerp(copied, p_vocab, self.p_gen(decoded)[mask][:, 0]).add(TINY).log()
