"""Logit rules that forbid tokens outright."""

from collections.abc import Sequence

import torch
from torch import Tensor

from genpapers.errors import UserError
from genpapers.search.steps import LEFT_PAD, token_ids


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
    again = (ngrams[..., :-1] == ending).all(-1) & (ngrams[..., 0] != LEFT_PAD)
    rows, starts = again.nonzero(as_tuple=True)
    return scores.index_put((rows, ngrams[rows, starts, -1]), scores.new_tensor(-torch.inf))
