"""The job that measures repetition under one way to decode."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from genpapers.ctrl.jobs import common
from genpapers.ctrl.jobs.common import Writer
from genpapers.ctrl.jobs.corpus import Coded
from genpapers.ctrl.model import Decoding
from genpapers.runs.job import Job

PROMPT_WORDS = 6
TOKENS = 64


@dataclass(frozen=True)
class Repetition(Job):
    """Continues the first words of `each` held-out passages of every prose domain."""

    corpus: Coded
    writer: Writer
    how: Decoding
    each: int
    seed: int
    reader: Writer | None = None
    split: str = "test"

    @property
    def label(self) -> str:
        return f"counting repeats ({self.how.penalty.rule}, theta {self.how.penalty.theta})"

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        ctrl, passages = (
            common.load(cache, self.writer, self.corpus),
            common.passages(self.corpus, self.split, self.each),
        )
        requests = [(domain, " ".join(text.split()[:PROMPT_WORDS])) for domain, text in passages]
        outputs = ctrl.write(requests, TOKENS, self.how, self.seed)
        texts = list(map(ctrl.decode, outputs))
        starts = [[*ctrl.code(domain), *ctrl.encode(prompt)] for domain, prompt in requests]
        logits = ctrl.model.logits(torch.cat(ctrl.model.states_before(starts, [[0]] * len(starts))))
        return {
            "rep4": common.repetition(outputs),
            "top_logit": round(float(logits.amax(-1).median()) + self.how.penalty.shift, 1),
            "example": [*requests[0], texts[0]],
            "fluency": self.reader and common.fluency(cache, self.reader, texts),
        }
