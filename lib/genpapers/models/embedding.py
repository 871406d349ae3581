"""The tied embedding: one matrix that embeds tokens, and is the LM head that scores them."""

from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.backend.device import argmax, fixed_linear, logit_rows
from genpapers.backend.softmax import log_normalisers, summed_log_normaliser
from genpapers.text.special import FIRST_WORD


class TiedEmbedding(nn.Module):
    """Tied embeddings: one (vocabulary, width) matrix is the input embedding and the LM head.

    `emits` lists the special tokens that the model may write, such as EOS. `logits` gives the
    other special tokens -infinity.
    """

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
        weight = self.weight
        return look_up(tokens, weight).mul_(weight.size(1) ** 0.5).to(weight.dtype)

    def logits(self, states: Tensor) -> Tensor:
        """Apply the LM head: turn hidden states, (rows, width), into (rows, vocabulary)."""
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
        """Return the likeliest token at each position of (..., width), and its log-probability."""
        best = [(argmax(x), x.log_softmax(-1).amax(-1)) for x in self.logits_in_parts(states)]
        tokens, scores = (
            torch.cat(part).view(states.shape[:-1]) for part in zip(*best, strict=True)
        )
        return tokens, scores.float()

    def log_probability(self, states: Tensor, tokens: Tensor) -> Tensor:
        """Return the log-probability of each of `tokens`, (...), given its state, (..., width)."""
        parts = tokens.reshape(-1, 1).split(logit_rows(self.weight))
        scores = [
            logits.log_softmax(-1).gather(1, part)
            for logits, part in zip(self.logits_in_parts(states), parts, strict=True)
        ]
        return torch.cat(scores).view(tokens.shape).float()

    def shared_log_probabilities(self, states: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
        """Return log softmax(W h)[token] for pairs of a row of `states` and a token, to train on.

        `states` is (states, width); `rows`, `tokens` and the result have one entry for each pair.
        Pairs with the same row share its softmax, which is a small model's largest cost.
        """
        used, which = rows.unique(return_inverse=True)
        normalisers = log_normalisers(states[used], self.weight, self.forbidden)
        return (look_up(tokens, self.weight) * look_up(rows, states)).sum(-1) - normalisers[which]

    def cross_entropy(self, states: Tensor, tokens: Tensor, keep: Tensor, smooth: float) -> Tensor:
        """Return the cross-entropy of `tokens` given `states`, averaged where `keep` is true."""
        return cross_entropy(states, self.weight, tokens, keep, smooth)

    def log_normaliser(self, states: Tensor, share: Tensor) -> Tensor:
        r"""Return the softmax's log-denominators, summed over positions with the weights `share`.

        .. math:: \sum_t \text{share}_t \log \sum_v e^{w_v h_t}
        """
        return summed_log_normaliser(states, self.weight, share)

    def logits_in_parts(self, states: Tensor) -> Iterator[Tensor]:
        """Yield the `logits` of (..., width), a few rows at a time, to save memory."""
        return map(self.logits, states.flatten(0, -2).split(logit_rows(self.weight)))


def cross_entropy(
    states: Tensor, weight: Tensor, tokens: Tensor, keep: Tensor, smooth: float
) -> Tensor:
    r"""Return the label-smoothed cross-entropy, averaged where `keep` is true.

    .. math:: \log \sum_v e^{w_v h} - ((1 - \epsilon) w_y + \epsilon \bar{w}) h

    The second term is the right token's logit, mixed with the mean logit. This equals
    `F.cross_entropy(states @ weight.T, ...)`, but never holds the whole batch's logits.

    Args:
        states: (batch, time, width), h above.
        weight: (vocabulary, width), the embeddings w.
        tokens: (batch, time), the right tokens y.
        keep: (batch, time) booleans.
        smooth: epsilon, the probability that is spread over the whole vocabulary.
    """
    share = keep / keep.sum().clamp_min(1)  # each position's weight in the mean
    logit = (look_up(tokens, weight) * states).sum(-1)  # the right token's, (batch, time)
    if smooth:
        logit = logit.lerp((weight.mean(0) * states).sum(-1).to(logit.dtype), smooth)
    return summed_log_normaliser(states, weight, share) - (logit * share).sum()


def look_up(tokens: Tensor, weight: Tensor) -> Tensor:
    """Return each token's row of `weight`, in float32 at least.

    A common token's gradient is a sum of hundreds of like terms. A CPU would add those up in
    bfloat16, where the sum soon stops growing.
    """
    if weight.dtype == torch.bfloat16:
        weight = weight.float()
    return F.embedding(tokens, weight)
