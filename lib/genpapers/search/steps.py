"""All that a search knows of a model."""

import contextlib
import operator
import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import torch
from torch import Tensor

from genpapers.errors import UserError

NOTHING = -1  # left padding, for a batch of prompts; it is no token of any vocabulary

# Turns the next token's scores, (rows, vocabulary), into new scores, with -infinity for a token
# that is out. It also gets each row's tokens so far, (rows, time), and changes neither in place.
Rule = Callable[[Tensor, Tensor], Tensor]


class Steps(Protocol):
    """A left-to-right model part of the way through a batch, with one prefix in each row."""

    def step(self, tokens: Tensor) -> Tensor:
        """Read one token a row, (rows,); return the next token's logits, (rows, vocabulary)."""

    def reorder(self, rows: Tensor) -> None:
        """Go on with these rows only, in this order. A row may appear more than once."""


class Prefixes:
    """A model's `Steps` with a rule applied to the scores, and the tokens that the rule reads."""

    def __init__(self, model: Steps, prompts: Tensor, rule: Rule | None) -> None:
        self._model, self._rule = model, rule
        self._tokens = prompts[:, :-1]

    def step(self, tokens: Tensor, *, normalise: bool = False) -> Tensor:
        """Read one token a row; return logits or log-probabilities, as the rule leaves them."""
        scores = self._model.step(tokens)
        if normalise:
            scores = scores.log_softmax(-1)
        if self._rule is None:
            return scores
        self._tokens = torch.cat([self._tokens, tokens[:, None]], dim=1)
        return self._rule(scores, self._tokens)

    def reorder(self, rows: Tensor) -> None:
        """Go on with these rows only, in this order."""
        self._model.reorder(rows)
        if self._rule is not None:
            self._tokens = self._tokens[rows]


def check_limits(limits: Sequence[int], prompts: Tensor) -> None:
    """Refuse limits that no search can keep."""
    if len(limits) != len(prompts) or min(limits, default=1) < 1:
        raise UserError(f"Each of the {len(prompts)} rows needs a limit of 1 token or more.")


def token_ids(tokens: Iterable[int], name: str) -> tuple[int, ...]:
    """Return the ids in the argument `name`, refusing text and a single number in their place.

    >>> token_ids([5, 6], "banned")
    (5, 6)
    """
    if not isinstance(tokens, str | bytes):
        with contextlib.suppress(TypeError):
            return tuple(map(operator.index, tokens))
    raise UserError(
        f"{name} takes a list of token ids, as a tokenizer's `encode` gives them; "
        f"got {reprlib.repr(tokens)}."
    )


def all_banned() -> UserError:
    """Return the error for a row that has no token left to take."""
    return UserError("The rules ban every token, so decoding cannot go on. Ban fewer.")
