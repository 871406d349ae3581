"""Glancing sampling: how many reference tokens to show the decoder, and which.

A slot is a position of the decoder. Tokens and masks are (batch, time), and the mask `slots` is
false on padding. The paper's lambda is the glancing ratio: tokens shown for each wrong one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from genpapers.errors import check_rule
from genpapers.glat.inputs import Encoded
from genpapers.models.embedding import TiedEmbedding
from genpapers.models.transformer import same_dropout

if TYPE_CHECKING:
    from genpapers.glat.model import NonAutoregressive


@dataclass(frozen=True)
class Linear:
    """A linear schedule for the glancing ratio: `start` at progress 0, and `end` at progress 1."""

    start: float
    end: float

    def __call__(self, progress: Tensor | float) -> Tensor | float:
        return self.start + (self.end - self.start) * progress


def hamming(guess: Tensor, target: Tensor, slots: Tensor) -> Tensor:
    r"""Return each sentence's Hamming distance :math:`d = \sum_t [\hat{y}_t \ne y_t]`, (batch,).

    Args:
        guess: (batch, time), the first pass's tokens.
        target: (batch, time), the reference tokens y.
        slots: (batch, time), false on padding.
    """
    return ((guess != target) & slots).sum(1)


def levenshtein(guess: Tensor, target: Tensor, slots: Tensor) -> Tensor:
    """Return the fewest insertions, deletions and changes that turn each guess into its target."""
    columns = torch.arange(target.size(1) + 1, device=target.device)
    row = columns.expand(len(target), -1)  # distances from a prefix of the guess to each prefix
    different = (guess[:, :, None] != target[:, None, :]).long()
    for t in range(guess.size(1)):
        changed_or_deleted = torch.minimum(row[:, :-1] + different[:, t], row[:, 1:] + 1)
        next_row = F.pad(changed_or_deleted, (1, 0), value=t + 1)
        next_row = (next_row - columns).cummin(1).values + columns  # any run of insertions
        row = torch.where(slots[:, t, None], next_row, row)
    return row.gather(1, slots.sum(1, keepdim=True))[:, 0]


def glance_counts(distance: Tensor, ratio: Tensor | float) -> Tensor:
    r"""Return how many reference tokens each sentence is shown: the worse the guess, the more.

    .. math:: S = \lfloor \lambda \, d(Y, \hat{Y}) \rfloor

    `distance` is d, (batch,), and `ratio` is lambda. The paper does not say how to round; its code
    rounds down.

    Example:
        >>> glance_counts(torch.tensor([7, 1]), 0.5).tolist()
        [3, 0]
    """
    return (ratio * distance + 1e-4).floor().long()  # lest 0.7 × 10 come out as 6.9999


def uniform_counts(lengths: Tensor, ratio: Tensor | float) -> Tensor:
    """Mask-Predict's count: show 0 to T - 1 tokens, all equally likely, whatever the ratio."""
    return (torch.rand(len(lengths), device=lengths.device) * lengths).long()


def choose_slots(counts: Tensor, slots: Tensor, priority: Tensor) -> Tensor:
    """Mark the `counts` slots of highest priority. Random priorities give a uniform choice.

    Args:
        counts: (batch,), how many slots to mark in each row.
        slots: (batch, time), false on padding, which is never marked.
        priority: (batch, time).

    Example:
        >>> slots, priority = torch.tensor([[True, True, False]]), torch.tensor([[0.1, 0.5, 0.9]])
        >>> choose_slots(torch.tensor([1]), slots, priority).tolist()
        [[False, True, False]]
    """
    order = priority.masked_fill(~slots, -torch.inf).argsort(dim=1, descending=True, stable=True)
    return order.argsort(dim=1) < counts[:, None]  # each slot's rank, against the count


# Five rules for `Glancing.choice`. Each takes the first pass's states, (batch, time, width), and
# returns a priority for every slot, (batch, time). The slots of highest priority are shown.


def at_random(embedding: TiedEmbedding, states: Tensor, target: Tensor) -> Tensor:
    """GLAT's own choice: every slot is as likely to be shown as any other."""
    return torch.rand(target.shape, device=target.device)


def p_ref(embedding: TiedEmbedding, states: Tensor, target: Tensor) -> Tensor:
    """Draw slots in proportion to the first pass's probability of the reference token."""
    return _in_proportion_to(embedding.log_probability(states, target).exp())


def one_minus_p_ref(embedding: TiedEmbedding, states: Tensor, target: Tensor) -> Tensor:
    """Draw slots in proportion to the first pass's probability of any other token."""
    return _in_proportion_to(1 - embedding.log_probability(states, target).exp())


