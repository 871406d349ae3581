"""The job that rewrites held-out sentences in the other sentiment, and judges them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from genpapers.blm import search, templates, texts
from genpapers.blm.baselines import (
    retrieval,
    seq2seq_search,
)
from genpapers.blm.jobs import sentiment_models
from genpapers.blm.jobs.sentiment_models import BertTraining, ClassifierTraining, RebuilderTraining
from genpapers.blm.jobs.training import TextTraining
from genpapers.metrics import bleu
from genpapers.runs.job import Job
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Sentences

CANDIDATES = 10  # samples, or places in the beam

Sentence = list[str]


@dataclass(frozen=True)
class Transfer(Job):
    """Masks each sentence, has it filled in the other sentiment, and asks the judge.

    Attributes:
        mask: "attention" or "frequency". "none" keeps the sentence; "human" takes its rewrite.
        fillers: a BLM for each sentiment, or one baseline, or nothing for the bare canvas.
        how: BLM's search. "reranked" is the sample that the masking classifier likes best, and
            "accepted" is the likeliest of a beam's outputs that it takes for the right sentiment.
    """

    judge: ClassifierTraining
    masker: ClassifierTraining
    mask: str
    fillers: tuple[TextTraining | RebuilderTraining | BertTraining, ...] = ()
    how: Literal["greedy", "beam", "reranked", "accepted"] = "greedy"
    split: str = "test"

    @property
    def label(self) -> str:
        return f"transfer with {self.fillers[0].name if self.fillers else 'no model'} ({self.mask})"

    def compute(self, cache: Path) -> dict[str, Any]:
        text, found = self.judge.text, self.judge.text.load()
        ids, written = found.ids[self.split], found.written[self.split]
        labels = found.labels[self.split]
        # Only the test split has rewrites; elsewhere, BLEU shows how much of the source is kept.
        references = (
            texts.rewrites(text.corpus) if self.split == "test" else list(map(" ".join, written))
        )
        hidden = [[False] * len(sentence) for sentence in ids]
        if self.mask in ("attention", "frequency"):
            hidden = sentiment_models.masks(cache, self.masker, self.mask, ids, labels)
        if self.mask == "human":
            outputs = [reference.split() for reference in references]
        else:
            outputs = self._fill(cache, ids, written, hidden, [1 - label for label in labels])

        logits = self.judge.logits(cache, found.words.encode(outputs))
        polar = map(sentiment_models.markers(text).mask, ids, labels)
        shown = [0, 1, len(ids) // 2, len(ids) // 2 + 1]
        return {
            "signature": bleu.signature("none"),
            "bleu": bleu.count(list(map(" ".join, outputs)), references, "none"),
            "right": [
                int(x < 0 if label else x > 0) for x, label in zip(logits, labels, strict=True)
            ],
            "escaped": [
                int(any(p and not h for p, h in zip(*pair, strict=True)))
                for pair in zip(polar, hidden, strict=True)
            ],
            "resized": [int(len(a) != len(b)) for a, b in zip(outputs, ids, strict=True)],
            "examples": [
                [row, templates.show(written[row], hidden[row]), " ".join(outputs[row])]
                for row in shown
            ],
        }

    def _fill(
        self,
        cache: Path,
        ids: Sentences,
        written: list[Sentence],
        hidden: list[list[bool]],
        wanted: list[int],
    ) -> list[Sentence]:
        kept = list(map(templates.kept, written, hidden))
        if not self.fillers:
            return kept
        if isinstance(first := self.fillers[0], BertTraining):
            return first.load(cache).fill(written, hidden, wanted)
        outputs: dict[int, Sequence[int]] = {}
        for label in (0, 1):
            rows = [row for row, own in enumerate(wanted) if own == label]
            cases = [(ids[row], hidden[row]) for row in rows]
            if isinstance(first, RebuilderTraining):
                filled = _rebuild(cache, first, cases, label)
            else:
                filled = self._blm(cache, [templates.template(*case) for case in cases], label)
            outputs |= dict(zip(rows, filled, strict=True))
        words = self.judge.text.load().words
        return [templates.spell(words, outputs[row], given) for row, given in enumerate(kept)]

    def _blm(self, cache: Path, blanked: list[list[int]], label: int) -> Sentences:
        job = self.fillers[label]
        if self.how == "reranked":
            copies = [own for own in blanked for _ in range(CANDIDATES)]
            drawn = [canvas for (canvas,) in search.fill(job.load(cache), copies, seed=job.seed)]
            lists = [drawn[at : at + CANDIDATES] for at in range(0, len(drawn), CANDIDATES)]
        else:
            width = 1 if self.how == "greedy" else CANDIDATES
            n_best = width if self.how == "accepted" else 1
            lists = search.fill(job.load(cache), blanked, width=width, n_best=n_best)
        if self.how in ("greedy", "beam"):
            return [best.tokens for (best,) in lists]
        logits = self.masker.logits(cache, [canvas.tokens for own in lists for canvas in own])
        liking = (logit if label else -logit for logit in logits)
        if self.how == "accepted":  # all that pass are alike, so the first of them wins
            liking = (min(logit, 0) for logit in liking)
        scored = ([(next(liking), canvas) for canvas in own] for own in lists)
        return [max(own, key=lambda pair: pair[0])[1].tokens for own in scored]


def _rebuild(
    cache: Path, job: RebuilderTraining, cases: list[tuple[Sequence[int], list[bool]]], label: int
) -> Sentences:
    contents = [retrieval.take_apart(*case)[0] for case in cases]
    others = [parts for _, parts in job.parts(label)]
    near = retrieval.nearest(contents, [content for content, _ in others], len(job.tokens(cache)))
    sources = [retrieval.source(own, others[i][1]) for own, i in zip(contents, near, strict=True)]
    limits = [len(source) + 5 for source in sources]
    return seq2seq_search.translate(job.load(cache), sources, limits, Strategy(beam=5))
