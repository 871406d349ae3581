"""The jobs that arrange a vocabulary for an output layer, and try the layer in a language model."""

import json
import time
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from genpapers.datasets import monolingual, parallel
from genpapers.decoding.brown import brown_clusters
from genpapers.decoding.classes import frequency_bins
from genpapers.decoding.output_layers import ClassSoftmax, FullSoftmax, OutputLayer, TreeSoftmax
from genpapers.decoding.window import WindowModel
from genpapers.files import write_atomically
from genpapers.runs.job import Job
from genpapers.runs.vocabulary import Vocabulary
from genpapers.text.batches import Sentences, pad
from genpapers.text.special import EOS
from genpapers.training.job import Trained

Layer = Literal["full", "brown", "frequency", "huffman"]

SHOWN_WORDS = 10
ARGMAX_LINES = 100


@dataclass(frozen=True)
class Arrangement(Job):
    """Counts and classes from the training text: a corpus's words, or a translation's targets."""

    layer: Layer
    corpus: str
    classes: int = 0
    subwords: Vocabulary | None = None

    @property
    def label(self) -> str:
        return f"arranging {self.corpus} for the {self.layer} layer"

    def corpora(self) -> tuple[str, ...]:
        return () if self.corpus == parallel.GRAMMAR else (self.corpus,)

    def text(self, cache: Path) -> tuple[Sequence[int], list[str]]:
        """Return the training text as one sequence of ids, and the name of each id."""
        if self.subwords is None:
            corpus = monolingual.load(self.corpus)
            return array(
                "q", (t for line in corpus.lines["train"] for t in line)
            ), corpus.words.names
        _, lines = self.subwords.columns(cache)
        ids = (t for line in lines for t in (*line, EOS))
        return array("q", ids), self.subwords.load(cache).names

    def compute(self, cache: Path) -> dict[str, Any]:
        text, names = self.text(cache)
        counts, started = np.bincount(text, minlength=len(names)).tolist(), time.perf_counter()
        classes: list[int] = []
        if self.layer == "brown":
            classes = brown_clusters(text, len(names), self.classes)
        elif self.layer == "frequency":
            classes = frequency_bins(counts, self.classes)
        seconds = round(time.perf_counter() - started, 2)
        write_atomically(self.folder(cache) / "words.json", json.dumps([counts, classes]).encode())

        members: dict[int, list[str]] = {}
        for word in sorted(range(len(classes)), key=lambda word: -counts[word]):
            members.setdefault(classes[word], []).append(names[word])
        shown = [[len(words), words[:SHOWN_WORDS]] for words in members.values()]
        return {"words": int(np.count_nonzero(counts)), "seconds": seconds, "classes": shown}

    def build(self, cache: Path, width: int) -> tuple[int, OutputLayer]:
        """Return the vocabulary's size, and a new layer over it."""
        counts, classes = json.loads((self.folder(cache) / "words.json").read_bytes())
        if self.layer == "full":
            return len(counts), FullSoftmax(width, len(counts))
        if self.layer == "huffman":  # adding one keeps the unseen tokens from making a long chain
            return len(counts), TreeSoftmax(width, [count + 1 for count in counts])
        return len(counts), ClassSoftmax(width, classes)


@dataclass(frozen=True)
class WindowTraining(Trained[WindowModel]):
    """Trains the 5-gram model with one output layer."""

    arrangement: Arrangement
    width: int

    def build(self, cache: Path) -> WindowModel:
        vocabulary, layer = self.arrangement.build(cache, self.width)
        return WindowModel(vocabulary, self.width, layer)

    def columns(self, cache: Path) -> list[Sentences]:
        return [monolingual.load(self.arrangement.corpus).lines["train"]]

    def tokens(self, cache: Path) -> list[str]:
        return monolingual.load(self.arrangement.corpus).words.names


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
        splits = monolingual.load(self.model.arrangement.corpus).lines
        data: dict[str, Any] = {}
        for split in ("valid", "test"):
            lines, nats = splits[split], []
            for start in range(0, len(lines), 64):
                part = lines[start : start + 64]
                scores = model.output.log_probability(*model(pad(part).to(device)))
                nats += [round(-float(own.sum()), 2) for own in scores.split(list(map(len, part)))]
            data[split] = {"nats": nats, "tokens": list(map(len, lines))}
        if isinstance(layer := model.output, ClassSoftmax):
            states, _ = model(pad(splits["test"][:ARGMAX_LINES]).to(device))
            words, opened = zip(*map(layer.best, states), strict=True)
            elsewhere = layer.class_of[list(words)] != layer.classes(states).argmax(-1)
            data["argmax"] = {"opened": opened, "outside_best_class": elsewhere.int().tolist()}
        return data
