"""Inputs for the cases. Numbers are short, so that a printed input is the very one that failed."""

import math
import random

import torch
from torch import Tensor

from genpapers.text.special import FIRST_WORD, PAD


def flags(*rows: list[int]) -> Tensor:
    """Return rows of 0 and 1 as booleans."""
    return torch.tensor(rows).bool()


def logs(*rows: list) -> Tensor:
    """Return the logarithms of some rows of probabilities."""
    return torch.tensor(rows).log()


def numbers(*shape: int, low: float = -4, high: float = 4) -> Tensor:
    """Draw numbers of two decimals, all different, so that nothing ties."""
    hundredths = random.sample(range(int(100 * low), int(100 * high)), torch.Size(shape).numel())
    return torch.tensor(hundredths).view(shape) / 100


def distributions(*shape: int) -> Tensor:
    """Draw whole percentages, of 1 or more, that add up to 1 along the last dimension."""
    *rows, size = shape
    cuts = [
        [0, *sorted(random.sample(range(1, 100), size - 1)), 100] for _ in range(math.prod(rows))
    ]
    return torch.tensor(cuts).diff().view(shape) / 100


def masks(rows: int, longest: int) -> Tensor:
    """Draw what is not padding in a batch, (rows, longest). One row is full, and none is empty."""
    lengths = torch.randint(1, longest + 1, (rows, 1))
    lengths[random.randrange(rows)] = longest
    return torch.arange(longest) < lengths


def sentences(real: Tensor, words: int = 3) -> Tensor:
    """Fill a mask with tokens, from so few that they often repeat."""
    return torch.randint(FIRST_WORD, FIRST_WORD + words, real.shape).masked_fill(~real, PAD)


def rows_for(size: int) -> int:
    """Return how many rows a case of this size has."""
    return 1 + size // 3
