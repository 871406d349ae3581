"""Baltescu and Blunsom's language model, which reads a window of the last four words."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.decoding.output_layers import OutputLayer
from genpapers.text.special import BOS, PAD

WINDOW = 4


class WindowModel(nn.Module):
    r"""The state is :math:`h = \max(0, \sum_j C_j q_{w_j})`, with each matrix C diagonal."""

    def __init__(self, vocabulary: int, width: int, output: OutputLayer) -> None:
        super().__init__()
        self.words = nn.Embedding(vocabulary, width)
        nn.init.normal_(self.words.weight, std=0.1)
        self.diagonals = nn.Parameter(torch.randn(WINDOW, width))
        self.output = output

    def forward(self, lines: Tensor) -> tuple[Tensor, Tensor]:
        """Return the state before each token of (batch, time) but the padding, and those tokens."""
        vectors = self.words(F.pad(lines[:, :-1], (WINDOW, 0), value=BOS))
        time, mask = lines.size(1), lines != PAD
        parts = [vectors[:, j : j + time] * self.diagonals[j] for j in range(WINDOW)]
        return sum(parts[1:], parts[0]).relu()[mask], lines[mask]

    def loss(self, lines: Tensor) -> dict[str, Tensor]:
        """Return the nats per token."""
        return {"loss": -self.output.log_probability(*self(lines)).mean()}
