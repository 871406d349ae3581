"""The one training loop, and its schedule."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from genpapers.backend import distributed
from genpapers.backend.accumulation import GradientAccumulation
from genpapers.backend.device import PRECISIONS, Hardware
from genpapers.backend.monitor import History, Monitor
from genpapers.errors import UserError
from genpapers.text.batches import Batches, Data
from genpapers.training.optimiser import Optimiser


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train.

    Attributes:
        batch_tokens: the most tokens in one step's batch, as its rows × its longest sentence.
        rate: the peak learning rate. `rate_at` gives the rate at each step.
        parts: gradient accumulation: how many parts a batch is computed in. Processes share the
            parts out, so there are never fewer parts than processes.
        steps: if given, how long to train, in place of `epochs`.
        warm_up: if given, the rate rises for this many steps and then holds; or, with
            `inverse_root`, falls as one over the step's square root.
    """

    epochs: int
    batch_tokens: int
    rate: float
    weight_decay: float = 0.1
    parts: int = 1
    steps: int | None = None
    warm_up: int | None = None
    inverse_root: bool = False

    @classmethod
    def in_steps(cls, steps: int, batch_tokens: int, rate: float, **others: Any) -> "Schedule":
        """Return a schedule that counts steps, as the papers' do."""
        return cls(1, batch_tokens, rate, steps=steps, **others)

    def shorter(self, times: int) -> "Schedule":
        """Return this schedule with its epochs, or steps, divided by `times` and rounded up."""
        steps = self.steps and math.ceil(self.steps / times)
        return replace(self, epochs=math.ceil(self.epochs / times), steps=steps)

    def rate_at(self, progress: Tensor, total: int) -> Tensor:
        """Return the learning rate at a `progress` from 0 to 1, in a training of `total` steps.

        Without `warm_up`, it rises over the first 5%, holds, and falls to zero over the last 60%.

        >>> schedule = Schedule(1, 512, rate=1.0)
        >>> schedule.rate_at(torch.tensor([0.025, 0.2, 0.7, 1.0]), total=400).round(decimals=3)
        tensor([0.5000, 1.0000, 0.5000, 0.0000])
        >>> schedule = Schedule(1, 512, rate=1.0, warm_up=100, inverse_root=True)
        >>> schedule.rate_at(torch.tensor([0.125, 0.25, 1.0]), total=400).tolist()
        [0.5, 1.0, 0.5]
        """
        if self.warm_up is None:
            return self.rate * torch.minimum(progress / 0.05, (1 - progress) / 0.6).clamp(max=1)
        risen = progress * total / self.warm_up
        if self.inverse_root:
            return self.rate * risen.minimum(risen.rsqrt())
        return self.rate * risen.clamp(max=1)


def fit(
    model: Any,
    data: Data,
    schedule: Schedule,
    *,
    seed: int = 1,
    hardware: Hardware | None = None,
    resume_file: Path | None = None,
    label: str | None = None,
    check: Callable[[], dict[str, Any]] | None = None,
    best_by: str | None = None,
    replay: bool = False,
) -> History:
    """Train a model in place, and return the curve of its losses.

    Args:
        model: an `nn.Module` whose `loss` takes a batch and returns named scalars. The one called
            "loss" is minimised, and all are logged. If `loss` has a parameter `progress`, it is
            told how far the training has come, from 0 to 1.
        data: its `train` columns are cut into batches, and become the arguments of `loss`.
        seed: orders the batches. Dropout and masks follow `torch.manual_seed`.
        hardware: by default, float32 on the device that holds the model.
        resume_file: keeps the state as training goes on. A training that finds one resumes.
        label: names the training in its progress bar. Without one, a short training shows no bar.
        check: validation: returns named measures of the model, and is called eight times in the
            run. It must draw no random numbers.
        best_by: an entry of what `check` returns. The model ends with the weights that made it
            lowest, in place of its last ones.
        replay: on CUDA, replay each step as a graph. The loss must then not read a tensor's value
            on the host, nor make a shape that depends on values.
    """
    if not any(weight.requires_grad for weight in model.parameters()):
        raise UserError("The model has no weight that can learn: it is frozen, or packed.")
    hardware = hardware or Hardware(str(next(model.parameters()).device))
    hardware.prepare()
    distributed.start_alike(model, hardware, resume_file)
    model.to(hardware.device).train()
    optimiser = Optimiser(model, schedule.weight_decay, PRECISIONS[hardware.precision])
    batches = Batches(data.train, schedule.batch_tokens, seed)
    total = schedule.steps or schedule.epochs * len(batches)
    loss = loss_of(model)

    def step(progress: Tensor, *batch: Tensor) -> dict[str, Tensor]:
        optimiser.zero_grad()
        losses = loss(progress, *batch)
        losses["loss"].backward()
        optimiser.step(schedule.rate_at(progress, total))
        return {name: value.detach() for name, value in losses.items()}

    step_on_device = hardware.accelerate(step, replay)  # moves a batch there, and calls `step`
    accumulation = GradientAccumulation.if_needed(
        optimiser.parameters, loss, batches, schedule.parts
    )
    # The monitor logs, validates and saves. `monitor.step` starts at 0, unless the run resumes.
    with Monitor(model, optimiser, hardware, total, resume_file, label, check, best_by) as monitor:
        for number, rows in enumerate(batches.rows(monitor.step, total), monitor.step):
            progress = torch.tensor((number + 0.5) / total)
            if accumulation:  # the same step, with its backward pass in several parts
                losses = accumulation.backward(progress, rows, number)
                optimiser.step(schedule.rate_at(progress, total))
            else:
                losses = step_on_device(progress, *batches.take(rows))
            monitor.record(losses)
    return monitor.history


def loss_of(model: Any) -> Callable[..., dict[str, Tensor]]:
    """Return a model's `loss` as a function of the progress and a batch, which `fit` calls."""
    loss = model.loss
    if "progress" in inspect.signature(loss).parameters:
        return lambda progress, *batch: loss(*batch, progress=progress)
    return lambda _, *batch: loss(*batch)
