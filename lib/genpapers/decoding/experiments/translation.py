"""Decoding a translator: how much the decoder matters, and what a wider beam is worth."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import torch
from numpy.typing import NDArray
from torch import Tensor

from genpapers.decoding.experiments.common import (
    BEAM,
    BLEU,
    GREEDY,
    PURE,
    TEMPERATURE,
    TOP_K,
    Dial,
    at,
    beam,
    ends,
    signature,
    strategies,
    timed_on,
)
from genpapers.decoding.jobs import Translations, TranslatorTraining
from genpapers.decoding.profiles import DecodingContext
from genpapers.decoding.recurrent import FixedContext
from genpapers.decoding.system import start
from genpapers.metrics import bleu
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.metrics.timing import time_interleaved
from genpapers.runs.claims import Claim, Measure, difference
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.job import Job
from genpapers.runs.records import Record
from genpapers.runs.scores import BLUE, GREY, ORANGE, Metric, Row, Table
from genpapers.search.beam import beam_search
from genpapers.search.steps import Steps
from genpapers.search.strategy import Strategy
from genpapers.text.special import EOS

MBR_SAMPLES = 32
TIMED_SENTENCES = 12  # in each of three batches
TREE_WIDTH = 3
SOURCE_WORDS = {"1–9": (1, 9), "10–12": (10, 12), "13–16": (13, 16), "17+": (17, 10_000)}


def _length(record: Record, system: str, setting: str) -> Estimate:
    counts = record.array("Translations", system, setting, "bleu")
    return ratio(counts[..., -2], counts[..., -1], scale=100)


def _over_greedy(record: Record, system: str, setting: str) -> Estimate | None:
    greedy = ("greedy", "") if ("greedy", "") in _systems(record) else ("beam", "1")
    if (system, setting) == greedy:
        return None
    return BLEU(record, system, setting) - BLEU(record, *greedy)


def _per_cent(name: str, heading: str, format: str) -> Metric:
    def measure(record: Record, system: str, setting: str) -> Estimate:
        return ratio(record.array("Translations", system, setting, name), scale=100)

    return Metric(name, heading, format, measure)


def _mean(name: str, heading: str, format: str) -> Metric:
    def measure(record: Record, system: str, setting: str) -> float:
        return float(record.array("Translations", system, setting, name).mean())

    return Metric(name, heading, format, measure)


def _systems(record: Record) -> list[tuple[str, str]]:
    return record.systems("Translations")


LENGTH = Metric("length", "length, % of the references'", ".0f", _length)
QUALITY = [
    BLEU,
    Metric("bleu_over_greedy", "over greedy", "+.1f", _over_greedy),
    LENGTH,
    _per_cent("repeats", "a word pair twice, %", ".1f"),
    _per_cent("grammatical", "wholly right, %", ".0f"),
]


# One model, and five ways to decode with it

FIXED_CONTEXT = Row("fixed_context", "fixed context, greedy", Strategy(), GREY, "s")
ATTENTION = Row("attention", "attention", Strategy(), ORANGE, "v")  # greedy, beside a fixed context
DECODERS = [GREEDY, at(BEAM, [5]), PURE, at(TEMPERATURE, [0.5]), at(TOP_K, [10])]


def _setting_jobs(context: DecodingContext) -> Jobs:
    yield FIXED_CONTEXT, "", Translations(context.translator(FixedContext), FIXED_CONTEXT.method)
    for row, setting, strategy in strategies(DECODERS, context):
        yield row, setting, Translations(context.translator(), strategy)


def _buckets(record: Record) -> dict[str, NDArray]:
    """Return a mask over the test sentences for each range of lengths that is not empty."""
    words = record.array("Translations", "greedy", "", "source_words")[0]
    masks = {name: (low <= words) & (words <= high) for name, (low, high) in SOURCE_WORDS.items()}
    return {name: mask for name, mask in masks.items() if mask.any()}


def _bleu_within(record: Record, system: str, bucket: str) -> Estimate:
    recorded_as = GREEDY.name if system == ATTENTION.name else system
    counts = record.array("Translations", recorded_as, "", "bleu")
    return bleu.estimate(counts[:, _buckets(record)[bucket]])


def _by_length(record: Record) -> Iterator[tuple[str, str]]:
    return itertools.product((FIXED_CONTEXT.name, ATTENTION.name), _buckets(record))


VARIETY = [
    _mean("different", "different outputs in 4 runs", ".1f"),
    _mean("distinct_2", "distinct-2", ".2f"),
]
SETTING = Experiment(
    "decoding_setting",
    DecodingContext,
    _setting_jobs,
    DecodingContext.about_translation,
    rows=[FIXED_CONTEXT, ATTENTION, *DECODERS],
    tables=[
        Table("decoding_setting", QUALITY + VARIETY, _systems, signature),
        Table(
            "decoding_source_length", [replace(BLEU, measure=_bleu_within)], _by_length, signature
        ),
    ],
    headline=True,
)


# Beam width with and without normalisation, n-gram blocking, and minimum Bayes risk


@dataclass(frozen=True)
class SearchTiming(Job):
    """Times the systems side by side, on the first test sentences in three batches."""

    runs_alone: ClassVar[bool] = True

    names: tuple[str, ...]
    systems: tuple[Translations, ...]
    machine: str  # in the key, so that another machine times again

    @property
    def label(self) -> str:
        return "timing the searches"

    def compute(self, cache: Path) -> dict[str, Any]:
        model = self.systems[0].model
        sources = model.data(cache).test[0]
        batches = [sources[index * TIMED_SENTENCES :][:TIMED_SENTENCES] for index in range(3)]
        pairs = zip(self.names, self.systems, strict=True)
        decoders = {name: job.system(cache).decode for name, job in pairs}
        seconds = time_interleaved(decoders, batches, model.hardware)
        return {"machine": self.machine, "batch": TIMED_SENTENCES, "seconds": seconds}


@dataclass(frozen=True)
class BeamTree(Job):
    """Every prefix that a beam held for the first short test sentence, and its n-best list."""

    model: TranslatorTraining

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        subwords = self.model.vocabulary.load(cache)
        sentences = self.model.vocabulary.corpus.load().held_out["test"].sources
        sentence = min(sentences, key=lambda text: max(len(text.split()), 7))
        steps, first, limits, _ = start(self.model.load(cache), subwords.encode([sentence]))
        watched = _Watched(steps)
        [n_best] = beam_search(watched, first, limits, EOS, width=TREE_WIDTH, n_best=TREE_WIDTH)
        for output in n_best:
            watched.note((*output.tokens, EOS))
        return {
            "source": sentence,
            "prefixes": [[subwords.pieces(p), round(x, 2)] for p, x in watched.totals.items()],
            "n_best": [
                [subwords.pieces(h.tokens), subwords.decode([h.tokens])[0], round(h.score, 3)]
                for h in n_best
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


def _widths(context: DecodingContext) -> tuple:
    return context.sweep("beam_widths", context.setup.beam_widths)


RAW_BEAM = Row("beam_raw", "beam, not normalised", beam(alpha=0.0), BLUE, "v", at="{}: {}")
_NARROWING = Dial(lambda width: Strategy(width, narrowing=True), [5])
_BLOCKED = Dial(lambda width: Strategy(width, block=3), [5])
SEARCHES = [
    at(RAW_BEAM, _widths),
    at(BEAM, _widths),
    Row("beam_narrowing", "narrowing beam", _NARROWING, at="{} {}"),
    Row("beam_blocked", "beam, 3-grams blocked", _BLOCKED, at="{}: {}"),
]
MBR = [  # a method draws the samples
    Row("mbr", "MBR, pure samples", PURE.method, at="{}: {}"),
    Row("mbr_epsilon", "MBR, epsilon samples", Strategy(epsilon=0.02), at="{}: {}"),
]


def _beam_jobs(context: DecodingContext) -> Jobs:
    model = context.translator()
    systems = {
        (row.name, setting): Translations(model, strategy)
        for row, setting, strategy in strategies(SEARCHES, context)
    }
    for row in MBR:
        systems[row.name, str(MBR_SAMPLES)] = Translations(model, row.method, MBR_SAMPLES)
    yield from ((name, setting, job) for (name, setting), job in systems.items())
    if context.first:
        names = tuple(map(" ".join, systems))
        yield "", "", SearchTiming(names, tuple(systems.values()), context.machine)
        yield "", "", BeamTree(model)


def _latency(record: Record, system: str, setting: str) -> float:
    [timing] = record.data("SearchTiming")
    return ratio([timing["seconds"][f"{system} {setting}"]], timing["batch"], scale=1000).value


def _beam_method(record: Record) -> str:
    batch = record.data("SearchTiming")[0]["batch"]
    return f"{signature(record)}; {timed_on('SearchTiming')(record)}, {batch} sentences at a time"


def _raw_length(end: int) -> Measure:
    return lambda record: LENGTH(record, RAW_BEAM, ends(record, "Translations", RAW_BEAM.name)[end])


LATENCY = Metric("latency_ms", "ms a sentence", ".1f", _latency, seeds=1)
SHORTER = difference("length: the narrowest beam minus the widest", _raw_length(0), _raw_length(-1))
BEAM_SEARCH = Experiment(
    "decoding_beam",
    DecodingContext,
    _beam_jobs,
    DecodingContext.about_translation,
    rows=SEARCHES + MBR,
    tables=[Table("decoding_beam", [*QUALITY, LATENCY], _systems, _beam_method)],
    claims=[Claim(10, [SHORTER])],
    headline=True,
)