def most_confident(embedding: TiedEmbedding, states: Tensor, target: Tensor) -> Tensor:
    """Show the slots where the first pass is surest of its own guess."""
    return embedding.best_with_log_probability(states)[1]


def least_confident(embedding: TiedEmbedding, states: Tensor, target: Tensor) -> Tensor:
    """Show the slots where the first pass is least sure of its own guess."""
    return -most_confident(embedding, states, target)


def _in_proportion_to(weights: Tensor) -> Tensor:
    """Return priorities whose highest are a draw without replacement, in proportion to `weights`.

    A weight w gets the logarithm of u^(1/w), for a uniform u.
    """
    noise = torch.rand(weights.shape, device=weights.device)
    return noise.clamp_min(1e-9).log() / weights.clamp_min(1e-9)


@dataclass(frozen=True)
class Glance:
    """What one glancing step did. Tokens and masks are (batch, time)."""

    states: Tensor  # of the pass that is trained, (batch, time, width)
    shown: Tensor  # the glanced set G
    slots: Tensor
    guess: Tensor | None = None  # the first pass, if there was one
    distance: Tensor | None = None  # d, (batch,)

    def shares(self) -> dict[str, Tensor]:
        """Return the shares of the batch's slots that were shown, and that were guessed wrong."""
        counts = {"glanced": self.shown, "wrong": self.distance}
        return {name: n.sum() / self.slots.sum() for name, n in counts.items() if n is not None}


@dataclass(frozen=True)
class Glancing:
    """Glancing sampling. The defaults are GLAT's; other rules give the paper's ablations.

    Attributes:
        ratio: gives lambda, from how far the training has come (0 to 1).
        count: `count(guess, target, slots)` gives the distance d of each guess from its reference,
            (batch,). The number of tokens shown is lambda times d, rounded down.
        choice: `choice(embedding, states, target)` gives each slot a priority, (batch, time), from
            the first pass's states. The slots of highest priority are shown.
    """

    ratio: Callable[[Tensor | float], Tensor | float] = Linear(0.5, 0.3)
    count: Callable[[Tensor, Tensor, Tensor], Tensor] = hamming
    choice: Callable[[TiedEmbedding, Tensor, Tensor], Tensor] = at_random

    def __post_init__(self) -> None:
        check_rule("ratio", self.ratio, "progress")
        check_rule("count", self.count, "guess", "target", "slots")
        check_rule("choice", self.choice, "embedding", "states", "target")

    def glance(
        self,
        model: "NonAutoregressive",
        encoded: Encoded,
        target: Tensor,
        slots: Tensor,
        progress: Tensor | float,
    ) -> Glance:
        """Decode twice: once to see how wrong the model is, then with that much help."""
        inputs = model.decoder_inputs(encoded, slots)  # H, (batch, time, width)
        with same_dropout(model.decoder):  # so the passes differ only in what they are shown
            with torch.no_grad():
                first_pass = model.decode(encoded, inputs, slots)  # (batch, time, width)
                guess = model.embedding.best(first_pass)  # the argmax, (batch, time)
                target = model.align(first_pass, target, slots)  # changes only CTC's target
                distance = self.count(guess, target, slots)  # d, (batch,)
                counts = glance_counts(distance, self.ratio(progress))  # S, (batch,)
                priority = self.choice(model.embedding, first_pass, target)
                shown = choose_slots(counts, slots, priority)  # G, a mask of (batch, time)
            second_pass = model.decode(encoded, model.reveal(inputs, target, shown), slots)
        return Glance(second_pass, shown, slots, guess, distance)


@dataclass(frozen=True)
class Masking:
    """Random masking: as `Glancing`, but with no first pass, so the count ignores the errors.

    Attributes:
        ratio: gives lambda, from how far the training has come (0 to 1).
        count: `count(lengths, ratio)` gives the number of tokens to show each sentence, (batch,).
    """

    ratio: Callable[[Tensor | float], Tensor | float] = Linear(0.5, 0.3)
    count: Callable[[Tensor, Tensor | float], Tensor] = glance_counts

    def __post_init__(self) -> None:
        check_rule("ratio", self.ratio, "progress")
        check_rule("count", self.count, "lengths", "ratio")

    def glance(
        self,
        model: "NonAutoregressive",
        encoded: Encoded,
        target: Tensor,
        slots: Tensor,
        progress: Tensor | float,
    ) -> Glance:
        """Decode once, with some of the reference shown in slots that are chosen at random."""
        counts = self.count(slots.sum(1), self.ratio(progress))
        shown = choose_slots(counts, slots, torch.rand(slots.shape, device=slots.device))
        inputs = model.reveal(model.decoder_inputs(encoded, slots), target, shown)
        return Glance(model.decode(encoded, inputs, slots), shown, slots)
