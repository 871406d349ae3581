"""The cached work that BLM's experiments share: preparing a corpus, and training on its text."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genpapers.blm.texts import Examples
from genpapers.datasets.registry import Dataset
from genpapers.errors import UserError
from genpapers.models.transformer import Size
from genpapers.runs.job import Job
from genpapers.text.batches import Data
from genpapers.training.job import Trained


@dataclass(frozen=True)
class Preprocessing(Job):
    """A corpus, and the function of `blm.texts` that cuts it up, with that one's arguments."""

    corpus: Dataset
    cut: Callable[..., Examples]
    vocabulary: int | None = None
    length: int | None = None

    @property
    def kind(self) -> str:
        return "Text"

    @property
    def label(self) -> str:
        return f"reading {self.corpus.name}"

    def compute(self, cache: Path) -> dict[str, Any]:
        return {name: [len(ids), sum(map(len, ids))] for name, ids in self.load().ids.items()}

    def load(self) -> Examples:
        """Return the vocabulary and the splits. They are made once, unless the files change."""
        return _examples(self, str(self.checksums()))


@functools.cache
def _examples(job: Preprocessing, checksums: str) -> Examples:
    examples = job.cut(job.corpus.load(), job.vocabulary, job.length)
    if empty := [name for name, ids in examples.ids.items() if not ids]:
        raise UserError(f"The {empty[0]} split of {job.corpus.name} has no text that can be used.")
    return examples


@dataclass(frozen=True)
class TextTraining(Trained[Any]):
    """Trains a network that learns from text alone. Records know its subclasses by this name too.

    Attributes:
        network: makes the untrained model, from the number of words and the size.
        size: that of a single stack. An encoder-decoder shares those layers between its two.
    """

    text: Preprocessing
    network: Callable[..., Any]
    size: Size

    @property
    def kind(self) -> str:
        return "TextTraining"

    def build(self, cache: Path) -> Any:
        return self.network(len(self.text.load().words), self.size)

    def data(self, cache: Path) -> Data:
        examples = self.text.load()
        return Data([examples.ids["train"]], examples.words, [examples.ids["test"]])
