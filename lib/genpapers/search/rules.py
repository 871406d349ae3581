"""Logit rules that reshape or truncate the next token's distribution, or ban tokens.

Each takes logits u as (rows, vocabulary) and returns new ones, with -infinity for a token that is
out. The next softmax renormalises, so the rules compose. Only a ban can remove every token.
Below, p = softmax(u), and H is its entropy in nats.
"""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from genpapers.backend.device import sort_descending
from genpapers.errors import UserError
from genpapers.search.steps import NOTHING, token_ids


def temperature(logits: Tensor, t: float) -> Tensor:
    r"""Divide the logits by t. The limits are allowed: t = 0 is greedy, and infinity is uniform.

    .. math:: p_i = \frac{\exp(u_i / t)}{\sum_j \exp(u_j / t)}
    """
    _need(t >= 0, "temperature must be 0 or more", t)
    if t == 0:
        return _only(logits, F.one_hot(logits.argmax(-1), logits.size(-1)).bool())
    gaps = logits - logits.amax(-1, keepdim=True)  # so that a tiny t cannot overflow
    return torch.where(gaps.isfinite() & (gaps < 0), gaps / t, gaps)


def top_k(logits: Tensor, k: int) -> Tensor:
    """Keep the k likeliest tokens, and any that tie with the last of them (Fan et al., 2018)."""
    _need(k >= 1 and k % 1 == 0, "top_k must be a whole number, 1 or more", k)
    last = logits.topk(min(int(k), logits.size(-1))).values[:, -1:]
    return _only(logits, logits >= last)


def nucleus(logits: Tensor, p: float) -> Tensor:
    """Keep the fewest likeliest tokens whose mass reaches p (Holtzman et al., 2020).

    >>> nucleus(torch.tensor([[0.5, 0.2, 0.15, 0.15]]).log(), 0.6).softmax(-1).round(decimals=2)
    tensor([[0.7100, 0.2900, 0.0000, 0.0000]])
    """
    _need(0 <= p <= 1, "nucleus must be from 0 to 1", p)
    if p == 1:  # rounding would lose the far tail
        return logits
    ranked = sort_descending(logits)
    mass = ranked.softmax(-1).cumsum(-1)
    size = 1 + (mass[:, :-1] < p).sum(-1, keepdim=True)  # the token that crosses p stays
    last = ranked.gather(1, size - 1)
    better, tied = logits > last, logits == last
    room = size - better.sum(-1, keepdim=True)  # for tokens that tie with the last
    return _only(logits, better | (tied & (tied.cumsum(-1) <= room)))


def typical(logits: Tensor, mass: float) -> Tensor:
    r"""Keep the tokens nearest the entropy H in surprise, up to this mass (Meister et al., 2023).

    .. math:: \mathrm{distance}_i = |-\log p_i - H|

    This is the one truncation that can drop the likeliest token.
    """
    _need(0 <= mass <= 1, "typical must be from 0 to 1", mass)
    if mass == 1:
        return logits
    distance = (-logits.log_softmax(-1) - entropy(logits)).abs()
    ranked, order = distance.sort(-1)
    reached = logits.softmax(-1).gather(1, order).cumsum(-1)
    last = (reached[:, :-1] < mass).sum(-1, keepdim=True)
    return _only(logits, distance <= ranked.gather(1, last))


def epsilon(logits: Tensor, least: float) -> Tensor:
    r"""Keep the tokens with :math:`p_i \ge \epsilon`, which is `least` (Hewitt et al., 2022)."""
    _need(0 <= least <= 1, "epsilon must be from 0 to 1", least)
    return _at_least(logits, least)


def eta(logits: Tensor, least: float) -> Tensor:
    r"""Keep the tokens above a bar that sinks as the entropy H rises (Hewitt et al., 2022).

    .. math:: p_i \ge \min(\epsilon, \sqrt{\epsilon} \, e^{-H})
    """
    _need(0 <= least <= 1, "eta must be from 0 to 1", least)
    return _at_least(logits, (math.sqrt(least) * torch.exp(-entropy(logits))).clamp(max=least))


def min_p(logits: Tensor, share: float) -> Tensor:
    r"""Keep the tokens with :math:`p_i \ge \mathrm{share} \cdot \max p` (Nguyen et al., 2025)."""
    _need(0 <= share <= 1, "min_p must be from 0 to 1", share)
    return _at_least(logits, share * logits.softmax(-1).amax(-1, keepdim=True))


def entropy(logits: Tensor) -> Tensor:
    """Return the entropy of each row's softmax in nats, as (rows, 1)."""
    log_p = logits.log_softmax(-1).clamp_min(-1e4)  # 0 log 0 = 0
    return -(log_p.exp() * log_p).sum(-1, keepdim=True)


def ban(scores: Tensor, tokens: Sequence[int]) -> Tensor:
    """Forbid these tokens in every row of (rows, vocabulary)."""
    tokens = token_ids(tokens, "ban")
    if unknown := [token for token in tokens if not 0 <= token < scores.size(1)]:
        raise UserError(f"Cannot ban token {unknown[0]}: ids run from 0 to {scores.size(1) - 1}.")
    return scores.index_fill(1, torch.tensor(tokens, device=scores.device).long(), -torch.inf)


def block_ngrams(scores: Tensor, history: Tensor, n: int) -> Tensor:
    """Forbid each token that would repeat an n-gram of its row of `history`, (rows, time).

    >>> block_ngrams(torch.zeros(1, 4), torch.tensor([[1, 2, 3, 1]]), n=2)
    tensor([[0., 0., -inf, 0.]])
    """
    if n < 1:
        raise UserError(f"The n-grams to block must be 1 token or longer; got {n!r}.")
    if history.size(1) < n:
        return scores
    ngrams = history.unfold(1, n, 1)  # (rows, n-grams, n)
    ending = history[:, None, history.size(1) - n + 1 :]  # (rows, 1, n - 1)
    again = (ngrams[..., :-1] == ending).all(-1) & (ngrams[..., 0] != NOTHING)
    rows, starts = again.nonzero(as_tuple=True)
    return scores.index_put((rows, ngrams[rows, starts, -1]), scores.new_tensor(-torch.inf))


def _at_least(logits: Tensor, bar: Tensor | float) -> Tensor:
    """Keep the tokens whose probability reaches the bar, and always the likeliest."""
    p = logits.softmax(-1)
    return _only(logits, p >= p.amax(-1, keepdim=True).clamp(max=bar))


def _only(logits: Tensor, kept: Tensor) -> Tensor:
    return torch.where(kept, logits, -torch.inf)


def _need(valid: bool, rule: str, given: float) -> None:
    if not valid:
        raise UserError(f"{rule}; got {given!r}.")
