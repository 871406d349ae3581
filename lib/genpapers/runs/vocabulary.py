"""The job that learns a translation corpus's subwords, for every model of that corpus."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genpapers.files import write_atomically
from genpapers.runs.job import Job
from genpapers.text import parallel
from genpapers.text.subwords import Subwords


@dataclass(frozen=True)
class Vocabulary(Job):
    """One vocabulary for both languages, learnt from the training split alone."""

    corpus: str
    size: int

    def corpora(self) -> tuple[str, ...]:
        return () if self.corpus == parallel.GRAMMAR else (self.corpus,)

    def compute(self, cache: Path) -> dict[str, Any]:
        train = parallel.load(self.corpus)["train"]
        subwords = Subwords.learn(train.sources + train.targets, self.size)
        write_atomically(self.folder(cache) / "subwords.model", subwords.serialised)
        return {"size": len(subwords), "training_pairs": len(train.sources)}

    def load(self, cache: Path) -> Subwords:
        """Return the finished vocabulary."""
        return Subwords((self.folder(cache) / "subwords.model").read_bytes())
