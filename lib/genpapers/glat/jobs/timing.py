"""The job that times systems side by side."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from genpapers.backend.device import one_thread
from genpapers.datasets import parallel
from genpapers.glat.jobs.evaluation import Evaluation
from genpapers.metrics.timing import time_interleaved
from genpapers.runs.job import Job

BATCH = 128


@dataclass(frozen=True)
class Timing(Job):
    """Times whole systems, rerankers included, from source token ids to output token ids.

    Latency is measured on `sentences` test sentences, one at a time, taken evenly from shortest to
    longest, on one CPU thread: a sentence is too little work to share, and with more threads the
    time mostly shows how long they wait for each other. Throughput is measured on the whole test
    set, sorted by length, in batches of 128, with all threads.
    """

    runs_alone: ClassVar[bool] = True

    names: tuple[str, ...]
    systems: tuple[Evaluation, ...]
    sentences: int
    machine: str  # in the key, so that another machine times again

    def compute(self, cache: Path) -> dict[str, Any]:
        model = self.systems[0].model
        test = parallel.load(model.vocabulary.corpus)["test"]
        sources = sorted(model.vocabulary.load(cache).encode(test.sources), key=len)
        middles = (np.arange(self.sentences) + 0.5) / self.sentences * len(sources)
        singles = [[sources[int(index)]] for index in middles]
        batches = [sources[start : start + BATCH] for start in range(0, len(sources), BATCH)]
        translators = {
            name: evaluation.system(cache).translate_batch
            for name, evaluation in zip(self.names, self.systems, strict=True)
        }
        with one_thread():
            single_seconds = time_interleaved(translators, singles, model.hardware)
        return {
            "machine": self.machine,
            "source_lengths": [len(source) for (source,) in singles],
            "single_seconds": single_seconds,
            "batch_sizes": [len(batch) for batch in batches],
            "batch_seconds": time_interleaved(translators, batches, model.hardware),
        }
