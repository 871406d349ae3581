"""Greedy search, and the loop that it shares with sampling."""

from collections.abc import Callable, Sequence

from torch import Tensor

from genpapers.backend.device import argmax
from genpapers.search.steps import Prefixes, Rule, Steps, all_banned, check_limits


def greedy_search(
    model: Steps, prompts: Tensor, limits: Sequence[int], eos: int | None, rule: Rule | None = None
) -> list[list[int]]:
    r"""Take :math:`y_t = \arg\max_y p(y \mid y_{<t})` until each row ends.

    Args:
        model: has read all of `prompts` but the last column.
        prompts: (batch, time), padded on the left with LEFT_PAD. For a translator, a column of BOS.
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
