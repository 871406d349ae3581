"""The pointer-generator network, and coverage (See, Liu and Manning, 2017).

A word outside the vocabulary gets the id V + i, where i is its first position in the source.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.decoding.output_layers import OutputLayer
from genpapers.decoding.recurrent import Decoded, Recurrent, Shape, Source
from genpapers.text.special import PAD

TINY = 1e-12  # keeps log 0 out of the loss when p_gen saturates


def mix(p_vocab: Tensor, attention: Tensor, p_gen: Tensor, source: Tensor) -> Tensor:
    r"""Return :math:`P(w) = p_{gen} P_{vocab}(w) + (1 - p_{gen}) \sum_{i: w_i = w} a_i`.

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
    r"""Return :math:`\sum_i \min(a_{ti}, c_{ti})`, where :math:`c_t = \sum_{t' < t} a_{t'}`.

    `attention` is (batch, time, source time), and the result is (batch, time).

    >>> coverage_loss(torch.tensor([[[1.0, 0.0], [0.25, 0.75], [0.0, 1.0]]])).tolist()
    [[0.0, 0.25, 0.75]]
    """
    coverage = F.pad(attention.cumsum(1), (0, 0, 1, -1))
    return torch.minimum(attention, coverage).sum(-1)


def loss_with_coverage(
    model: Recurrent,
    tokens: Tensor,
    target: Tensor,
    weight: float,
    coverage_loss: Callable[[Tensor], Tensor] = coverage_loss,
) -> dict[str, Tensor]:
    """Return the nats per target token plus `weight` times the coverage loss, and each alone."""
    source, decoded, gold = model.teacher_force(tokens, target)
    words = -model.log_probability(source, decoded, gold).mean()
    overlap = coverage_loss(decoded.attention)[gold != PAD].mean()
    return {"loss": words + weight * overlap, "words": words, "coverage": overlap}


class PointerGenerator(Recurrent):
    """The attention model with a switch between writing a word and copying one."""

    def __init__(
        self, vocabulary: int, shape: Shape, output: OutputLayer, mix: Callable[..., Tensor] = mix
    ) -> None:
        super().__init__(vocabulary, shape, output, attends=True)
        self.mix = mix
        self.switch = nn.Linear(5 * shape.width, 1)

    def p_gen(self, decoded: Decoded) -> Tensor:
        r"""Return :math:`\sigma(w_h h^*_t + w_s s_t + w_x x_t + b)`, as (batch, time, 1)."""
        features = torch.cat([decoded.context, decoded.states, decoded.inputs], dim=-1)
        return self.switch(features).float().sigmoid()

    def log_distribution(self, source: Source, decoded: Decoded) -> Tensor:
        p_vocab = super().log_distribution(source, decoded).exp()
        attention, p_gen = decoded.attention[:, -1], self.p_gen(decoded)[:, -1]
        return self.mix(p_vocab, attention, p_gen, source.tokens).log()

    def log_probability(self, source: Source, decoded: Decoded, gold: Tensor) -> Tensor:
        """Work out `mix` for the gold words alone."""
        real = gold != PAD
        p_vocab = super().log_probability(source, decoded, gold).exp() * (
            gold[real] < self.vocabulary
        )
        copied = (decoded.attention * (source.tokens[:, None] == gold[..., None])).sum(-1)[real]
        return torch.lerp(copied, p_vocab, self.p_gen(decoded)[real][:, 0]).add(TINY).log()
