"""What a one-pass decoder reads in place of a prefix: the inputs H, one vector for each slot.

Each copy takes source vectors (batch, source time, width) with two masks of what is not padding,
`real` (batch, source time) and `slots` (batch, time), and returns (batch, time, width).
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from genpapers.models.attention import Positions

SOFT_COPY_TEMPERATURE = 0.3


def uniform_positions(real: Tensor, slots: Tensor) -> Tensor:
    r"""Return the source position that each slot copies, (batch, time); 0 on padding.

    .. math:: i(t) = \mathrm{round}\left(t \, \frac{N - 1}{T - 1}\right)

    N counts a row's `real` source tokens, and T its `slots`. A lone slot copies position 0.

    Example:
        Three source tokens are stretched over six slots.

        >>> uniform_positions(torch.ones(1, 3).bool(), torch.ones(1, 6).bool()).tolist()
        [[0, 0, 1, 1, 2, 2]]
    """
    last_source = real.sum(1, keepdim=True) - 1  # N - 1
    last_slot = (slots.sum(1, keepdim=True) - 1).clamp_min(1)  # T - 1, guarded for T = 1
    t = torch.arange(slots.size(1), device=slots.device)
    return (t * last_source / last_slot).round().long() * slots


def uniform_copy(
    vectors: Tensor,
    real: Tensor,
    slots: Tensor,
    locate: Callable[[Tensor, Tensor], Tensor] = uniform_positions,
) -> Tensor:
    """Stretch or squeeze the source to the number of slots."""
    positions = locate(real, slots)
    return vectors.gather(1, positions[:, :, None].expand(-1, -1, vectors.size(2)))


def soft_copy(vectors: Tensor, real: Tensor, slots: Tensor) -> Tensor:
    r"""Blend the source positions near each slot (Wei et al., 2019).

    .. math:: h_t = \sum_i \mathrm{softmax}_i(-|t - i| / \tau) \, e_i
    """
    t = torch.arange(slots.size(1), device=slots.device)
    i = torch.arange(real.size(1), device=real.device)
    return _blend(-(t[:, None] - i).abs() / SOFT_COPY_TEMPERATURE, vectors, real)


class PositionAttention(nn.Module):
    r"""Let each slot's position choose what to copy, as GLAT's released code does.

    .. math:: h_t = \sum_i \mathrm{softmax}_i\big((W p_t) \cdot (e_i + q_i)\big) \, e_i

    Our choice: p and q are the model's sinusoids, and W is stored as :math:`\sqrt{d} W` and starts
    diagonal, since with inputs of unit size the softmax would otherwise start saturated.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.positions = Positions(width, width)
        self.weight = nn.Parameter(torch.eye(width))

    def forward(self, vectors: Tensor, real: Tensor, slots: Tensor) -> Tensor:
        p = self.positions.sinusoids[: slots.size(1)].to(vectors.dtype)  # (time, width)
        keys, _ = self.positions(vectors)  # e + q
        queries = p @ self.weight.T / len(self.weight) ** 0.5
        return _blend(queries @ keys.mT, vectors, real)


def _blend(scores: Tensor, vectors: Tensor, real: Tensor) -> Tensor:
    weights = torch.where(real[:, None, :], scores, -torch.inf).softmax(-1)  # (batch, time, source)
    return weights.to(vectors.dtype) @ vectors
