"""The job that trains one translator."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from torch import Tensor

from genpapers.backend.mapped import Mapped
from genpapers.glat import methods
from genpapers.glat.methods import Method, Model
from genpapers.models.transformer import Size
from genpapers.runs.job import Job
from genpapers.runs.vocabulary import Vocabulary
from genpapers.training.job import WEIGHTS, Trained

TARGETS = "targets"


@dataclass(frozen=True)
class Training(Trained[Model]):
    """Trains on the human targets, or on those that the job `targets` wrote."""

    replays: ClassVar[bool] = True

    vocabulary: Vocabulary
    method: Method
    size: Size
    targets: Job | None = None

    def build(self, cache: Path) -> Model:
        return self.method.build(len(self.tokens(cache)), self.size)

    def columns(self, cache: Path) -> list[Mapped]:
        sources, human = self.vocabulary.columns(cache)
        return [sources, Mapped(self.targets.folder(cache) / TARGETS) if self.targets else human]

    def tokens(self, cache: Path) -> list[str]:
        return self.vocabulary.load(cache).names

    def loss_at(self, model: Model, *batch_and_progress: Tensor) -> dict[str, Tensor]:
        return self.method.loss(model, *batch_and_progress)

    def save(self, cache: Path, model: Model) -> None:
        subwords = self.vocabulary.load(cache)
        methods.save(self.folder(cache) / WEIGHTS, model, self.method, self.size, subwords)

    def load(self, cache: Path) -> Model:
        return methods.load(self.folder(cache) / WEIGHTS, self.hardware.device)[0]
