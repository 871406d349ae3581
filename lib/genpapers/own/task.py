"""What a kind of model must supply, to be trained on a user's files."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar

import torch
from torch import nn

from genpapers.backend.device import Hardware
from genpapers.models.transformer import Size
from genpapers.own.corpus import Corpus
from genpapers.own.examples import Example, Skipped
from genpapers.own.options import Recipe
from genpapers.text.batches import Batches
from genpapers.training.loop import loss_of

Row = tuple[list[int], ...]  # token ids, for each column of a batch


class Task(ABC):
    """What differs between the kinds of model. `learn` is called before any method below it.

    Attributes:
        settings: all that is needed, beside the size and the vocabulary, to use the model.
    """

    kind: ClassVar[str]
    columns: ClassVar[int] = 1
    coded: ClassVar[bool] = False  # whether an example starts with a code
    replay: ClassVar[bool] = False  # see `fit`

    recipe: Recipe
    settings: dict[str, Any]

    @abstractmethod
    def read(self, files: Any, encoding: str, skipped: Skipped) -> Iterator[Example]:
        """Yield the examples of the training files, or of the validation files."""

    @abstractmethod
    def learn(self, corpus: Corpus, entries: int) -> bytes:
        """Learn a vocabulary of about so many entries, and return it as it is to be saved."""

    @abstractmethod
    def encode(self, examples: Iterable[Example], skipped: Skipped) -> Iterator[Row]:
        """Yield the rows that the model learns from."""

    @abstractmethod
    def build(self, size: Size) -> Any:
        """Return the model before training. Its `loss` takes a batch of those rows."""

    def network(self, model: Any) -> nn.Module:
        """Return the part of the trained model whose weights are saved: by default, all of it."""
        return model

    def unknown_share(self, rows: Iterable[Sequence[int]]) -> float:
        """Return the share of these tokens that the vocabulary lacks. Subwords spell anything."""
        return 0.0

    @torch.no_grad()
    def validation_loss(
        self,
        model: Any,
        valid: Sequence[Example],
        batch_tokens: int,
        most_batches: int,
        hardware: Hardware,
    ) -> float:
        """Return the mean loss of up to so many batches of the validation examples."""
        columns = list(zip(*self.encode(valid, Skipped()), strict=True))
        batches, total, tokens = Batches(columns, batch_tokens, seed=0), 0.0, 0
        state = hardware.random_state()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)  # a loss that hides words hides the same ones each time
            for rows in batches.rows(0, min(len(batches), most_batches)):
                inputs = (t.to(hardware.device) for t in (torch.ones(()), *batches.take(rows)))
                weight = batches.predictions(rows)
                total += weight * float(loss_of(model)(*inputs)["loss"])
                tokens += weight
        hardware.set_random_state(state)
        return total / tokens

    def score(
        self, model: Any, valid: Sequence[Example], loss: float, hardware: Hardware
    ) -> dict[str, float]:
        """Return the finished model's validation scores, beyond its loss."""
        return {}
