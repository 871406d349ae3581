"""The training objectives of the one-pass models."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from genpapers.glat import ctc
from genpapers.glat.glancing import (
    Glancing,
    choose_slots,
    glance_counts,
    hamming,
    levenshtein,
    priorities,
)
from genpapers.glat.model import Encoded, OnePass, make_slots
from genpapers.models.embedding import cross_entropy, look_up
from genpapers.models.transformer import same_dropout
from genpapers.models.translator import LABEL_SMOOTHING
from genpapers.text.special import PAD

LENGTH_LOSS_WEIGHT = 0.1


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


def unglanced_loss(
    states: Tensor, embeddings: Tensor, target: Tensor, slots: Tensor, shown: Tensor, smooth: float
) -> Tensor:
    r"""Return the cross-entropy of the slots that were not shown, as a mean over all the batch's.

    .. math:: -\frac{1}{M} \sum_{t \notin G} \log p(y_t \mid y_G, X)
              \qquad p = \mathrm{softmax}(W h_t)

    Args:
        states: (batch, time, width), h above.
        embeddings: (vocabulary, width), W above.
        target: (batch, time), the reference tokens y.
        slots: (batch, time), false on padding.
        shown: (batch, time), true in the glanced set G. M slots are left.
        smooth: the share of each target's probability that is spread over the whole vocabulary.
    """
    return cross_entropy(states, embeddings, target, slots & ~shown, smooth)


@dataclass(frozen=True)
class Parts:
    """The pure functions of a training step. A reader's own may stand in for any of them."""

    hamming: Callable[[Tensor, Tensor, Tensor], Tensor] = hamming
    glance_counts: Callable[[Tensor, Tensor], Tensor] = glance_counts
    choose_slots: Callable[[Tensor, Tensor, Tensor], Tensor] = choose_slots
    unglanced_loss: Callable[..., Tensor] = unglanced_loss


PARTS = Parts()


def glance(
    model: OnePass,
    encoded: Encoded,
    target: Tensor,
    slots: Tensor,
    how: Glancing,
    ratio: Tensor,
    parts: Parts = PARTS,
) -> Glance:
    """Decode twice: once to see how wrong the model is, then with that much help."""
    inputs = model.decoder_inputs(encoded, slots)  # H
    with same_dropout(model.decoder):
        with torch.no_grad():
            first_pass = model.decode(encoded, inputs, slots)
            guess = model.embedding.best(first_pass)
            if model.ctc:  # a target has no slot-by-slot form until it is aligned
                target = ctc.best_alignment(_ctc_scores(model, first_pass, target), target, slots)
            measure = parts.hamming if how.count == "hamming" else levenshtein
            distance = measure(guess, target, slots)
            priority = priorities(how.choice, model.embedding, first_pass, target)
            shown = parts.choose_slots(parts.glance_counts(distance, ratio), slots, priority)
        second_pass = model.decode(encoded, model.reveal(inputs, target, shown), slots)
    return Glance(second_pass, shown, slots, guess, distance)


def glance_blindly(
    model: OnePass,
    encoded: Encoded,
    target: Tensor,
    slots: Tensor,
    how: Glancing,
    ratio: Tensor,
    parts: Parts = PARTS,
) -> Glance:
    """Decode once, with help that does not depend on how good the model is."""
    lengths = slots.sum(1)
    if how.count == "uniform":  # from 0 to T - 1 shown, so from 1 to T hidden
        counts = (torch.rand(len(slots), device=slots.device) * lengths).long()
    else:
        counts = parts.glance_counts(lengths, ratio)
    shown = parts.choose_slots(counts, slots, torch.rand(slots.shape, device=slots.device))
    inputs = model.reveal(model.decoder_inputs(encoded, slots), target, shown)
    return Glance(model.decode(encoded, inputs, slots), shown, slots)


def glm_loss(
    model: OnePass,
    how: Glancing | None,
    source: Tensor,
    target: Tensor,
    progress: Tensor,
    parts: Parts = PARTS,
) -> dict[str, Tensor]:
    r"""Return the glancing language model's loss per token, plus a little for the length.

    .. math:: -\sum_{t \notin G} \log p(y_t \mid y_G, X)

    With nothing shown this is vanilla NAT; with a uniform count it is the masked language model.
    """
    encoded = model.read(source)
    slots = target != PAD  # training always uses the true length
    step = _train_pass(model, encoded, target, slots, how, progress, parts)
    weight = model.embedding.weight
    words = parts.unglanced_loss(step.states, weight, target, slots, step.shown, LABEL_SMOOTHING)
    length = model.length_loss(encoded, slots.sum(1))
    return {"loss": words + LENGTH_LOSS_WEIGHT * length, **step.shares()}


def ctc_loss(
    model: OnePass,
    how: Glancing | None,
    source: Tensor,
    target: Tensor,
    progress: Tensor,
    parts: Parts = PARTS,
) -> dict[str, Tensor]:
    r"""Return the CTC loss per target token. Glanced slots stay in it, as in GLAT's code.

    .. math:: -\log \sum_{a \to Y} \prod_t p(a_t \mid y_G, X)

    A pair whose target cannot fit its slots adds nothing; "unfit" is the share of such pairs.
    """
    encoded = model.read(source)
    factor = ctc.SLOTS_PER_SOURCE_TOKEN
    slots = make_slots(factor * encoded.lengths, factor * source.size(1))
    step = _train_pass(model, encoded, target, slots, how, progress, parts)
    fits = ctc.can_align(target, slots)
    share = fits / ((target != PAD).sum(1) * fits).sum().clamp_min(1)  # (batch,)
    # Every alignment has the same softmax denominators, so they come out of the sum.
    denominators = model.embedding.log_normaliser(step.states, share[:, None] * slots)
    numerators = ctc.sum_alignments(_ctc_scores(model, step.states, target), target, slots)
    loss = denominators - (share * numerators).sum()
    return {"loss": loss, "unfit": (~fits).float().mean(), **step.shares()}


def _train_pass(
    model: OnePass,
    encoded: Encoded,
    target: Tensor,
    slots: Tensor,
    how: Glancing | None,
    progress: Tensor,
    parts: Parts = PARTS,
) -> Glance:
    if how is None:
        states = model.decode(encoded, model.decoder_inputs(encoded, slots), slots)
        return Glance(states, torch.zeros_like(slots), slots)
    step = glance if how.adaptive else glance_blindly
    return step(model, encoded, target, slots, how, how.ratio(progress), parts)


def _ctc_scores(model: OnePass, states: Tensor, target: Tensor) -> Tensor:
    """Return the logits of the target's own tokens and the blank, (batch, slots, 2T + 1)."""
    vectors = look_up(ctc.state_tokens(target), model.embedding.weight)
    return (states @ vectors.to(states.dtype).mT).float()
