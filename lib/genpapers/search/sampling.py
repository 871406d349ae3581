"""Greedy search and sampling, which choose one token at a time and never go back."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from genpapers.backend.device import argmax
from genpapers.search.steps import Prefixes, Rule, Steps, all_banned, check_limits


def greedy_search(
    model: Steps, prompts: Tensor, limits: Sequence[int], eos: int | None, rule: Rule | None = None
) -> list[list[int]]:
    r"""Take :math:`y_t = \arg\max_y p(y \mid y_{<t})` until each row ends.

    Args:
        model: has read all of `prompts` but the last column.
        prompts: (batch, time), padded on the left with NOTHING. For a translator, a column of BOS.
        limits: the most steps for each row, at least 1.
        eos: the token that ends a row, if any does. It is not returned.
        rule: changes the logits before each choice.
    """
    return extend(model, prompts, limits, eos, rule, argmax)


def extend(
    model: Steps,
    prompts: Tensor,
    limits: Sequence[int],
    eos: int | None,
    rule: Rule | None,
    choose: Callable[[Tensor], Tensor],
) -> list[list[int]]:
    """Add the token that `choose` takes from each row's logits, until each row ends."""
    check_limits(limits, prompts)
    prefixes = Prefixes(model, prompts, rule)
    outputs: list[list[int]] = [[] for _ in limits]
    sentences, tokens = list(range(len(limits))), prompts[:, -1]
    while sentences:
        logits = prefixes.step(tokens)  # (rows, vocabulary)
        if rule is not None and not logits.amax(-1).isfinite().all():
            raise all_banned()
        tokens = choose(logits)  # (rows,)
        going_on = []
        for row, (sentence, token) in enumerate(zip(sentences, tokens.tolist(), strict=True)):
            if token != eos:
                outputs[sentence].append(token)
                if len(outputs[sentence]) < limits[sentence]:
                    going_on.append(row)
        if 0 < len(going_on) < len(sentences):  # finished rows cost nothing further
            rows = tokens.new_tensor(going_on)
            prefixes.reorder(rows)
            tokens = tokens[rows]
        sentences = [sentences[row] for row in going_on]
    return outputs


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
