"""Penalized sampling: four ways to make a token less likely once it has occurred.

Logits are (rows, vocabulary). `history` is each row's tokens so far, (rows, time), with the code
and the prompt, and padded on the left with NOTHING. At theta = 1, no rule does anything.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from genpapers.errors import UserError, check_rule
from genpapers.search.steps import NOTHING

NATS = 5.0  # for each unit of theta - 1, so that 1.2 is a good value here too


def paper(logits: Tensor, history: Tensor, theta: float) -> Tensor:
    r"""Divide a seen token's logit by theta. If the logit is negative, that is a reward.

    .. math:: u'_i = u_i / \theta \quad \text{if token } i \text{ was seen}
    """
    return torch.where(seen(logits, history), logits / theta, logits)


def sign_aware(logits: Tensor, history: Tensor, theta: float) -> Tensor:
    r"""Divide a seen token's logit by theta, or multiply it if negative, as Hugging Face does.

    .. math:: u'_i = \min(u_i / \theta, \; u_i \theta) \quad \text{if token } i \text{ was seen}
    """
    lowered = torch.where(logits < 0, logits * theta, logits / theta)
    return torch.where(seen(logits, history), lowered, logits)


def log_softmax(logits: Tensor, history: Tensor, theta: float) -> Tensor:
    r"""Multiply a seen token's log-probability by theta. A near-certain token hardly feels it.

    .. math:: u'_i = \theta \log p_i \quad \text{if token } i \text{ was seen, and else } \log p_i
    """
    return sign_aware(logits.log_softmax(-1), history, theta)


def by_length(logits: Tensor, history: Tensor, theta: float) -> Tensor:
    r"""Subtract 5 (theta - 1) for each token of the longest phrase that a token would repeat.

    .. math:: u'_i = u_i - 5 \, (\theta - 1) \, L_i

    :math:`L_i` is that phrase's length. This rule is ours. A common word pays little, and the price
    of a loop keeps rising until the model leaves it, however sure the model is.

    >>> by_length(torch.zeros(1, 4), torch.tensor([[1, 2, 3, 1, 2]]), theta=1.2)
    tensor([[ 0., -1., -1., -3.]])
    """
    # For each earlier position: how long a phrase its token would repeat, if it were written now.
    matching = history != NOTHING
    lengths = matching.to(logits.dtype)
    for back in range(1, history.size(1)):
        same = history[:, :-back] == history[:, -back, None]
        matching = matching & torch.nn.functional.pad(same, (back, 0))
        if not matching.any():
            break
        lengths = lengths + matching
    longest = torch.zeros_like(logits).scatter_reduce(1, history.clamp_min(0), lengths, "amax")
    return logits - NATS * (theta - 1) * longest


def seen(logits: Tensor, history: Tensor) -> Tensor:
    """Say which tokens each row holds, as (rows, vocabulary)."""
    is_token = (history != NOTHING).to(logits.dtype)
    return torch.zeros_like(logits).scatter_add(1, history.clamp_min(0), is_token) > 0


# The names that the command line and the notebook's menu offer.
RULES = {rule.__name__: rule for rule in (paper, sign_aware, log_softmax, by_length)}


@dataclass(frozen=True)
class Penalty:
    """A repetition penalty: a rule like those above, and its strength.

    `shift` is added to all logits first. That changes no probability, and so tests the rule.
    """

    rule: Callable[[Tensor, Tensor, float], Tensor] = by_length
    theta: float = 1.2
    shift: float = 0.0

    def __post_init__(self) -> None:
        check_rule("A penalty's rule", self.rule, "logits", "history", "theta")
        if not 1 <= self.theta < math.inf:
            raise UserError(f"theta must be 1, for no penalty, or more; got {self.theta!r}.")

    def __call__(self, logits: Tensor, history: Tensor) -> Tensor:
        return logits if self.theta == 1 else self.rule(logits + self.shift, history, self.theta)


NO_PENALTY = Penalty(theta=1.0)
