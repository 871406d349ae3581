"""One matrix that embeds tokens and scores them.

The logits of a batch are the largest tensor in a small model, so they are made a few rows at a
time and never kept.
"""

from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.text.special import FIRST_WORD
from genpapers.training.device import argmax, fixed_linear, logit_rows


class Lexicon(nn.Module):
    """Tied input and output embeddings. Of the special tokens, only `emits` can be decoded."""

    forbidden: Tensor

    def __init__(self, vocabulary: int, width: int, emits: tuple[int, ...] = ()) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(vocabulary, width) / width**0.5)
        forbidden = torch.tensor(
            [0 if token in emits else -torch.inf for token in range(FIRST_WORD)]
        )
        self.register_buffer("forbidden", forbidden, persistent=False)
        self._fixed: Callable[[Tensor], Tensor] | None = None

    def fix(self) -> None:
        """Speed up `logits` in inference mode. The weights must not change or move afterwards."""
        self._fixed = fixed_linear(self.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        """Embed (...) token ids as (..., width), with features of about unit size."""
        return F.embedding(tokens, self.weight) * self.weight.size(1) ** 0.5

    def frequent(self, tokens: Tensor) -> Tensor:
        """Embed tokens of which a batch holds hundreds, whose gradient bfloat16 cannot add up."""
        scale = self.weight.size(1) ** 0.5
        return (F.embedding(tokens, self.weight.float()) * scale).to(self.weight.dtype)

    def logits(self, states: Tensor) -> Tensor:
        """Score (rows, width) as (rows, vocabulary), for decoding."""
        if self._fixed and torch.is_inference_mode_enabled():
            logits = self._fixed(states)
        else:
            logits = F.linear(states, self.weight)
        logits[:, :FIRST_WORD].add_(self.forbidden)
        return logits

    def best(self, states: Tensor) -> Tensor:
        """Return the likeliest token at each position of (..., width)."""
        tokens = [argmax(logits) for logits in self.logits_in_parts(states)]
        return torch.cat(tokens).view(states.shape[:-1])

    def best_with_log_probability(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return the likeliest tokens, and how likely they are."""
        best = [(argmax(x), x.log_softmax(-1).amax(-1)) for x in self.logits_in_parts(states)]
        tokens, scores = (
            torch.cat(part).view(states.shape[:-1]) for part in zip(*best, strict=True)
        )
        return tokens, scores.float()

    def log_probability(self, states: Tensor, tokens: Tensor) -> Tensor:
        """Return the log-probability that decoding gives to one token at each position."""
        parts = tokens.reshape(-1, 1).split(logit_rows(self.weight))
        scores = [
            logits.log_softmax(-1).gather(1, part)
            for logits, part in zip(self.logits_in_parts(states), parts, strict=True)
        ]
        return torch.cat(scores).view(tokens.shape).float()

    def cross_entropy(self, states: Tensor, tokens: Tensor, keep: Tensor, smooth: float) -> Tensor:
        """Return `cross_entropy` under these embeddings."""
        return cross_entropy(states, self.weight, tokens, keep, smooth)

    def log_normaliser(self, states: Tensor, share: Tensor) -> Tensor:
        r"""Return :math:`\sum_t \text{share}_t \log \sum_v e^{w_v h_t}`, a scalar."""
        return _LogNormaliser.apply(states.flatten(0, -2), self.weight, share.flatten())

    def logits_in_parts(self, states: Tensor) -> Iterator[Tensor]:
        """Yield the `logits` of (..., width), a few rows at a time."""
        return map(self.logits, states.flatten(0, -2).split(logit_rows(self.weight)))


def cross_entropy(
    states: Tensor, weight: Tensor, tokens: Tensor, keep: Tensor, smooth: float
) -> Tensor:
    r"""Return the label-smoothed cross-entropy, averaged where `keep` is true.

    .. math:: \log \sum_v e^{w_v h} - ((1 - \epsilon) w_y + \epsilon \bar{w}) h

    Args:
        states: (batch, time, width), h above.
        weight: (vocabulary, width), the embeddings w.
        tokens: (batch, time), the right tokens y.
        keep: (batch, time) booleans.
        smooth: epsilon, the probability that is spread over the whole vocabulary.
    """
    share = keep / keep.sum().clamp_min(1)
    aim = torch.lerp(F.embedding(tokens, weight), weight.mean(0), smooth)
    normaliser = _LogNormaliser.apply(states.flatten(0, -2), weight, share.flatten())
    return normaliser - ((aim * states).sum(-1) * share).sum()


class _LogNormaliser(torch.autograd.Function):
    """The gradient of a log-sum-exp is the softmax, so take it while each part is in the cache."""

    @staticmethod
    def forward(context: Any, states: Tensor, weight: Tensor, share: Tensor) -> Tensor:
        total = share.new_zeros(())
        state_gradients, weight_gradient = [], torch.zeros_like(weight, dtype=share.dtype)
        rows = logit_rows(weight)
        for part, part_share in zip(states.split(rows), share.split(rows), strict=True):
            logits = part @ weight.T  # (rows, vocabulary)
            probabilities = logits.softmax(-1)
            total += part_share @ (logits.amax(-1) - probabilities.amax(-1).to(total.dtype).log())
            scale = part_share[:, None].to(part.dtype)
            state_gradients.append(probabilities @ weight * scale)
            weight_gradient += probabilities.T @ (part * scale)
        context.save_for_backward(torch.cat(state_gradients), weight_gradient.to(weight.dtype))
        return total

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        state_gradient, weight_gradient = context.saved_tensors
        return state_gradient * upstream[0], weight_gradient * upstream[0], None
