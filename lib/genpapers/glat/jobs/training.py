"""The job that trains one translator."""

import functools
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import torch

from genpapers.glat import methods
from genpapers.glat.methods import Method, Model
from genpapers.models.transformer import Size
from genpapers.runs.job import Job
from genpapers.runs.vocabulary import Vocabulary
from genpapers.text import parallel
from genpapers.text.batches import Batches
from genpapers.training.device import Hardware
from genpapers.training.loop import Schedule, train

TARGETS = "targets.json"


@dataclass(frozen=True)
class Training(Job):
    """Trains on the human targets, or on those that the job `targets` wrote."""

    trains: ClassVar[bool] = True

    vocabulary: Vocabulary
    method: Method
    size: Size
    schedule: Schedule
    hardware: Hardware
    seed: int
    targets: Job | None = None
    name: str = field(default="a translator", compare=False)

    @property
    def label(self) -> str:
        return f"training {self.name}, seed {self.seed}"

    def compute(self, cache: Path) -> dict[str, Any]:
        subwords, folder = self.vocabulary.load(cache), self.folder(cache)
        split = parallel.load(self.vocabulary.corpus)["train"]
        targets = split.targets
        if self.targets is not None:
            targets = json.loads((self.targets.folder(cache) / TARGETS).read_bytes())
        columns = [subwords.encode(split.sources), subwords.encode(targets)]
        batches = Batches(columns, self.schedule.batch_tokens, self.seed)

        torch.manual_seed(self.seed)
        model = self.method.build(len(subwords), self.size)
        loss = functools.partial(self.method.loss, model)
        resume_file = folder / "resume.safetensors"
        history = train(
            model, loss, batches, self.schedule, self.hardware, resume_file, self.label, replay=True
        )
        methods.save(folder / "model.safetensors", model, self.method, self.size, subwords)
        resume_file.unlink(missing_ok=True)
        return history.summary(model)

    def load(self, cache: Path) -> Model:
        """Return the trained model, on the device that trained it."""
        return methods.load(self.folder(cache) / "model.safetensors", self.hardware.device)[0]
