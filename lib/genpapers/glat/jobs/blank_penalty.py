"""The job that chooses a CTC model's blank penalty."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genpapers.datasets import parallel
from genpapers.files import write_atomically
from genpapers.glat.jobs.training import Training
from genpapers.glat.system import Decoding, System
from genpapers.metrics import bleu
from genpapers.runs.job import Job

PENALTIES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0)


@dataclass(frozen=True)
class BlankPenalty(Job):
    """Tries each penalty on the validation split, and keeps the one with the best BLEU."""

    model: Training

    @property
    def label(self) -> str:
        return f"choosing the blank penalty of {self.model.name}, seed {self.model.seed}"

    def compute(self, cache: Path) -> dict[str, Any]:
        vocabulary, budget = self.model.vocabulary, self.model.hardware.decoding_tokens
        subwords, valid = vocabulary.load(cache), parallel.load(vocabulary.corpus)["valid"]
        model, sources, scores = self.model.load(cache), subwords.encode(valid.sources), {}
        for penalty in PENALTIES:
            outputs = System(model, Decoding(blank_penalty=penalty)).translate(sources, budget)
            counts = bleu.count(subwords.decode(outputs), valid.targets)
            scores[penalty] = bleu.estimate([counts]).value
        best = max(scores, key=scores.__getitem__)
        write_atomically(self.folder(cache) / "penalty.txt", str(best).encode())
        return {"penalty": best, "validation_bleu": list(scores.items())}

    def load(self, cache: Path) -> float:
        """Return the chosen penalty."""
        return float((self.folder(cache) / "penalty.txt").read_bytes())
