"""Connectionist temporal classification: many slots, of which repeats and blanks are dropped.

An alignment gives each slot a token or a blank. Those that collapse to y1 ... yT are the paths
through the states (blank, y1, blank, y2, ..., yT, blank) that, from one slot to the next, stay,
move on by one, or skip a blank between two different tokens.

`scores` is always (batch, slots, 2T + 1): the score of each such state's token at each slot.
In the class `CTC`, as in the other models, the argument `states` is the decoder's hidden states.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from genpapers.errors import UserError
from genpapers.glat.glancing import Masking
from genpapers.glat.model import NonAutoregressive, make_slots
from genpapers.models.embedding import look_up
from genpapers.text.special import BLANK, PAD

SLOTS_PER_SOURCE_TOKEN = 2
NEVER = -1e9  # not -infinity, whose gradient is undefined


def collapse(alignment: Tensor) -> Tensor:
    """Merge adjacent repeats, and only then drop blanks. Dropped slots become padding.

    The alignment and the result are (batch, slots).

    >>> collapse(torch.tensor([[8, 8, BLANK, 8, 9, 9]])).tolist()
    [[8, 0, 0, 8, 9, 0]]
    """
    repeated = alignment == F.pad(alignment[:, :-1], (1, 0), value=BLANK)
    return alignment.masked_fill(repeated | (alignment == BLANK), PAD)


def state_tokens(target: Tensor) -> Tensor:
    """Put blanks around the tokens of (batch, T), giving (batch, 2T + 1)."""
    tokens = target.new_full((len(target), 2 * target.size(1) + 1), BLANK)
    tokens[:, 1::2] = target
    return tokens


def can_align(target: Tensor, slots: Tensor) -> Tensor:
    """Say which targets fit: each token needs a slot, and each repeat a blank before it."""
    is_token = target != PAD
    repeats = (target[:, 1:] == target[:, :-1]) & is_token[:, 1:]
    return is_token.sum(1) + repeats.sum(1) <= slots.sum(1)


def sum_alignments(scores: Tensor, target: Tensor, slots: Tensor) -> Tensor:
    r"""Return :math:`\log \sum_{a \to Y} \exp \sum_t \text{score}(a_t)`, (batch,).

    Where the scores are log-probabilities, this is log p(Y | X).

    Args:
        scores: (batch, slots, 2T + 1), at each slot, of (blank, y1, blank, ..., yT, blank).
        target: (batch, T), the tokens y, padded on the right.
        slots: (batch, slots), false on padding.
    """
    table = alignment_table(scores, target, torch.logaddexp)
    return _endings(table, target, slots)[0].logsumexp(1)


def best_alignment(scores: Tensor, target: Tensor, slots: Tensor) -> Tensor:
    """Return the tokens of the best alignment that collapses to the target, (batch, slots).

    Viterbi's algorithm: the same recursion with a maximum for the sum, then a walk back.
    """
    table = alignment_table(scores, target, torch.maximum)
    totals, final_states = _endings(table, target, slots)
    state = final_states.gather(1, totals.argmax(1, keepdim=True))  # (batch, 1)
    arrivals = torch.stack(arrivals_at(table, _skip_scores(target)[:, None]), dim=-1)
    moves = arrivals.max(-1).indices[:, :-1] * slots[:, 1:, None]  # 0, 1 or 2; none on padding
    path = [state]
    for move in reversed(moves.unbind(1)):
        path.append((path[-1] - move.gather(1, path[-1])).clamp_min(0))
    return state_tokens(target).gather(1, torch.cat(path[::-1], dim=1)).masked_fill(~slots, PAD)


def alignment_table(
    scores: Tensor, target: Tensor, add: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    r"""Score the paths that reach each state s at each slot t, as (batch, slots, states).

    .. math:: \alpha_t(s) = \big(\alpha_{t-1}(s) + \alpha_{t-1}(s - 1) + \alpha_{t-1}(s - 2)\big)
              \, p_t(s)

    This is CTC's forward algorithm, over the states (blank, y1, blank, ..., yT, blank), and in
    logarithms. `add` is `torch.logaddexp` for the sum, or `torch.maximum` for the best path. The
    third term counts only where it skips a blank between two different tokens.
    """
    skip_scores = _skip_scores(target)
    # Before the first slot, every path is in state 0: log 1 there, and log 0 in the others.
    row = F.pad(scores.new_zeros(len(scores), 1), (0, scores.size(2) - 1), value=NEVER)
    rows = []
    for slot_scores in scores.unbind(1):
        stay, move, skip = arrivals_at(row, skip_scores)
        row = add(add(stay, move), skip) + slot_scores
        rows.append(row)
    return torch.stack(rows, dim=1)


def arrivals_at(row: Tensor, skip_scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the scores of reaching each state by staying, by moving on one, and by skipping one.

    `row` holds the previous slot's scores, (batch, states). `skip_scores` is 0 for a state that a
    skip may reach, and NEVER for the others.
    """
    padded = F.pad(row, (2, 0), value=NEVER)
    return row, padded[..., 1:-1], padded[..., :-2] + skip_scores


