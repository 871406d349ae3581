"""The job that keeps a few sentences' steps, for the notebook to show without a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from genpapers.datasets import parallel
from genpapers.glat import ctc, decoding
from genpapers.glat.glancing import Glancing
from genpapers.glat.jobs.blank_penalty import BlankPenalty
from genpapers.glat.jobs.training import Training
from genpapers.glat.losses import glance
from genpapers.glat.model import OnePass
from genpapers.models.translator import Translator
from genpapers.runs.job import Job
from genpapers.text.batches import pad, unpad
from genpapers.text.special import PAD

EXAMPLES = 4  # the first test sentences, whatever the systems make of them
CANDIDATES = 7


@dataclass(frozen=True)
class Traces(Job):
    """One glancing step, one batch's lengths, one sentence's CTC slots and NPD candidates."""

    at: Training
    glat: Training
    glat_ctc: BlankPenalty

    def compute(self, cache: Path) -> dict[str, Any]:
        subwords = self.glat.vocabulary.load(cache)
        test = parallel.load(self.glat.vocabulary.corpus)["test"]
        sources, references = test.sources[:EXAMPLES], test.targets[:EXAMPLES]
        at, glat, glat_ctc = (job.load(cache) for job in (self.at, self.glat, self.glat_ctc.model))
        assert isinstance(at, Translator)
        assert isinstance(glat, OnePass)
        assert isinstance(glat_ctc, OnePass)
        device = self.glat.hardware.device
        source, target = (pad(subwords.encode(text)).to(device) for text in (sources, references))

        def pieces(tokens: torch.Tensor) -> list[list[str]]:
            return [subwords.pieces(row) for row in unpad(tokens)]

        torch.manual_seed(0)
        with torch.no_grad():
            encoded, slots, how = glat.read(source), target != PAD, Glancing()
            step = glance(glat, encoded, target, slots, how, torch.tensor(how.start))
            assert step.guess is not None
            lengths = glat.predict_lengths(encoded)
            alignment = decoding.ctc_slots(
                glat_ctc, glat_ctc.read(source), self.glat_ctc.load(cache)
            )
            candidates, scores = decoding.length_candidates(glat, encoded, CANDIDATES, 1, at)
            return {
                "sources": sources,
                "references": references,
                "source_pieces": pieces(source),
                "reference_pieces": pieces(target),
                "ratio": how.start,
                "first_pass": pieces(step.guess * slots),
                "shown": [row.nonzero().flatten().tolist() for row in step.shown],
                "second_pass": pieces(glat.embedding.best(step.states) * slots),
                "one_pass": pieces(decoding.one_pass(glat, encoded, lengths)),
                "ctc_slots": pieces(alignment),
                "ctc_kept": [row.nonzero().flatten().tolist() for row in ctc.collapse(alignment)],
                "candidates": [pieces(tokens) for tokens in candidates],
                "candidate_scores": scores.tolist(),
            }
