"""All that a search knows of a model."""

from typing import Protocol

from torch import Tensor


class Steps(Protocol):
    """A left-to-right model part of the way through a batch, with one prefix in each row."""

    def step(self, tokens: Tensor) -> Tensor:
        """Read one token a row, (rows,); return the next token's logits, (rows, vocabulary)."""

    def reorder(self, rows: Tensor) -> None:
        """Go on with these rows only, in this order. A row may appear more than once."""
