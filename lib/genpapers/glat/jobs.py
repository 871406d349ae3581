"""The cached work that GLAT's experiments share: training, distilling and scoring a translator."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from genpapers.backend import mapped
from genpapers.datasets.parallel import Split
from genpapers.files import write_atomically
from genpapers.glat.decoding import BLANK_PENALTIES, Decoding, Model, System
from genpapers.glat.methods import Method
from genpapers.metrics import bleu
from genpapers.models.transformer import Size
from genpapers.models.translator import Translator
from genpapers.runs.job import Job
from genpapers.runs.vocabulary import Vocabulary
from genpapers.text.batches import Data
from genpapers.text.subwords import Subwords
from genpapers.training.job import Trained

TARGETS = "targets"
DISTILLED_AT_ONCE = 100_000  # sentences


@dataclass(frozen=True)
class Training(Trained[Model]):
    """Trains on the human targets, or on those that the job `targets` wrote."""

    replay: ClassVar[bool] = True

    vocabulary: Vocabulary
    method: Method
    size: Size
    targets: Job | None = None

    def build(self, cache: Path) -> Model:
        return self.method.build(len(self.vocabulary.load(cache)), self.size)

    def data(self, cache: Path) -> Data:
        data = self.vocabulary.data(cache)
        if self.targets is None:
            return data
        return replace(
            data, train=[data.train[0], mapped.Mapped(self.targets.folder(cache) / TARGETS)]
        )


@dataclass(frozen=True)
class Distillation(Job):
    """Sequence-level distillation: AT translates the training sources, and only those.

    A teacher gives like sources like translations, so a one-pass student has fewer to mix up.
    """

    teacher: Training
    beam: int = 5

    def compute(self, cache: Path) -> dict[str, Any]:
        subwords = self.teacher.vocabulary.load(cache)
        sources, human = self.teacher.vocabulary.columns(cache)
        teacher = System(self.teacher.packed(cache), Decoding(beam=self.beam))
        budget, empty = self.teacher.hardware.decoding_tokens, []

        def targets() -> Iterator[list[int]]:
            for start in range(0, len(sources), DISTILLED_AT_ONCE):
                texts = subwords.decode(
                    teacher.translate(sources[start : start + DISTILLED_AT_ONCE], budget)
                )
                empty.append(texts.count(""))
                # Through text, so that a target is split into pieces as a human's would be.
                for row, output in enumerate(subwords.encode(texts), start):
                    yield output or human[row]

        mapped.write(self.folder(cache) / TARGETS, targets())
        return {"empty_outputs_replaced_by_the_human_target": sum(empty)}


@dataclass(frozen=True)
class BlankPenalty(Job):
    """Tries each penalty on the validation split, and keeps the one with the best BLEU."""

    model: Training

    @property
    def label(self) -> str:
        return f"choosing the blank penalty of {self.model.name}, seed {self.model.seed}"

    def compute(self, cache: Path) -> dict[str, Any]:
        vocabulary, budget = self.model.vocabulary, self.model.hardware.decoding_tokens
        subwords, valid = vocabulary.load(cache), vocabulary.corpus.load().held_out["valid"]
        model, sources, scores = self.model.packed(cache), subwords.encode(valid.sources), {}
        for penalty in BLANK_PENALTIES:
            outputs = System(model, Decoding(blank_penalty=penalty)).translate(sources, budget)
            counts = bleu.count(subwords.decode(outputs), valid.targets)
            scores[penalty] = bleu.estimate([counts]).value
        best = max(scores, key=scores.__getitem__)
        write_atomically(self.folder(cache) / "penalty.txt", str(best).encode())
        return {"penalty": best, "validation_bleu": list(scores.items())}

    def load(self, cache: Path) -> float:
        """Return the chosen penalty."""
        return float((self.folder(cache) / "penalty.txt").read_bytes())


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
        reranker = self.reranker.packed(cache) if self.reranker else None
        assert reranker is None or isinstance(reranker, Translator)
        penalty = self.blank_penalty.load(cache) if self.blank_penalty else 0.0
        how = replace(self.decoding, blank_penalty=penalty)
        return System(self.model.packed(cache), how, reranker)

    def compute(self, cache: Path) -> dict[str, Any]:
        system, subwords = self.system(cache), self.model.vocabulary.load(cache)
        data: dict[str, Any] = {"signature": bleu.signature()}
        for name, split in self.model.vocabulary.corpus.load().held_out.items():
            if name in ("valid", "test") or self.in_full:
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
