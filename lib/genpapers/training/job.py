"""The job that trains a model, keeps it in the cache, and loads it again."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import torch
from torch import nn

from genpapers.backend import distributed, mapped
from genpapers.backend.device import Hardware
from genpapers.backend.mapped import Mapped
from genpapers.errors import UserError
from genpapers.models.packed import fix
from genpapers.runs.job import Job
from genpapers.text.batches import Data
from genpapers.training import saving
from genpapers.training.loop import Schedule, fit

Model = TypeVar("Model", bound=nn.Module)

WEIGHTS = "model.safetensors"


@dataclass(frozen=True, kw_only=True)
class Trained(Job, Generic[Model]):
    """A cached call of `fit`. A subclass says how to build its model, and what it learns from."""

    trains: ClassVar[bool] = True
    holds_model: ClassVar[bool] = True
    replay: ClassVar[bool] = False  # these two are passed to `fit`
    best_by: ClassVar[str | None] = None

    schedule: Schedule
    hardware: Hardware
    seed: int
    name: str = field(default="a model", compare=False)

    @abstractmethod
    def build(self, cache: Path) -> Model:
        """Return the model before training."""

    @abstractmethod
    def data(self, cache: Path) -> Data:
        """Return what the model learns from. A column too large for memory may be an iterator."""

    def check(self, model: Model, cache: Path) -> Callable[[], dict[str, Any]] | None:
        """Return a function that measures the model as it learns, if one is wanted."""
        return None

    @property
    def label(self) -> str:
        return f"training {self.name}, seed {self.seed}"

    def compute(self, cache: Path) -> dict[str, Any]:
        data = Data(distributed.by_first(lambda: self._on_disk(cache)))
        torch.manual_seed(self.seed)
        model = self.build(cache)
        history = fit(
            model,
            data,
            self.schedule,
            seed=self.seed,
            hardware=self.hardware,
            resume_file=self.scratch(cache) / "resume.safetensors",
            label=self.label,
            check=self.check(model, cache),
            best_by=self.best_by,
            replay=self.replay,
        )
        if distributed.is_first():
            settings = {"kind": self.kind, **self.settings()}
            saving.save(self.folder(cache) / WEIGHTS, model, settings=settings, frozen_too=False)
        return history.summary(model)

    def load(self, cache: Path) -> Model:
        """Return the trained model as a plain module, on the device that trained it."""
        model = saving.load(self.folder(cache) / WEIGHTS).into(self.build(cache))
        return model.to(self.hardware.device)

    def packed(self, cache: Path) -> Model:
        """Return the trained model laid out for fast decoding. It can no longer learn."""
        return fix(self.load(cache))

    def _on_disk(self, cache: Path) -> list[Mapped]:
        """Return the columns in the form that processes share. A resumed run finds them there."""
        columns = []
        for index, column in enumerate(self.data(cache).train):
            path = self.scratch(cache) / f"column{index}"
            if not isinstance(column, Mapped):
                column = Mapped(path) if mapped.exists(path) else mapped.write(path, column)
            columns.append(column)
        if not columns or not len(columns[0]):
            raise UserError(f"There is too little text for {self.label}.")
        return columns