def _skip_scores(target: Tensor) -> Tensor:
    tokens = state_tokens(target)
    return torch.where(tokens == F.pad(tokens, (2, 0), value=BLANK)[:, :-2], NEVER, 0.0)


def _endings(table: Tensor, target: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
    """Return the last slot's scores of the last token and the last blank, and those states."""
    last_blank = 2 * (target != PAD).sum(1, keepdim=True)
    states = torch.cat([last_blank - 1, last_blank], dim=1)  # (batch, 2)
    last_slot = (slots.sum(1) - 1)[:, None, None].expand(-1, 1, table.size(2))
    return table.gather(1, last_slot)[:, 0].gather(1, states), states


class CTC(NonAutoregressive):
    """A non-autoregressive Transformer trained by connectionist temporal classification.

    It predicts no length, but fills twice as many slots as the source has tokens, with tokens and
    blanks. With `glancing=Glancing()` this is GLAT + CTC.
    """

    EMITS = (BLANK,)

    def loss(
        self, source: Tensor, target: Tensor, progress: Tensor | float = 0.0
    ) -> dict[str, Tensor]:
        r"""Return the CTC loss per target token. Glanced slots stay in it, as in GLAT's code.

        .. math:: -\log \sum_{a \to Y} \prod_t p(a_t \mid y_G, X)

        A pair whose target cannot fit its slots adds nothing; "unfit" is the share of such pairs.
        """
        if isinstance(self.glancing, Masking):
            raise UserError("CTC needs a first pass to align the target: give it a Glancing.")
        encoded, factor = self.encode(source), SLOTS_PER_SOURCE_TOKEN
        slots = make_slots(factor * encoded.lengths, factor * source.size(1))
        step = self.training_pass(encoded, target, slots, progress)
        fits = can_align(target, slots)
        # Each pair's weight in the mean, (batch,): 0 if unfit, else 1 / the fitting pairs' tokens.
        share = fits / ((target != PAD).sum(1) * fits).sum().clamp_min(1)
        # Every alignment has the same softmax denominators, so they come out of the sum (in logs).
        denominators = self.embedding.log_normaliser(step.states, share[:, None] * slots)
        numerators = sum_alignments(self.state_scores(step.states, target), target, slots)
        loss = denominators - (share * numerators).sum()
        return {"loss": loss, "unfit": (~fits).float().mean(), **step.shares()}

    def align(self, states: Tensor, target: Tensor, slots: Tensor) -> Tensor:
        """Return the target's likeliest alignment, which gives each slot a token or a blank."""
        return best_alignment(self.state_scores(states, target), target, slots)

    def state_scores(self, states: Tensor, target: Tensor) -> Tensor:
        """Return the logits of the target's own tokens and the blank, (batch, slots, 2T + 1)."""
        vectors = look_up(state_tokens(target), self.embedding.weight)
        return (states @ vectors.to(states.dtype).mT).float()
