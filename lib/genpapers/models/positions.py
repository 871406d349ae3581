"""Where a token stands: sinusoids added to the input, and rotations inside self-attention."""

import torch
from torch import Tensor, nn

from genpapers.errors import UserError

MAX_POSITIONS = 1024

Rotation = tuple[Tensor, Tensor]  # cosines and signed sines, each (..., time, head width)


class Positions(nn.Module):
    r"""Tables of :math:`\sin(t \omega_k)` and :math:`\cos(t \omega_k)`, with no parameters."""

    sinusoids: Tensor
    cos: Tensor
    sin: Tensor

    def __init__(self, width: int, head_width: int) -> None:
        super().__init__()
        wide, narrow = _angles(width), _angles(head_width)
        self.register_buffer("sinusoids", torch.cat([wide.sin(), wide.cos()], 1), persistent=False)
        self.register_buffer("cos", torch.cat([narrow.cos(), narrow.cos()], 1), persistent=False)
        self.register_buffer("sin", torch.cat([-narrow.sin(), narrow.sin()], 1), persistent=False)

    def forward(self, inputs: Tensor, start: int = 0) -> tuple[Tensor, Rotation]:
        """Add positions `start`, `start` + 1, ... to (batch, time, width); give their rotation."""
        span = slice(start, start + inputs.size(1))
        if span.stop > MAX_POSITIONS:
            raise UserError(f"A sequence has {span.stop} tokens; the limit is {MAX_POSITIONS}.")
        rotation = self.cos[span].to(inputs.dtype), self.sin[span].to(inputs.dtype)
        return inputs + self.sinusoids[span].to(inputs.dtype), rotation

    def at(self, inputs: Tensor, places: Tensor) -> tuple[Tensor, Rotation]:
        """Do the same for rows that each have their own positions, (batch, time)."""
        cos, sin = (table[places[:, None]].to(inputs.dtype) for table in (self.cos, self.sin))
        return inputs + self.sinusoids[places].to(inputs.dtype), (cos, sin)


def rotate(heads: Tensor, rotation: Rotation) -> Tensor:
    r"""Turn each pair of features of (..., time, head width) by the angle :math:`t \omega_k`.

    The product of a turned query and a turned key depends on their distance alone (Su et al.,
    2021). Feature k is paired with feature k + half the head width.
    """
    cos, sin = rotation
    return torch.addcmul(heads * cos, heads.roll(heads.size(-1) // 2, dims=-1), sin)


def _angles(width: int) -> Tensor:
    frequencies = 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.arange(MAX_POSITIONS)[:, None] * frequencies  # (positions, width / 2)
