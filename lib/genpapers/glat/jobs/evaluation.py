"""The job that decodes the held-out splits with one system, and counts what scores need."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from genpapers.datasets import parallel
from genpapers.datasets.parallel import Split
from genpapers.glat.jobs.blank_penalty import BlankPenalty
from genpapers.glat.jobs.training import Training
from genpapers.glat.system import Decoding, System
from genpapers.metrics import bleu
from genpapers.models.translator import Translator
from genpapers.runs.job import Job
from genpapers.text.subwords import Subwords


def without_repeats(tokens: Sequence[int]) -> list[int]:
    """Drop each token that equals the one before it.

    >>> without_repeats([8, 8, 9, 8])
    [8, 9, 8]
    """
    return [token for token, _ in itertools.groupby(tokens)]


@dataclass(frozen=True)
class Evaluation(Job):
    """Scores outputs as decoded, against the human references.

    Attributes:
        true_length: a diagnostic, never a system: the model is told each reference's length.
        in_full: also keep the test outputs, and score them without their repeats.
    """

    model: Training
    decoding: Decoding = field(default_factory=Decoding)
    reranker: Training | None = None
    blank_penalty: BlankPenalty | None = None
    true_length: bool = False
    in_full: bool = False

    @property
    def label(self) -> str:
        return f"scoring {self.model.name}, seed {self.model.seed}"

    def system(self, cache: Path) -> System:
        """Load the system that is evaluated."""
        reranker = self.reranker.load(cache) if self.reranker else None
        assert reranker is None or isinstance(reranker, Translator)
        penalty = self.blank_penalty.load(cache) if self.blank_penalty else 0.0
        how = replace(self.decoding, blank_penalty=penalty)
        return System(self.model.load(cache), how, reranker)

    def compute(self, cache: Path) -> dict[str, Any]:
        system, subwords = self.system(cache), self.model.vocabulary.load(cache)
        data: dict[str, Any] = {"signature": bleu.signature()}
        for name, split in parallel.load(self.model.vocabulary.corpus).items():
            if name in ("valid", "test") or (name != "train" and self.in_full):
                data[name] = self._score(system, subwords, split, detailed=name == "test")
        return data

    def _score(
        self, system: System, subwords: Subwords, split: Split, detailed: bool
    ) -> dict[str, Any]:
        sources = subwords.encode(split.sources)
        true_lengths = [len(target) for target in subwords.encode(split.targets)]
        budget = self.model.hardware.decoding_tokens
        outputs = system.translate(sources, budget, true_lengths if self.true_length else None)
        texts = subwords.decode(outputs)
        data: dict[str, Any] = {"bleu": bleu.count(texts, split.targets)}
        if detailed and self.in_full:
            cleaned = [without_repeats(output) for output in outputs]
            data |= {
                "outputs": texts,
                "bleu_without_repeats": bleu.count(subwords.decode(cleaned), split.targets),
                "repeats": [len(a) - len(b) for a, b in zip(outputs, cleaned, strict=True)],
                "lengths": [len(output) for output in outputs],
                "true_lengths": true_lengths,
                "source_lengths": [len(source) for source in sources],
            }
            if split.accepted:
                pairs = zip(texts, split.accepted, strict=True)
                data["grammatical"] = [int(text in accepted) for text, accepted in pairs]
        return data
