"""The jobs that look at the main table's systems: how fast they are, and their steps."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch

from genpapers.backend.device import one_thread
from genpapers.glat import ctc, decoding
from genpapers.glat.glancing import Glancing
from genpapers.glat.jobs import BlankPenalty, Evaluation, Training
from genpapers.glat.model import NAT
from genpapers.metrics.timing import time_interleaved
from genpapers.models.translator import Translator
from genpapers.runs.job import Job
from genpapers.text.batches import pad, unpad
from genpapers.text.special import PAD

BATCH = 128
EXAMPLES = 4  # the first test sentences, whatever the systems make of them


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
        test = model.vocabulary.corpus.load().held_out["test"]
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


@dataclass(frozen=True)
class Traces(Job):
    """One glancing step, one batch's lengths, one sentence's CTC slots and NPD candidates."""

    at: Training
    glat: Training
    glat_ctc: BlankPenalty

    def compute(self, cache: Path) -> dict[str, Any]:
        subwords = self.glat.vocabulary.load(cache)
        test = self.glat.vocabulary.corpus.load().held_out["test"]
        sources, references = test.sources[:EXAMPLES], test.targets[:EXAMPLES]
        at, glat, glat_ctc = (
            job.packed(cache) for job in (self.at, self.glat, self.glat_ctc.model)
        )
        assert isinstance(at, Translator)
        assert isinstance(glat, NAT)
        assert isinstance(glat_ctc, ctc.CTC)
        device = self.glat.hardware.device
        source, target = (pad(subwords.encode(text)).to(device) for text in (sources, references))

        def pieces(tokens: torch.Tensor) -> list[list[str]]:
            return [subwords.pieces(row) for row in unpad(tokens)]

        torch.manual_seed(0)
        with torch.no_grad():
            encoded, slots, glancing = glat.encode(source), target != PAD, Glancing()
            step = glancing.glance(glat, encoded, target, slots, progress=0.0)
            assert step.guess is not None
            lengths = glat.predict_lengths(encoded)
            alignment = decoding.ctc_slots(
                glat_ctc, glat_ctc.encode(source), self.glat_ctc.load(cache)
            )
            candidates, scores = decoding.length_candidates(
                glat, encoded, decoding.NPD_CANDIDATES, 1, at
            )
            return {
                "sources": sources,
                "references": references,
                "source_pieces": pieces(source),
                "reference_pieces": pieces(target),
                "ratio": glancing.ratio(0.0),
                "first_pass": pieces(step.guess * slots),
                "shown": [row.nonzero().flatten().tolist() for row in step.shown],
                "second_pass": pieces(glat.embedding.best(step.states) * slots),
                "one_pass": pieces(decoding.one_pass(glat, encoded, lengths)),
                "ctc_slots": pieces(alignment),
                "ctc_kept": [row.nonzero().flatten().tolist() for row in ctc.collapse(alignment)],
                "candidates": [pieces(tokens) for tokens in candidates],
                "candidate_scores": scores.tolist(),
            }
