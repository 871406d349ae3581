"""Greedy search."""

from collections.abc import Sequence

from torch import Tensor

from genpapers.search.steps import Steps
from genpapers.training.device import argmax


def greedy_search(model: Steps, first: Tensor, limits: Sequence[int], eos: int) -> list[list[int]]:
    r"""Take :math:`y_t = \arg\max_y p(y \mid y_{<t})` until each row ends.

    Args:
        model: has read everything before `first`.
        first: (batch,), the token that each row goes on from.
        limits: the most steps for each row, at least 1.
        eos: the token that ends a row. It is not returned.
    """
    outputs: list[list[int]] = [[] for _ in limits]
    sentences, tokens = list(range(len(limits))), first
    while sentences:
        tokens = argmax(model.step(tokens))  # (rows,)
        going_on = []
        for row, (sentence, token) in enumerate(zip(sentences, tokens.tolist(), strict=True)):
            if token != eos:
                outputs[sentence].append(token)
                if len(outputs[sentence]) < limits[sentence]:
                    going_on.append(row)
        if 0 < len(going_on) < len(sentences):  # finished rows cost nothing further
            rows = tokens.new_tensor(going_on)
            model.reorder(rows)
            tokens = tokens[rows]
        sentences = [sentences[row] for row in going_on]
    return outputs
