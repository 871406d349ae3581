"""A bidirectional LSTM for padded batches."""

import torch
from torch import Tensor, nn


class BidirectionalLSTM(nn.Module):
    """Two plain LSTMs, since torch's packed sequences lose the CPU's fast kernel."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(width, width, batch_first=True)
        self.leftward = nn.LSTM(width, width, batch_first=True)

    def forward(self, rightward: Tensor, leftward: Tensor, is_token: Tensor) -> Tensor:
        """Turn each direction's inputs, (batch, time, width), into (batch, time, 2 width).

        `is_token` is (batch, time), and false for padding.
        """
        # Mirror each row within its own length, so that padding comes last in both directions.
        mirror = (is_token.sum(1, keepdim=True) - is_token.cumsum(1))[..., None].expand_as(leftward)
        leftward = self.leftward(leftward.gather(1, mirror))[0].gather(1, mirror)
        return torch.cat([self.rightward(rightward)[0], leftward], dim=-1)
