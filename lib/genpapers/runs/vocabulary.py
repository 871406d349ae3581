"""The job that learns a translation corpus's subwords, for every model of that corpus."""

import itertools
import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genpapers.backend import mapped
from genpapers.backend.mapped import Mapped
from genpapers.datasets import parallel
from genpapers.datasets.registry import Dataset
from genpapers.errors import UserError
from genpapers.files import write_atomically
from genpapers.runs.job import Job
from genpapers.text.batches import Data
from genpapers.text.subwords import Subwords

SAMPLED_PAIRS = 500_000  # SentencePiece holds all that it learns from
MAX_TOKENS = 250

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Vocabulary(Job):
    """One vocabulary for both languages, learnt from the training split, and that split's ids.

    A pair is left out, and counted, if a side is empty or has more than `MAX_TOKENS` tokens.
    """

    corpus: Dataset[parallel.Corpus]
    size: int

    def compute(self, cache: Path) -> dict[str, Any]:
        training_pairs = self.corpus.load().training_pairs
        pairs = sum(1 for _ in training_pairs())
        stride = math.ceil(pairs / SAMPLED_PAIRS)
        sample = itertools.islice(training_pairs(), 0, None, stride)
        sources, targets = zip(*sample, strict=True)
        subwords = Subwords.learn(sources + targets, self.size)
        write_atomically(self.folder(cache) / "subwords.model", subwords.serialised)

        def encode(block: list[tuple[str, str]]) -> Iterator[tuple[list[int], ...]]:
            encoded = zip(*map(subwords.encode, zip(*block, strict=True)), strict=True)
            return (pair for pair in encoded if all(0 < len(ids) <= MAX_TOKENS for ids in pair))

        rows = mapped.in_blocks(encode, training_pairs())
        kept = len(mapped.write_columns(self._paths(cache), rows)[0])
        if kept < pairs:
            count = f"{pairs - kept:,} of the {pairs:,} training pairs of {self.corpus.name}"
            message = f"{count} are left out: a side is empty, or has over {MAX_TOKENS} tokens."
            if not kept:
                raise UserError(message)
            log.warning(message)
        return {"size": len(subwords), "training_pairs": kept, "left_out": pairs - kept}

    def load(self, cache: Path) -> Subwords:
        """Return the finished vocabulary."""
        return Subwords((self.folder(cache) / "subwords.model").read_bytes())

    def columns(self, cache: Path) -> list[Mapped]:
        """Return the training split's sources and targets."""
        return list(map(Mapped, self._paths(cache)))

    def data(self, cache: Path) -> Data:
        """Return the training and the test pairs as ids, with the vocabulary."""
        subwords, test = self.load(cache), self.corpus.load().held_out["test"]
        held_out = [subwords.encode(test.sources), subwords.encode(test.targets)]
        return Data(self.columns(cache), subwords, held_out)

    def _paths(self, cache: Path) -> list[Path]:
        return [self.folder(cache) / "sources", self.folder(cache) / "targets"]
