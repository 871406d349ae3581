"""The job that makes distilled targets."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genpapers.backend import mapped
from genpapers.glat.jobs.training import TARGETS, Training
from genpapers.glat.system import Decoding, System
from genpapers.runs.job import Job

BLOCK = 100_000  # sentences that are held at once


@dataclass(frozen=True)
class Distillation(Job):
    """Sequence-level distillation: AT translates the training sources, and only those.

    A teacher gives like sources like translations, so a one-pass student has fewer to mix up.
    """

    teacher: Training
    beam: int = 5

    def compute(self, cache: Path) -> dict[str, Any]:
        subwords = self.teacher.vocabulary.load(cache)
        sources, human = self.teacher.vocabulary.columns(cache)
        teacher = System(self.teacher.load(cache), Decoding(beam=self.beam))
        budget, empty = self.teacher.hardware.decoding_tokens, []

        def targets() -> Iterator[list[int]]:
            for start in range(0, len(sources), BLOCK):
                texts = subwords.decode(teacher.translate(sources[start : start + BLOCK], budget))
                empty.append(texts.count(""))
                # Through text, so that a target is split into pieces as a human's would be.
                for row, output in enumerate(subwords.encode(texts), start):
                    yield output or human[row]

        mapped.write(self.folder(cache) / TARGETS, targets())
        return {"empty_outputs_replaced_by_the_human_target": sum(empty)}
