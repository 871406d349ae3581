"""The jobs that translate with the recurrent model: scores, times, and one beam's tree."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor

from genpapers.datasets import parallel
from genpapers.decoding.jobs.translator import TranslatorTraining
from genpapers.decoding.system import System, start
from genpapers.metrics import bleu, diversity
from genpapers.metrics.timing import time_interleaved
from genpapers.runs.job import Job
from genpapers.search.beam import beam_search
from genpapers.search.steps import Steps
from genpapers.search.strategy import Strategy
from genpapers.text.special import EOS

RUNS = 4  # of a sampler, to see how much they differ
EXAMPLES = 2
TREE_WIDTH = 3


@dataclass(frozen=True)
class Translations(Job):
    """Translates a held-out split, and counts what the scores need. BLEU is of the first run."""

    model: TranslatorTraining
    strategy: Strategy
    candidates: int = 1
    split: str = "test"

    @property
    def label(self) -> str:
        return f"translating with {self.model.name}, seed {self.model.seed}"

    def system(self, cache: Path) -> System:
        """Load the system that is scored."""
        return System(self.model.load(cache), self.strategy, self.candidates)

    def compute(self, cache: Path) -> dict[str, Any]:
        subwords = self.model.vocabulary.load(cache)
        split = parallel.load(self.model.vocabulary.corpus)[self.split]
        decode = functools.partial(self.system(cache).decode, subwords.encode(split.sources))
        count = RUNS if self.strategy.samples and self.candidates == 1 else 1
        runs = [subwords.decode(decode(RUNS * self.model.seed + run)) for run in range(count)]
        texts, versions = runs[0], list(zip(*runs, strict=True))
        data = {
            "signature": bleu.signature(),
            "bleu": bleu.count(texts, split.targets),
            "source_words": [len(source.split()) for source in split.sources],
            "different": [len(set(own)) for own in versions],
            "distinct_2": diversity.distinct([text.split() for text in texts], 2),
            "repeats": [int(diversity.repeated_ngrams(t.split(), 2)[0] > 0) for t in texts],
            "examples": list(zip(split.sources, split.targets, versions[:EXAMPLES], strict=False)),
        }
        if split.accepted:
            pairs = zip(texts, split.accepted, strict=True)
            data["grammatical"] = [int(text in accepted) for text, accepted in pairs]
        return data


@dataclass(frozen=True)
class SearchTiming(Job):
    """Times the systems side by side, on the first test sentences in three batches."""

    runs_alone: ClassVar[bool] = True

    names: tuple[str, ...]
    systems: tuple[Translations, ...]
    batch: int
    machine: str  # in the key, so that another machine times again

    @property
    def label(self) -> str:
        return "timing the searches"

    def compute(self, cache: Path) -> dict[str, Any]:
        model = self.systems[0].model
        test = parallel.load(model.vocabulary.corpus)["test"]
        sources = model.vocabulary.load(cache).encode(test.sources)
        batches = [sources[index * self.batch :][: self.batch] for index in range(3)]
        pairs = zip(self.names, self.systems, strict=True)
        decoders = {name: job.system(cache).decode for name, job in pairs}
        seconds = time_interleaved(decoders, batches, model.hardware)
        return {"machine": self.machine, "batch": self.batch, "seconds": seconds}


@dataclass(frozen=True)
class BeamTree(Job):
    """Every prefix that a beam held for the first short test sentence, and its n-best list."""

    model: TranslatorTraining

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        subwords = self.model.vocabulary.load(cache)
        sentences = parallel.load(self.model.vocabulary.corpus)["test"].sources
        sentence = min(sentences, key=lambda text: max(len(text.split()), 7))
        steps, first, limits, _ = start(self.model.load(cache), subwords.encode([sentence]))
        watched = _Watched(steps)
        [found] = beam_search(watched, first, limits, EOS, width=TREE_WIDTH, n_best=TREE_WIDTH)
        for output in found:
            watched.note((*output.tokens, EOS))
        return {
            "source": sentence,
            "prefixes": [[subwords.pieces(p), round(x, 2)] for p, x in watched.totals.items()],
            "n_best": [
                [subwords.pieces(h.tokens), subwords.decode([h.tokens])[0], round(h.score, 3)]
                for h in found
            ],
        }


class _Watched:
    """Passes a search's calls on to the model, and notes each prefix's log-probability."""

    def __init__(self, model: Steps) -> None:
        self._model = model
        self._rows: list[tuple[int, ...]] = []
        self._next: dict[tuple[int, ...], Tensor] = {}
        self.totals: dict[tuple[int, ...], float] = {(): 0.0}

    def note(self, prefix: tuple[int, ...]) -> None:
        if prefix and (parent := prefix[:-1]) in self._next:
            self.totals[prefix] = self.totals[parent] + float(self._next[parent][prefix[-1]])

    def step(self, tokens: Tensor) -> Tensor:
        self._rows = [(*p, t) for p, t in zip(self._rows, tokens.tolist(), strict=False)] or [()]
        logits = self._model.step(tokens)
        for prefix, scores in zip(self._rows, logits.log_softmax(-1), strict=True):
            self.note(prefix)
            self._next[prefix] = scores
        return logits

    def reorder(self, rows: Tensor) -> None:
        self._model.reorder(rows)
        self._rows = [self._rows[row] for row in rows.tolist()]
