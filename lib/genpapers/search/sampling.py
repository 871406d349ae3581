"""Sampling, a token at a time."""

from collections.abc import Sequence

import torch
from torch import Tensor

from genpapers.search.greedy import extend
from genpapers.search.steps import Rule, Steps


def draw(weights: Tensor, generator: torch.Generator) -> Tensor:
    """Draw one column from each row of (rows, columns), in proportion to its weight.

    The column is the first whose running total reaches a uniform point in (0, total], so a column
    of weight zero is never drawn. `generator` is on the CPU, wherever the weights are.
    """
    totals = weights.cumsum(-1)
    share = 1 - torch.rand(len(weights), 1, generator=generator).to(weights.device)
    drawn = torch.searchsorted(totals, share * totals[:, -1:])  # (rows, 1)
    # A GPU adds in parallel, so rounding can move its running total at a weight of zero.
    if (impossible := weights.gather(1, drawn) == 0).any():
        drawn = torch.where(impossible, weights.argmax(-1, keepdim=True), drawn)
    return drawn[:, 0]


def sample(
    model: Steps,
    prompts: Tensor,
    limits: Sequence[int],
    eos: int | None,
    rule: Rule | None = None,
    *,
    generator: torch.Generator,
) -> list[list[int]]:
    r"""Draw :math:`y_t \sim \mathrm{softmax}(\mathrm{rule}(u))` until each row ends.

    With no rule this is pure sampling. The other arguments are those of `greedy_search`.
    """
    return extend(model, prompts, limits, eos, rule, lambda u: draw(u.softmax(-1), generator))
