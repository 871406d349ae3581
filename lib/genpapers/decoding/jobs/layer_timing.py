"""The job that times the output layers as the vocabulary grows."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch

from genpapers.backend.device import Hardware
from genpapers.decoding.classes import frequency_bins
from genpapers.decoding.output_layers import ClassSoftmax, FullSoftmax, OutputLayer, TreeSoftmax
from genpapers.metrics.timing import time_interleaved
from genpapers.models.packed import fix
from genpapers.runs.job import Job

WIDTH = 256
BATCH = 128
DRAWS = 6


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
            "full": FullSoftmax(WIDTH, size),
            "classes": ClassSoftmax(WIDTH, [word % classes for word in range(size)]),
            "frequency": ClassSoftmax(WIDTH, frequency_bins(counts, classes)),
            "huffman": TreeSoftmax(WIDTH, counts),
        }
        for layer in layers.values():
            fix(layer.to(device))  # so that the full softmax is at its best

        def seconds(method: str, rows: int) -> dict[str, list[float]]:
            words = torch.tensor(counts).float().multinomial(DRAWS * rows, replacement=True)
            inputs = [(torch.randn(rows, WIDTH), own) for own in words.split(rows)]
            wanted = 2 if method == "log_probability" else 1
            arguments = [[x.to(device) for x in pair[:wanted]] for pair in inputs]
            calls = {name: _spread(getattr(layer, method)) for name, layer in layers.items()}
            return time_interleaved(calls, arguments, self.hardware)

        return {
            "machine": self.machine,
            "one_word": seconds("log_probability", 1),
            "batch": seconds("log_probability", BATCH),
            "distribution": seconds("log_distribution", 1),
        }


def _spread(function: Any) -> Any:
    return lambda arguments: function(*arguments)
