"""The jobs that fill masked documents with one system, and judge the result."""

import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from genpapers.blm import search, templates
from genpapers.blm.baselines import (
    insertion,
    insertion_search,
    masked,
    masked_search,
    seq2seq,
    seq2seq_search,
)
from genpapers.blm.jobs.training import Text, TextTraining
from genpapers.files import write_atomically
from genpapers.metrics import bleu
from genpapers.runs.job import Job
from genpapers.text.batches import Sentences

OUTPUTS = "outputs.json"
EXAMPLE_WORDS = 40


@dataclass(frozen=True)
class Infilling(Job):
    """Fills the first held-out documents. Every system gets the same masks.

    Attributes:
        how: a way to decode that the model's family has. With no model, "delete" removes the
            blanks, and "original" gives the text back.
        width: BLM's beam.
    """

    text: Text
    ratio: float
    documents: int
    model: TextTraining | None
    how: str = ""
    width: int = 1
    split: str = "test"

    @property
    def label(self) -> str:
        name = f"{self.model.name if self.model else ''} {self.how}".strip()
        return f"infilling at {self.ratio:.0%} ({name})"

    def compute(self, cache: Path) -> dict[str, Any]:
        found, rng = self.text.load(), random.Random(f"{self.ratio}")
        documents = found.ids[self.split][: self.documents]
        masks = [templates.hide_words(len(ids), self.ratio, rng) for ids in documents]
        blanked = list(map(templates.template, documents, masks))
        outputs, miscounted = self._fill(cache, documents, masks, blanked)
        write_atomically(self.folder(cache) / OUTPUTS, json.dumps(outputs).encode())

        texts, references, failed = [], [], []
        examples: list[list] = []
        for row, (hidden, output) in enumerate(zip(masks, outputs, strict=True)):
            written = found.written[self.split][row]
            given = written if self.how == "original" else templates.kept(written, hidden)
            texts.append(" ".join(templates.spell(found.words, output, given)))
            references.append(" ".join(written))
            failed.append(int(miscounted[row] or not templates.fits(blanked[row], output)))
            if len(written) <= EXAMPLE_WORDS and len(examples) < 2:
                examples.append([templates.show(written, hidden), texts[-1], failed[-1]])
        return {
            "signature": bleu.signature("none"),
            "bleu": bleu.count(texts, references, "none"),
            "failed": failed,
            "examples": examples,
        }

    def _fill(
        self, cache: Path, documents: Sentences, masks: list[list[bool]], blanked: Sentences
    ) -> tuple[list[list[int]], list[bool]]:
        """Return the outputs, and for each whether it had the wrong number of fillers."""
        model = self.model.load(cache) if self.model else None
        if isinstance(model, seq2seq.Seq2seq):
            limits = [len(own) + search.Canvas.start(own).budget + 1 for own in blanked]
            texts, wrong = zip(*seq2seq_search.fill(model, blanked, limits), strict=True)
            return list(texts), list(wrong)
        if model is None:
            outputs = [
                [t for t in own if t >= 0]
                for own in (documents if self.how == "original" else blanked)
            ]
        elif isinstance(model, insertion.InsertionTransformer):
            outputs = insertion_search.fill(model, blanked, forced=self.how == "forced")
        elif isinstance(model, masked.MaskedModel):
            sized = [
                templates.template(*pair, sized=True) for pair in zip(documents, masks, strict=True)
            ]
            outputs = masked_search.fill(model, sized, cast(masked_search.Order, self.how))
        else:
            outputs = [
                list(best.tokens) for (best,) in search.fill(model, blanked, width=self.width)
            ]
        return outputs, [False] * len(outputs)


@dataclass(frozen=True)
class Fluency(Job):
    """The nats of each filled document under a left-to-right model that is none of the systems."""

    filled: Infilling
    judge: TextTraining

    @property
    def label(self) -> str:
        return f"the fluency of {self.filled.label}"

    def compute(self, cache: Path) -> dict[str, Any]:
        outputs = json.loads((self.filled.folder(cache) / OUTPUTS).read_bytes())
        scores = self.judge.load(cache).log_probabilities([[]] * len(outputs), outputs)
        return {"nats": [round(-sum(own), 2) for own in scores], "tokens": list(map(len, outputs))}
