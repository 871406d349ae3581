"""Baltescu and Blunsom's output layers: what each costs in time, and in quality."""

import functools
import itertools
import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from genpapers.backend.device import Hardware
from genpapers.datasets import monolingual
from genpapers.datasets.registry import Dataset
from genpapers.decoding.brown import brown_clusters
from genpapers.decoding.experiments.common import BLEU, ends, signature, timed_on
from genpapers.decoding.jobs import FULL_SOFTMAX, Arrangement, Layer, Translations
from genpapers.decoding.output_layers import (
    ClassSoftmax,
    FullSoftmax,
    OutputLayer,
    TreeSoftmax,
    WindowModel,
    frequency_bins,
)
from genpapers.decoding.profiles import DecodingContext
from genpapers.metrics import bootstrap
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.metrics.timing import time_interleaved
from genpapers.models.packed import fix
from genpapers.runs.claims import Claim, Clause, Measure, difference
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.job import Job
from genpapers.runs.records import Record
from genpapers.runs.scores import BLACK, BLUE, GREEN, ORANGE, Metric, Row, Table
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Data, pad
from genpapers.training.job import Trained

TIMED_WIDTH, TIMED_BATCH, TIMED_DRAWS = 256, 128, 6
ARGMAX_LINES = 100


def _by_frequency(text: Sequence[int], vocabulary: int, classes: int) -> list[int]:
    return frequency_bins(np.bincount(text, minlength=vocabulary).tolist(), classes)


def _huffman_tree(width: int, counts: Sequence[int]) -> TreeSoftmax:
    """Adding one to each count keeps the unseen words from making a long chain."""
    return TreeSoftmax(width, [count + 1 for count in counts])


def _row(name: str, layer: Layer, colour: str, marker: str) -> Row:
    return Row(name, layer.name, layer, colour, marker, at="{}, V = {}")


FULL = _row("full", FULL_SOFTMAX, BLACK, "o")
BROWN = _row("brown", Layer("Brown classes", ClassSoftmax, brown_clusters), BLUE, "s")
FREQUENCY = _row("frequency", Layer("frequency bins", ClassSoftmax, _by_frequency), ORANGE, "v")
HUFFMAN = _row("huffman", Layer("Huffman tree", _huffman_tree), GREEN, "^")
EQUAL_CLASSES = Row("classes", "classes of equal size", None, BLUE, "s", at="{}, V = {}")
LAYERS = [FULL, BROWN, FREQUENCY, HUFFMAN]


# Time, as the vocabulary grows


