"""The jobs that measure language models, and look inside BLM's likelihood."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from genpapers.blm import likelihood
from genpapers.blm.jobs.training import TextTraining
from genpapers.blm.likelihood import Lattice
from genpapers.blm.model import BLM
from genpapers.blm.perplexity import ORDER_COUNTS, nats_by_orders, score, spread_sample
from genpapers.blm.search import GAP, Canvas, fill
from genpapers.runs.job import Job
from genpapers.text.special import UNK
from genpapers.text.words import Words

SHORT_TOKENS = 8
SHORT_SENTENCES = 60
LOSS_DRAWS = 500


@dataclass(frozen=True)
class Perplexity(Job):
    """Each sentence's nats, on the same sample for every model: exact, or from random orders."""

    model: TextTraining
    tokens: int
    orders: int
    split: str = "test"

    @property
    def label(self) -> str:
        return f"scoring {self.model.name}, seed {self.model.seed}"

    def compute(self, cache: Path) -> dict[str, Any]:
        sentences = spread_sample(self.model.text.load().ids[self.split], self.tokens)
        return score(self.model.load(cache), sentences, self.orders, self.model.seed)


@dataclass(frozen=True)
class ShortSentences(Job):
    """Where every canvas can be listed: the exact nats, the bound, and each estimator."""

    model: TextTraining

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        model, generator = self.model.load(cache), torch.Generator().manual_seed(self.model.seed)
        torch.manual_seed(self.model.seed)
        rows = []
        for ids in _short(self.model):
            sentence = torch.tensor(ids, device=self.model.hardware.device)
            lattice, copies = Lattice(model, sentence), sentence.expand(LOSS_DRAWS, -1)
            orders = torch.rand(4 * ORDER_COUNTS[-1], len(ids), generator=generator).argsort(1)
            row = {"tokens": len(ids), "exact": -lattice.exact(), "bound": -lattice.bound()}
            for name, loss in (
                ("naive", likelihood.naive_loss),
                ("efficient", likelihood.efficient_loss),
            ):
                draws = loss(model, copies)
                row |= {f"{name}_mean": float(draws.mean()), f"{name}_variance": float(draws.var())}
            rows.append(row | nats_by_orders(lattice.trajectories(orders), len(ids)))
        return {name: [round(row[name], 3) for row in rows] for name in rows[0]}


@dataclass(frozen=True)
class Growth(Job):
    """Sentences grown from one blank, and a case where the search's winner is not the likeliest."""

    model: TextTraining

    def compute(self, cache: Path) -> dict[str, Any]:
        model, words = self.model.load(cache), self.model.text.load().words
        grown = fill(model, [[GAP]] * 60, seed=0, budget=30, banned=(UNK,))
        short = min((c for (c,) in grown), key=lambda canvas: abs(len(canvas.tokens) - 7))
        return {
            "samples": [names(words, canvas) for (canvas,) in grown[:6]],
            "trajectory": [[names(words, c), round(c.score, 2)] for c in short.trajectory()],
            "case": self._first_disagreement(model, words),
        }

    def _first_disagreement(self, model: BLM, words: Words) -> dict[str, Any]:
        """Blank three words of each short sentence in turn, until the two rankings part."""
        cases = []
        for ids in _short(self.model):
            entries = [*ids[:1], GAP, *ids[4:]]
            [found] = fill(model, [entries], width=20, n_best=5, budget=5)
            rows: list[list[Any]] = []
            for canvas in found:
                sentence = torch.tensor(canvas.tokens, device=self.model.hardware.device)
                lattice = Lattice(model, sentence, range(1, len(sentence) - len(entries) + 2))
                rows.append([names(words, canvas), lattice.best_trajectory(), lattice.exact()])
            rows.sort(key=lambda row: -row[1])
            cases.append({"template": names(words, Canvas.start(entries)), "candidates": rows})
            if max(rows, key=lambda row: row[2]) is not rows[0]:
                return cases[-1] | {"tried": len(cases)}
        return cases[0] | {"tried": len(cases)}


def names(words: Words, canvas: Canvas) -> list[str]:
    """Return a canvas for display."""
    return ["___" if token < 0 else words.names[token] for token in canvas.tokens]


def _short(model: TextTraining) -> list[list[int]]:
    """Return the first short test sentences; where all are longer, the shortest."""
    test = [ids for ids in model.text.load().ids["test"] if len(ids) >= 5]
    limit = max(SHORT_TOKENS, min(map(len, test)))
    return [ids for ids in test if len(ids) <= limit][:SHORT_SENTENCES]
