"""The jobs that train and score the headline writers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from genpapers.datasets import news
from genpapers.datasets.parallel import GRAMMAR
from genpapers.decoding import headlines
from genpapers.decoding.headlines import Pair, Task
from genpapers.decoding.output_layers import FullSoftmax
from genpapers.decoding.pointer import PointerGenerator, loss_with_coverage
from genpapers.decoding.recurrent import Recurrent, Shape
from genpapers.decoding.system import System
from genpapers.metrics import diversity, rouge
from genpapers.runs.job import Job
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Sentences, pad
from genpapers.text.special import UNK
from genpapers.training.job import Trained

# UNK matches no word of a headline, so a ban raises ROUGE, and most for the model that cannot copy.
GREEDY, BEAM = Strategy(banned=(UNK,)), Strategy(beam=4, banned=(UNK,))
CHECKED_PAIRS = 300
EXAMPLES = 2


@dataclass(frozen=True)
class Headlines(Job):
    """The task: a corpus, and the size of its vocabulary."""

    corpus: str
    vocabulary: int

    def corpora(self) -> tuple[str, ...]:
        return {GRAMMAR: (), "news": news.CORPORA}.get(self.corpus, (self.corpus,))

    def compute(self, cache: Path) -> dict[str, Any]:
        return {split: len(pairs) for split, pairs in self.load().pairs.items()}

    def load(self) -> Task:
        """Return the vocabulary and the pairs."""
        return headlines.load(self.corpus, self.vocabulary)


@dataclass(frozen=True)
class WriterTraining(Trained[Recurrent]):
    """Trains a headline writer from the start, or goes on from an earlier one.

    Attributes:
        covers: the attention sees its coverage vector.
        coverage_weight: lambda, the weight of the coverage loss.
    """

    task: Headlines
    shape: Shape
    points: bool
    earlier: "WriterTraining | None" = None
    covers: bool = False
    coverage_weight: float = 0.0

    def build(self, cache: Path) -> Recurrent:
        size = len(self.task.load().words)
        parts = (size, self.shape, FullSoftmax(self.shape.width, size))
        if self.earlier:
            model = self.earlier.load(cache)
        else:
            model = PointerGenerator(*parts) if self.points else Recurrent(*parts, attends=True)
        model.attention.covers = self.covers
        return model

    def columns(self, cache: Path) -> Sequence[Sentences]:
        return self.task.load().columns("train")

    def tokens(self, cache: Path) -> list[str]:
        return self.task.load().words.names

    def loss(self, model: Recurrent, *batch: Tensor) -> dict[str, Tensor]:
        tokens, target = batch
        return loss_with_coverage(model, tokens, target, self.coverage_weight)

    def check(self, model: Recurrent, cache: Path) -> Callable[[], dict[str, Any]] | None:
        task = self.task.load()
        pairs = task.pairs["valid"][:CHECKED_PAIRS]

        def validation_rouge() -> dict[str, Any]:
            outputs = _write(model, GREEDY, task, pairs)
            return {"rouge1": [scores[0] for scores in _rouge(outputs, pairs)]}

        return None if self.earlier else validation_rouge


@dataclass(frozen=True)
class Summaries(Job):
    """Writes a headline for each held-out story, with a beam of 4."""

    model: WriterTraining
    split: str = "test"

    @property
    def label(self) -> str:
        return f"writing headlines with {self.model.name}, seed {self.model.seed}"

    def compute(self, cache: Path) -> dict[str, Any]:
        task, model = self.model.task.load(), self.model.load(cache)
        pairs = task.pairs[self.split]
        outputs = _write(model, BEAM, task, pairs)
        data = _statistics(task, outputs, pairs)
        if isinstance(model, PointerGenerator):
            sources = [source for source, _ in pairs]
            attention, p_gen = _replay(model, task, sources, outputs)
            _, forced = _replay(model, task, sources, [headline for _, headline in pairs])
            data["p_gen_decoding"] = [round(float(own.mean()), 3) for own in p_gen]
            data["p_gen_forced"] = [round(float(own.mean()), 3) for own in forced]
            copying = (row for row, n in enumerate(data["unknown"]) if n and len(sources[row]) < 30)
            shown = next(copying, 0)
            data["trace"] = {
                "source": sources[shown],
                "output": outputs[shown],
                "unknown": [w for w in sources[shown] if task.words.encode([[w]]) == [[UNK]]],
                "p_gen": p_gen[shown].round(3).tolist(),
                "attention": attention[shown].round(3).tolist(),
            }
        return data


@dataclass(frozen=True)
class Yardstick(Job):
    """The real headlines; or the lead: each description's first words, as many as validate best."""

    task: Headlines
    lead: bool

    def compute(self, cache: Path) -> dict[str, Any]:
        task = self.task.load()
        valid, test = task.pairs["valid"], task.pairs["test"]
        if not self.lead:
            return _statistics(task, [headline for _, headline in test], test)

        def rouge1(length: int) -> float:
            return sum(s[0] for s in _rouge([source[:length] for source, _ in valid], valid))

        length = max(range(2, max(30, task.longest_output) + 1), key=rouge1)
        return {"length": length, **_statistics(task, [s[:length] for s, _ in test], test)}


def _write(model: Recurrent, strategy: Strategy, task: Task, pairs: list[Pair]) -> list[list[str]]:
    system = System(model, strategy, limit=task.longest_output)
    outputs = system.decode([task.encode(source, source) for source, _ in pairs])
    return [task.decode(source, ids) for (source, _), ids in zip(pairs, outputs, strict=True)]


def _rouge(outputs: list[list[str]], pairs: list[Pair]) -> list[list[float]]:
    both = zip(outputs, pairs, strict=True)
    scores = [rouge.score(" ".join(output), " ".join(headline)) for output, (_, headline) in both]
    return np.round(scores, 2).tolist()


def _statistics(task: Task, outputs: list[list[str]], pairs: list[Pair]) -> dict[str, Any]:

    return {
        "rouge": _rouge(outputs, pairs),
        "words": [len(output) for output in outputs],
        "unknown": [ids.count(UNK) for ids in task.words.encode(outputs)],
        "repeated": [diversity.repeated_ngrams(output, 1)[0] for output in outputs],
        "examples": [[" ".join(pairs[row][0]), " ".join(outputs[row])] for row in range(EXAMPLES)],
    }


@torch.inference_mode()
def _replay(
    model: PointerGenerator, task: Task, sources: list[list[str]], texts: list[list[str]]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the attention and p_gen at each step of writing these texts, EOS included."""
    attention, p_gen = [], []
    for start in range(0, len(sources), 100):
        part = list(zip(sources[start : start + 100], texts[start : start + 100], strict=True))
        columns = [task.encode(s, s) for s, _ in part], [task.encode(s, t) for s, t in part]
        _, decoded, _ = model.teacher_force(
            *(pad(c).to(model.words.weight.device) for c in columns)
        )
        weights, switch = (
            x.cpu().double().numpy() for x in (decoded.attention, model.p_gen(decoded))
        )
        for row, (source, text) in enumerate(part):
            attention.append(weights[row, : len(text) + 1, : len(source)])
            p_gen.append(switch[row, : len(text) + 1, 0])
    return attention, p_gen
