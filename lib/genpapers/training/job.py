"""The job that trains a model, keeps it in the cache, and loads it again."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import torch
from torch import Tensor, nn

from genpapers.backend import checkpoint, distributed, mapped
from genpapers.backend.device import Hardware
from genpapers.backend.mapped import Mapped
from genpapers.errors import UserError
from genpapers.runs.job import Job
from genpapers.text.batches import Batches
from genpapers.training.loop import Schedule, train

Model = TypeVar("Model", bound=nn.Module)

WEIGHTS = "model.safetensors"


@dataclass(frozen=True, kw_only=True)
class Trained(Job, Generic[Model]):
    """A subclass says how to build its model, what it learns from, and what its loss is."""

    trains: ClassVar[bool] = True
    replays: ClassVar[bool] = False  # see `replay` in `train`
    best_by: ClassVar[str | None] = None  # see `best_by` in `train`

    schedule: Schedule
    hardware: Hardware
    seed: int
    name: str = field(default="a model", compare=False)

    @abstractmethod
    def build(self, cache: Path) -> Model:
        """Return the model before training."""

    @abstractmethod
    def columns(self, cache: Path) -> Sequence[Iterable[Sequence[int]]]:
        """Return the training examples, as aligned columns of token ids. Each is read once."""

    @abstractmethod
    def tokens(self, cache: Path) -> list[str]:
        """Return the name of each token id, for the checkpoint."""

    def loss(self, model: Model, *batch: Tensor) -> dict[str, Tensor]:
        """Return the loss of a batch, which has one tensor for each column."""
        return {"loss": model.loss(*batch)}  # type: ignore[operator]

    def loss_at(self, model: Model, *batch_and_progress: Tensor) -> dict[str, Tensor]:
        """Return the same. A loss that changes as training goes on overrides this instead."""
        return self.loss(model, *batch_and_progress[:-1])

    def check(self, model: Model, cache: Path) -> Callable[[], dict[str, Any]] | None:
        """Return a function that measures the model as it learns, if one is wanted."""
        return None

    @property
    def label(self) -> str:
        return f"training {self.name}, seed {self.seed}"

    def compute(self, cache: Path) -> dict[str, Any]:
        columns = distributed.by_first(lambda: self._on_disk(cache))
        batches = Batches(columns, self.schedule.batch_tokens, self.seed)
        torch.manual_seed(self.seed)
        model, resume_file = self.build(cache), self.scratch(cache) / "resume.safetensors"
        loss = functools.partial(self.loss_at, model)
        task = (model, loss, batches, self.schedule, self.hardware, resume_file, self.label)
        check = self.check(model, cache)
        history = train(*task, replay=self.replays, check=check, best_by=self.best_by)
        if distributed.is_first():
            self.save(cache, model)
        return history.summary(model)

    def save(self, cache: Path, model: Model) -> None:
        """Write the weights that were learnt, with the settings and the vocabulary."""
        settings = {"kind": self.kind, **self.settings(), "tokens": self.tokens(cache)}
        frozen = _frozen(model)
        learnt = {name: weight for name, weight in model.state_dict().items() if name not in frozen}
        checkpoint.save(self.folder(cache) / WEIGHTS, learnt, settings)

    def load(self, cache: Path) -> Model:
        """Return the trained model, on the device that trained it."""
        model = self.build(cache)
        model.load_state_dict(_frozen(model) | checkpoint.load(self.folder(cache) / WEIGHTS)[0])
        return model.to(self.hardware.device).eval()

    def _on_disk(self, cache: Path) -> list[Mapped]:
        """Return the columns in the form that processes share. A resumed run finds them there."""
        found = []
        for index, column in enumerate(self.columns(cache)):
            path = self.scratch(cache) / f"column{index}"
            if not isinstance(column, Mapped):
                column = Mapped(path) if mapped.exists(path) else mapped.write(path, column)
            found.append(column)
        if not found or not len(found[0]):
            raise UserError(f"There is too little text for {self.label}.")
        return found


def _frozen(model: nn.Module) -> dict[str, Tensor]:
    """Return the published weights that training leaves alone. `build` reads them anew."""
    weights = model.named_parameters(remove_duplicate=False)
    return {name: weight for name, weight in weights if not weight.requires_grad}
