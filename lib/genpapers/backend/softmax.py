r"""The softmax's denominator, :math:`\log \sum_v e^{w_v h}`, with gradients written by hand.

The logits of a batch are the largest tensor in a small model, and autograd would pass over them
six times. The gradient of a log-sum-exp is just the softmax, so two products do instead.
"""

from typing import Any

import torch
from torch import Tensor

from genpapers.backend.device import logit_rows, softmax_in_place


def log_normalisers(states: Tensor, weight: Tensor, first_biases: Tensor) -> Tensor:
    """Return it for each row of (rows, width). `first_biases` are added to the first logits."""
    return _EachRow.apply(states, weight, first_biases)


def summed_log_normaliser(states: Tensor, weight: Tensor, share: Tensor) -> Tensor:
    """Return its sum over (..., width), where each position counts for its `share`, (...).

    With the shares known, the logits are made a few rows at a time and never kept.
    """
    return _Summed.apply(states.flatten(0, -2), weight, share.flatten())


def _normalise(logits: Tensor) -> tuple[Tensor, Tensor]:
    """Return the softmax p of each row, and its log-sum-exp, which is u - log p for any token."""
    best, probabilities = logits.amax(-1), softmax_in_place(logits)
    exact = torch.promote_types(logits.dtype, torch.float32)
    return probabilities, best - probabilities.amax(-1).to(exact).log()


class _EachRow(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, weight: Tensor, first_biases: Tensor) -> Tensor:
        logits = states @ weight.T  # (rows, vocabulary)
        logits[:, : len(first_biases)].add_(first_biases)
        probabilities, normalisers = _normalise(logits)
        context.save_for_backward(states, weight, probabilities)
        return normalisers

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        states, weight, probabilities = context.saved_tensors
        scale = upstream[0][:, None].to(states.dtype)
        return probabilities @ weight * scale, probabilities.T @ (states * scale), None


class _Summed(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, weight: Tensor, share: Tensor) -> Tensor:
        total = share.new_zeros(())
        state_gradients, weight_gradient = [], torch.zeros_like(weight, dtype=share.dtype)
        rows = logit_rows(weight)
        for part, part_share in zip(states.split(rows), share.split(rows), strict=True):
            probabilities, normalisers = _normalise(part @ weight.T)  # (rows, vocabulary)
            total += (part_share * normalisers).sum()
            scale = part_share[:, None].to(part.dtype)
            state_gradients.append(probabilities @ weight * scale)
            weight_gradient += probabilities.T @ (part * scale)
        context.save_for_backward(torch.cat(state_gradients), weight_gradient.to(weight.dtype))
        return total

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        state_gradient, weight_gradient = context.saved_tensors
        return state_gradient * upstream[0], weight_gradient * upstream[0], None
