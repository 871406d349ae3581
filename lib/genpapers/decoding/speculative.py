"""Speculative decoding (Leviathan et al., 2023; Chen et al., 2023), one sequence at a time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol

import torch
from torch import Tensor

from genpapers.search.sampling import draw


class Rewindable(Protocol):
    """A model that can read several tokens in one pass, and take some back."""

    def read(self, tokens: Tensor) -> Tensor:
        """Read (1, time) further tokens; return the logits after each, (1, time, vocabulary)."""

    def rewind(self, length: int) -> None:
        """Forget all but the first `length` tokens."""


def verify(p: Tensor, q: Tensor, drafted: list[int], generator: torch.Generator) -> list[int]:
    r"""Return a prefix of the drafted tokens and one token more, distributed exactly as p.

    The first token x that is not accepted is replaced by a draw from the mass that the draft q
    offers too seldom:

    .. math:: P(\text{accept } x) = \min(1, p(x) / q(x)), \qquad x' \sim \max(p - q, 0)

    Args:
        p: (g + 1, vocabulary), the target's distribution before each drafted token and after all.
        q: (g, vocabulary), the distributions that the tokens were drawn from.
    """
    for index, token in enumerate(drafted):
        if float(torch.rand((), generator=generator)) * q[index, token] >= p[index, token]:
            missing = (p[index] - q[index]).clamp_min(0)
            missing = missing if missing.any() else p[index]  # p equals q but for rounding
            return [*drafted[:index], int(draw(missing[None], generator))]
    return [*drafted, int(draw(p[-1:], generator))]


@dataclass
class Speculation:
    """The new tokens, and how they came about."""

    tokens: list[int] = field(default_factory=list)
    passes: int = 0  # of the target
    judged: int = 0  # drafted tokens that `verify` came to
    accepted: int = 0


def speculate(
    target: Rewindable,
    draft: Rewindable,
    prompt: Tensor,
    limit: int,
    guesses: int,
    generator: torch.Generator,
) -> Speculation:
    """Write `limit` tokens: the draft proposes `guesses`, and the target judges them in one pass.

    Both models have read all of `prompt`, (1, time), but its last token. With no guesses this is
    plain sampling from the target.
    """
    text, result = prompt[0].tolist(), Speculation()
    draft_length = len(text) - 1
    while len(result.tokens) < limit:
        drafted: list[int] = []
        offers = []
        for _ in range(min(guesses, limit - len(result.tokens) - 1)):
            unread = prompt.new_tensor([(text + drafted)[draft_length:]])
            draft_length += unread.size(1)
            offers.append(draft.read(unread)[0, -1].softmax(-1))
            drafted.append(int(draw(offers[-1][None], generator)))
        p = target.read(prompt.new_tensor([[text[-1], *drafted]]))[0].softmax(-1)
        new = verify(p, torch.stack(offers) if offers else p[:0], drafted, generator)

        text += new
        draft_length = min(draft_length, len(text) - 1)
        target.rewind(len(text) - 1)
        draft.rewind(draft_length)
        result.tokens += new
        result.passes += 1
        result.judged += min(len(new), len(drafted))
        result.accepted += len(new) - 1
    return result


class Bigrams:
    """The cheapest draft: what followed the last token in a text, backed by token counts."""

    def __init__(self, text: Sequence[int], vocabulary: int) -> None:
        self._after: dict[int, Counter[int]] = defaultdict(Counter)
        for first, second in pairwise(text):
            self._after[first][second] += 1
        counts = torch.tensor(text).bincount(minlength=vocabulary)
        self._unigrams = counts / counts.sum()  # they weigh as much as one pair

    def read(self, tokens: Tensor) -> Tensor:
        counts = self._unigrams.repeat(tokens.size(1), 1)
        for row, token in zip(counts, tokens[0].tolist(), strict=True):
            row[list(self._after[token])] += torch.tensor(list(self._after[token].values()))
        return counts.log()[None].to(tokens.device)

    def rewind(self, length: int) -> None:
        """There is nothing to forget."""
