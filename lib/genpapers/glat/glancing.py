"""Glancing sampling: how many reference tokens to show the decoder, and which.

Token tensors and masks are (batch, time), and `slots` is false on padding.
"""

from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from genpapers.models.embedding import TiedEmbedding

Count = Literal["hamming", "levenshtein", "length", "uniform"]
Choice = Literal["random", "p_ref", "one_minus_p_ref", "most_confident", "least_confident"]


@dataclass(frozen=True)
class Glancing:
    """A way to glance. The defaults are GLAT; the rest are the paper's ablations.

    Attributes:
        start: the ratio lambda when training begins.
        end: the ratio when it ends.
        count: what lambda multiplies: a distance between the first pass and the reference, or
            the reference's length. "uniform" ignores lambda and draws a count, as Mask-Predict.
        choice: which slots are shown.
    """

    start: float = 0.5
    end: float = 0.3
    count: Count = "hamming"
    choice: Choice = "random"

    @property
    def adaptive(self) -> bool:
        """Say whether the count depends on a first pass."""
        return self.count in ("hamming", "levenshtein")

    def ratio(self, progress: Tensor) -> Tensor:
        """Return lambda, which falls in a straight line over this run, however short it is."""
        return self.start + (self.end - self.start) * progress


def hamming(guess: Tensor, target: Tensor, slots: Tensor) -> Tensor:
    r"""Return :math:`d = \sum_t [\hat{y}_t \ne y_t]` for each sentence, (batch,)."""
    return ((guess != target) & slots).sum(1)


def levenshtein(guess: Tensor, target: Tensor, slots: Tensor) -> Tensor:
    """Return the fewest insertions, deletions and changes that turn each guess into its target."""
    columns = torch.arange(target.size(1) + 1, device=target.device)
    row = columns.expand(len(target), -1)  # distances from a prefix of the guess to each prefix
    different = (guess[:, :, None] != target[:, None, :]).long()
    for t in range(guess.size(1)):
        changed_or_deleted = torch.minimum(row[:, :-1] + different[:, t], row[:, 1:] + 1)
        following = F.pad(changed_or_deleted, (1, 0), value=t + 1)
        following = (following - columns).cummin(1).values + columns  # any run of insertions
        row = torch.where(slots[:, t, None], following, row)
    return row.gather(1, slots.sum(1, keepdim=True))[:, 0]


def glance_counts(distance: Tensor, ratio: Tensor | float) -> Tensor:
    r"""Return how many reference tokens each sentence is shown: the worse the guess, the more.

    .. math:: S = \lfloor \lambda \, d(Y, \hat{Y}) \rfloor

    The paper does not say how to round; its code rounds down.

    Example:
        >>> glance_counts(torch.tensor([7, 1]), 0.5).tolist()
        [3, 0]
    """
    return (ratio * distance + 1e-4).floor().long()  # lest 0.7 × 10 come out as 6.9999


def choose_slots(counts: Tensor, slots: Tensor, priority: Tensor) -> Tensor:
    """Mark the `counts` slots of highest priority. Random priorities give a uniform choice.

    Example:
        >>> slots, priority = torch.tensor([[True, True, False]]), torch.tensor([[0.1, 0.5, 0.9]])
        >>> choose_slots(torch.tensor([1]), slots, priority).tolist()
        [[False, True, False]]
    """
    order = priority.masked_fill(~slots, -torch.inf).argsort(dim=1, descending=True, stable=True)
    return order.argsort(dim=1) < counts[:, None]  # each slot's rank, against the count


def priorities(choice: Choice, embedding: TiedEmbedding, states: Tensor, target: Tensor) -> Tensor:
    """Rank the slots by one of the five strategies, given the first pass's states."""
    noise = torch.rand(target.shape, device=target.device)
    if choice == "random":
        return noise
    if choice in ("most_confident", "least_confident"):
        _, confidence = embedding.best_with_log_probability(states)
        return confidence if choice == "most_confident" else -confidence
    p_ref = embedding.log_probability(states, target).exp()
    weight = p_ref if choice == "p_ref" else 1 - p_ref
    # The largest u^(1/w) are a draw without replacement, in proportion to the weights w.
    return noise.clamp_min(1e-9).log() / weight.clamp_min(1e-9)
