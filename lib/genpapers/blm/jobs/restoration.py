"""The jobs that restore hidden letters."""

import functools
import itertools
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genpapers.blm import search, templates
from genpapers.blm.baselines import (
    ngram,
    pythia,
    pythia_search,
)
from genpapers.blm.jobs.training import Text, TextTraining
from genpapers.runs.job import Job
from genpapers.text.batches import Sentences

NGRAM_ORDER = 5
NGRAM_BEAM = 50
ALTERNATIVES = 5


@dataclass(frozen=True)
class Restoration(Job):
    """Restores the first held-out windows: one gap each, or gaps that hide `ratio` of them.

    With no model, the n-gram model does it. Every system gets the same gaps.
    """

    text: Text
    ratio: float
    windows: int
    model: TextTraining | None
    width: int = 3
    split: str = "test"

    @property
    def label(self) -> str:
        return f"restoring with {self.model.name if self.model else 'n-grams'}, ratio {self.ratio}"

    def compute(self, cache: Path) -> dict[str, Any]:
        windows, rng = (
            self.text.load().ids[self.split][: self.windows],
            random.Random(f"{self.ratio}"),
        )
        masks = [templates.hide_gaps(len(ids), self.ratio, rng) for ids in windows]
        sized = [templates.template(*pair, sized=True) for pair in zip(windows, masks, strict=True)]
        pairs = zip(self._fill(cache, sized), windows, strict=True)
        wrong = [sum(a != b for a, b in zip(*pair, strict=True)) for pair in pairs]
        return {"wrong": wrong, "hidden": list(map(sum, masks))}

    def _fill(self, cache: Path, sized: Sentences) -> Sentences:
        if self.model is None:
            return ngram.fill(_ngrams(self.text), sized, NGRAM_BEAM)
        if isinstance(model := self.model.load(cache), pythia.Pythia):
            return pythia_search.fill(model, sized, self.width)
        return [best.tokens for (best,) in search.fill(model, sized, width=self.width)]


@functools.lru_cache(maxsize=1)
def _ngrams(text: Text) -> ngram.Ngrams:
    """Count once for all the ratios. Windows overlap by half, so their halves are the text once."""
    found = text.load()
    halves = [ids[: (text.length or 0) // 2 + NGRAM_ORDER - 1] for ids in found.ids["train"]]
    return ngram.Ngrams(halves, len(found.words), NGRAM_ORDER)


@dataclass(frozen=True)
class Inscriptions(Job):
    """The first whole windows of test inscriptions, with a fifth hidden, and L-BLM's readings."""

    model: TextTraining

    def compute(self, cache: Path) -> dict[str, Any]:
        found, model, rng = self.model.text.load(), self.model.load(cache), random.Random(0)
        inscribed = itertools.compress(found.ids["test"], found.labels["test"])
        cases = []
        for ids in sorted(inscribed, key=len, reverse=True)[:2]:
            hidden = templates.hide_gaps(len(ids), 0.2, rng)
            sized = templates.template(ids, hidden, sized=True)
            [readings] = search.fill(model, [sized], width=4 * ALTERNATIVES, n_best=ALTERNATIVES)
            true, *texts = map("".join, found.words.decode([ids, *(c.tokens for c in readings)]))
            scores = [round(canvas.score, 2) for canvas in readings]
            cases.append(
                {"true": true, "hidden": hidden, "readings": list(zip(texts, scores, strict=True))}
            )
        return {"cases": cases}
