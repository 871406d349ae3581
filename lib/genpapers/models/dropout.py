"""Dropout that can drop the same features in two passes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """Ordinary dropout, except inside `same_dropout`."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.holding = False
        self.kept: Tensor | None = None

    def forward(self, states: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return states
        if self.kept is not None:
            return states * self.kept / (1 - self.rate)
        dropped, kept = torch.native_dropout(states, self.rate, True)
        if self.holding:
            self.kept = kept
        return dropped


@contextmanager
def same_dropout(model: nn.Module) -> Iterator[None]:
    """Make every pass through `model` in this block drop what the first pass dropped."""
    layers = [module for module in model.modules() if isinstance(module, Dropout)]
    for layer in layers:
        layer.holding = True
    try:
        yield
    finally:
        for layer in layers:
            layer.holding, layer.kept = False, None
