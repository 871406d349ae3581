"""The job that makes distilled targets."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genpapers.files import write_atomically
from genpapers.glat.jobs.training import TARGETS, Training
from genpapers.glat.system import Decoding, System
from genpapers.runs.job import Job
from genpapers.text import parallel


@dataclass(frozen=True)
class Distillation(Job):
    """Sequence-level distillation: AT translates the training sources, and only those.

    A teacher gives like sources like translations, so a one-pass student has fewer to mix up.
    """

    teacher: Training
    beam: int = 5

    def compute(self, cache: Path) -> dict[str, Any]:
        vocabulary = self.teacher.vocabulary
        subwords, train = vocabulary.load(cache), parallel.load(vocabulary.corpus)["train"]
        teacher = System(self.teacher.load(cache), Decoding(beam=self.beam))
        budget = self.teacher.hardware.decoding_tokens
        outputs = subwords.decode(teacher.translate(subwords.encode(train.sources), budget))
        targets = [output or human for output, human in zip(outputs, train.targets, strict=True)]
        write_atomically(self.folder(cache) / TARGETS, json.dumps(targets).encode())
        return {"empty_outputs_replaced_by_the_human_target": outputs.count("")}
