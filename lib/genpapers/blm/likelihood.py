r"""The probability of a sentence under a model that writes in any order.

.. math:: p(x) = \sum_\sigma \prod_t p(a_t \mid c_t)
          \qquad \log p(x) \ge \log n! + \frac{1}{n!} \sum_\sigma \sum_t \log p(a_t \mid c_t)

Sentences are (batch, time), padded on the right.
"""

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from genpapers.blm.canvas import random_order, random_step
from genpapers.errors import UserError
from genpapers.text.special import PAD

if TYPE_CHECKING:
    from genpapers.blm.model import AnyOrder

SCORING_TOKENS = 8192
MOST_ENUMERATED = 16


def naive_loss(model: "AnyOrder", tokens: Tensor) -> Tensor:
    r"""Draw an order and a step; return :math:`-\log n! - n \log p(a_t \mid c_t)`, as (batch,)."""
    n, order = (tokens != PAD).sum(1), random_order(tokens)
    t = random_step(n + model.stops)
    hidden = (order >= t) & (tokens != PAD)
    action = model.action_log_probs(tokens, hidden, scored=hidden & (order == t)).sum(1)
    return -torch.lgamma(n + 1) - (n + model.stops) * action


def bound_loss(actions: Tensor, hidden: Tensor, n: Tensor, stops: bool = False) -> Tensor:
    r"""Estimate minus the bound of each sentence from one canvas, as (batch,).

    .. math:: -\log n! - \frac{n}{n - t} \sum_{j \text{ hidden}} \log p(a_j \mid c_t)

    Args:
        actions: (batch, columns), log p of each action that could come next, and 0 elsewhere.
        hidden: (batch, time), true for the n - t words that are still to write.
        n: (batch,), the sentences' lengths.
        stops: the model takes one more step, to stop. BLM does not.
    """
    return -torch.lgamma(n + 1) - (n + stops) * actions.sum(1) / hidden.sum(1).clamp_min(1)


def efficient_loss(model: "AnyOrder", tokens: Tensor, hidden: Tensor) -> Tensor:
    """Score every action that could come next on one canvas, since one pass serves them all.

    Over the canvases of `model.hide`, its mean is that of `naive_loss`: minus the bound.
    """
    actions = model.action_log_probs(tokens, hidden, scored=hidden)
    return bound_loss(actions, hidden, (tokens != PAD).sum(1), model.stops)


def monte_carlo(trajectories: Tensor, n: int) -> Tensor:
    r"""Return :math:`\log \hat{p}(x) = \log n! - \log m + \log \sum_i p(x, \sigma_i)`.

    `trajectories` holds log p(x, sigma) for m uniform orders in its last dimension.
    """
    # Averaging the logarithms instead would give the bound, whatever m is.
    return math.lgamma(n + 1) - math.log(trajectories.size(-1)) + trajectories.logsumexp(-1)


def random_trajectories(
    model: "AnyOrder", sentence: Tensor, orders: int, generator: torch.Generator
) -> Tensor:
    """Return log p(x, sigma) of one sentence, (n,), for each of several uniform orders."""
    n, steps = len(sentence), len(sentence) + model.stops
    order = random_order(sentence.expand(orders, n), generator).repeat(steps, 1)
    t = torch.arange(steps, device=sentence.device).repeat_interleave(orders)[:, None]
    actions = _score(model, sentence, hidden=order >= t, scored=order == t)
    return actions.sum(1).view(steps, orders).sum(0)


def sum_orders(actions: Tensor) -> float:
    r"""Return log p(x) exactly: the sum over n! orders, from the 2^n canvases that they share.

    .. math:: F(\emptyset) = 1 \qquad F(S) = \sum_{j \in S} F(S - j) \, p(a_j \mid S - j)

    `actions[s, j]`, of (2^n, n), is log p of writing word j on the canvas that shows the words
    whose bits are set in s. It means nothing where s already holds j.
    """
    n = actions.size(1)
    canvases, words = torch.arange(2**n), torch.arange(n)
    shows = (canvases[:, None] & 2**words).bool()  # (2^n, n): whether S holds j
    log_f = actions.new_zeros(2**n)
    for size in range(1, n + 1):
        now = canvases[shows.sum(1) == size]  # every S of this size, at once
        before = now[:, None] ^ 2**words  # S - j, for each j that S holds
        ways = log_f[before] + actions[before, words]
        log_f[now] = ways.masked_fill(~shows[now], -torch.inf).logsumexp(1)
    return float(log_f[-1])


class Lattice:
    """Every canvas on the way to one short sentence: 2^n of them, where there are n! orders.

    A canvas is numbered by the set of positions that it shows, as bits. Positions outside
    `missing` are shown from the start.
    """

    def __init__(self, model: "AnyOrder", sentence: Tensor, missing: range | None = None) -> None:
        positions = list(range(len(sentence)) if missing is None else missing)
        self.n = len(positions)
        if self.n > MOST_ENUMERATED:
            raise UserError(
                f"{self.n} words are too many to enumerate; the limit is {MOST_ENUMERATED}."
            )
        hidden = torch.zeros(2**self.n, len(sentence), dtype=torch.bool)
        hidden[:, positions] = torch.arange(2**self.n)[:, None] >> torch.arange(self.n) & 1 == 0
        hidden = hidden.to(sentence.device)
        table = _score(model, sentence, hidden, hidden).cpu().double()
        self.actions, self.stop = table[:, positions], float(table[-1, -1])

    def exact(self) -> float:
        """Return log p(x)."""
        return sum_orders(self.actions) + self.stop

    def best_trajectory(self) -> float:
        """Return the largest log p(x, sigma), which is what a search looks for."""
        actions, best = self.actions.tolist(), [0.0]  # of the ways to reach each canvas
        for canvas in range(1, 2**self.n):
            steps = ((canvas - 2**j, j) for j in range(self.n) if canvas >> j & 1)
            best.append(max(best[before] + actions[before][j] for before, j in steps))
        return best[-1] + self.stop

    def bound(self) -> float:
        """Return Jensen's bound. A share t! (n - t - 1)! / n! of the orders takes each action."""
        shown = [canvas.bit_count() for canvas in range(2**self.n - 1)]
        shares = torch.tensor([1 / (math.comb(self.n, t) * (self.n - t)) for t in shown])
        return (
            math.lgamma(self.n + 1) + float(shares.double() @ self.actions[:-1].sum(1)) + self.stop
        )

    def trajectories(self, orders: Tensor) -> Tensor:
        """Return log p(x, sigma) for (..., n) lists of positions, in the order of writing."""
        bits = 1 << orders
        return self.actions[bits.cumsum(-1) - bits, orders].sum(-1) + self.stop


@torch.inference_mode()
def _score(model: "AnyOrder", sentence: Tensor, hidden: Tensor, scored: Tensor) -> Tensor:
    rows = max(1, SCORING_TOKENS // len(sentence))
    parts = zip(hidden.split(rows), scored.split(rows), strict=True)
    return torch.cat([model.action_log_probs(sentence.expand_as(h), h, s) for h, s in parts])