@dataclass(frozen=True)
class LayerTiming(Job):
    """Times new layers on random states, since time does not depend on what a layer has learnt.

    No corpus of ours has 150,000 words, so the counts follow Zipf's law and the scored words are
    drawn from them. There are about sqrt(V) classes: of equal size, or frequency bins.
    """

    runs_alone: ClassVar[bool] = True

    vocabulary: int
    hardware: Hardware
    machine: str  # in the key, so that another machine times again

    @property
    def label(self) -> str:
        return f"timing the output layers over {self.vocabulary:,} words"

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        torch.manual_seed(0)
        size, device = self.vocabulary, self.hardware.device
        counts, classes = [10 * size // rank for rank in range(1, size + 1)], math.isqrt(size)
        layers: dict[str, OutputLayer] = {
            "full": FullSoftmax(TIMED_WIDTH, size),
            "classes": ClassSoftmax(TIMED_WIDTH, [word % classes for word in range(size)]),
            "frequency": ClassSoftmax(TIMED_WIDTH, frequency_bins(counts, classes)),
            "huffman": TreeSoftmax(TIMED_WIDTH, counts),
        }
        for layer in layers.values():
            fix(layer.to(device))  # so that the full softmax is at its best

        def seconds(score: Callable, rows: int) -> dict[str, list[float]]:
            drawn = torch.tensor(counts).float().multinomial(TIMED_DRAWS * rows, replacement=True)
            batches = [
                (torch.randn(rows, TIMED_WIDTH).to(device), words.to(device))
                for words in drawn.split(rows)
            ]
            calls = {name: functools.partial(score, layer) for name, layer in layers.items()}
            return time_interleaved(calls, batches, self.hardware)

        return {
            "machine": self.machine,
            "one_word": seconds(_given_words, 1),
            "batch": seconds(_given_words, TIMED_BATCH),
            "distribution": seconds(_every_word, 1),
        }


def _given_words(layer: OutputLayer, batch: tuple[Tensor, Tensor]) -> Tensor:
    return layer.log_probability(*batch)


def _every_word(layer: OutputLayer, batch: tuple[Tensor, Tensor]) -> Tensor:
    return layer.log_distribution(batch[0])


def _time_jobs(context: DecodingContext) -> Jobs:
    if context.first:
        for size in context.sweep("vocabularies", context.setup.vocabularies):
            yield "", str(size), LayerTiming(size, context.hardware, context.machine)


def _speedup(record: Record, layer: str, size: str, timed: str) -> Estimate:
    """The full softmax's time over a layer's."""
    seconds = functools.partial(record.array, "LayerTiming", "", size, timed)
    return ratio(seconds(FULL.name), seconds(layer))


def _microseconds(timed: str, heading: str, format: str, words: int = 1) -> Metric:
    def measure(record: Record, layer: str, size: str) -> Estimate:
        return ratio(record.array("LayerTiming", "", size, timed, layer), words, scale=1e6)

    return Metric(f"{timed}_us", heading, format, measure)


def _times_faster(timed: str, heading: str, format: str) -> Metric:
    def measure(record: Record, layer: str, size: str) -> float:
        return _speedup(record, layer, size, timed).value

    return Metric(f"{timed}_speedup", heading, format, measure)


TIMED_LAYERS = [FULL, EQUAL_CLASSES, FREQUENCY, HUFFMAN]
TIMES = [
    _microseconds("one_word", "one word, µs", ",.0f"),
    _microseconds("batch", "in a batch, µs a word", ",.1f", TIMED_BATCH),
    _microseconds("distribution", "every word, µs", ",.0f"),
]
SPEEDUPS = [
    _times_faster("one_word", "speed-up for one given word", ".1f"),
    _times_faster("batch", "speed-up for a batch of them", ".1f"),
    _times_faster("distribution", "speed-up for every word", ".2f"),
]


def _time_cells(record: Record) -> Iterator[tuple[str, str, Metric]]:
    sizes, pairs = record.systems("LayerTiming"), zip(TIMES, SPEEDUPS, strict=True)
    for (_, size), metrics, row in itertools.product(sizes, pairs, TIMED_LAYERS):
        yield from ((row.name, size, metric) for metric in metrics)


def _class_speedup(end: int) -> Measure:
    return lambda r: _speedup(r, EQUAL_CLASSES.name, ends(r, "LayerTiming", "")[end], "one_word")


TIME_TABLE = Table(
    "decoding_layer_time",
    TIMES + SPEEDUPS,
    _time_cells,
    method=timed_on("LayerTiming"),
    machine=timed_on("LayerTiming"),
    setting=lambda size: f"V = {int(size):,}",
)
CHEAPER = [
    Clause("speed-up at the largest vocabulary", _class_speedup(-1), above=1),
    difference("that minus the speed-up at the smallest", _class_speedup(-1), _class_speedup(0)),
]
TIME = Experiment(
    "decoding_layer_time",
    DecodingContext,
    _time_jobs,
    lambda _: f"Zipf-distributed words; states of {TIMED_WIDTH} features",
    rows=TIMED_LAYERS,
    tables=[TIME_TABLE],
    claims=[Claim(11, CHEAPER)],
    headline=True,
)


# Quality, in the 5-gram model and in the translator


@dataclass(frozen=True)
class WordArrangement(Arrangement):
    """Arranges the words of a language model's corpus."""

    corpus: Dataset[monolingual.Corpus]

    def text(self, cache: Path) -> tuple[Sequence[int], list[str]]:
        corpus = self.corpus.load()
        return array("q", itertools.chain.from_iterable(corpus.lines["train"])), corpus.words.names


@dataclass(frozen=True)
class WindowTraining(Trained[WindowModel]):
    """Trains the 5-gram model with one output layer."""

    arrangement: WordArrangement
    width: int

    def build(self, cache: Path) -> WindowModel:
        words, layer = self.arrangement.output_layer(cache, self.width)
        return WindowModel(words, self.width, layer)

    def data(self, cache: Path) -> Data:
        corpus = self.arrangement.corpus.load()
        return Data([corpus.lines["train"]], corpus.words, [corpus.lines["test"]])


@dataclass(frozen=True)
class WindowScores(Job):
    """Each held-out line's loss; and, for a layer with classes, how its argmax goes."""

    model: WindowTraining

    @property
    def label(self) -> str:
        return f"scoring {self.model.name}"

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        model, device = self.model.load(cache), self.model.hardware.device
        splits = self.model.arrangement.corpus.load().lines
        data: dict[str, Any] = {}
        for split in ("valid", "test"):
            lines, nats = splits[split], []
            for start in range(0, len(lines), 64):
                batch = lines[start : start + 64]
                scores = model.output.log_probability(*model(pad(batch).to(device)))
                by_line = scores.split(list(map(len, batch)))
                nats += [round(-float(line.sum()), 2) for line in by_line]
            data[split] = {"nats": nats, "tokens": list(map(len, lines))}
        if isinstance(layer := model.output, ClassSoftmax):
            states, _ = model(pad(splits["test"][:ARGMAX_LINES]).to(device))
            words, opened = zip(*map(layer.best, states), strict=True)
            elsewhere = layer.class_of[list(words)] != layer.classes(states).argmax(-1)
            data["argmax"] = {"opened": opened, "outside_best_class": elsewhere.int().tolist()}
        return data


def _quality_jobs(context: DecodingContext) -> Jobs:
    setup = context.setup.window
    for row in LAYERS:
        arrangement = WordArrangement(row.method, setup.classes, setup.corpus)
        name, schedule = f"the 5-gram model ({row.label})", context.schedule(setup.schedule)
        model = WindowTraining(arrangement, setup.width, **context.training(name, schedule))
        translations = Translations(context.translator(layer=row.method), Strategy(beam=5))
        yield from ((row, "", j) for j in (arrangement, model, WindowScores(model), translations))


def _about_quality(context: DecodingContext) -> str:
    setup = context.setup.window
    return (
        f"{setup.corpus.title}; a 5-gram model of width {setup.width}, {setup.classes} classes; "
        f"{context.describe(setup.schedule)}. BLEU, with a beam of 5: {context.about_translation()}"
    )


def _perplexity(record: Record, layer: str, setting: str) -> Estimate:
    """On the test split, with each line's end counted as a token."""
    fields = (record.array("WindowScores", layer, setting, "test", f) for f in ("nats", "tokens"))
    return bootstrap.perplexity(*fields)


def _clustering_seconds(record: Record, layer: str, setting: str) -> float | None:
    arrangement = record.data("Arrangement", layer, setting)[0]
    return arrangement["seconds"] if arrangement["classes"] else None


def _of_argmax(name: str, heading: str, format: str, scale: float) -> Metric:
    def measure(record: Record, layer: str, setting: str) -> Estimate:
        return ratio(record.array("WindowScores", layer, setting, "argmax", name), scale=scale)

    return Metric(name, heading, format, measure)


def _beats(better: Row, worse: Row) -> list[Clause]:
    def gap(metric: Metric, **bounds: float) -> Clause:
        name = f"{metric.heading}: {better.label} minus {worse.label}"
        return Clause(name, lambda record: metric(record, better) - metric(record, worse), **bounds)

    return [gap(PERPLEXITY, below=0), gap(BLEU, above=0)]


PERPLEXITY = Metric("perplexity", "perplexity", ".1f", _perplexity)
QUALITY_TABLE = Table(
    "decoding_layer_quality",
    [
        PERPLEXITY,
        BLEU,
        Metric("clustering_seconds", "seconds to make the classes", ".1f", _clustering_seconds),
        _of_argmax("opened", "classes opened", ".1f", scale=1),
        _of_argmax("outside_best_class", "best word outside the best class, %", ".0f", scale=100),
    ],
    lambda record: record.systems("WindowScores"),
    signature,
)
QUALITY = Experiment(
    "decoding_layer_quality",
    DecodingContext,
    _quality_jobs,
    _about_quality,
    rows=LAYERS,
    tables=[QUALITY_TABLE],
    claims=[Claim(12, _beats(BROWN, FREQUENCY) + _beats(FREQUENCY, HUFFMAN))],
)
