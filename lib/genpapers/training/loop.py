"""The training loop. A paper brings a model, a loss and batches."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from genpapers.errors import UserError
from genpapers.text.batches import Batches
from genpapers.training import checkpoint
from genpapers.training.device import PRECISIONS, Hardware
from genpapers.training.optimiser import Optimiser

CURVE_POINTS = 50
CHECKS = 8
CHECKPOINT_SECONDS = 10.0

log = logging.getLogger(__name__)

# Called with a batch's tensors, then the progress from 0 to 1. Returns scalars: "loss" is
# minimised, and all are logged.
Loss = Callable[..., dict[str, Tensor]]


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train."""

    epochs: int
    batch_tokens: int
    rate: float
    weight_decay: float = 0.1


@dataclass
class History:
    """How far training has come. Each point of the curve is a mean over the steps before it."""

    step: int = 0
    seconds: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)
    checks: list[dict[str, Any]] = field(default_factory=list)  # what `check` returned, and when

    def summary(self, model: nn.Module) -> dict[str, Any]:
        """Return what a record keeps of a training."""
        return {
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "steps": self.step,
            "seconds": round(self.seconds, 2),
            "curve": [{k: round(v, 4) for k, v in point.items()} for point in self.curve],
            "checks": self.checks,
        }


def rate_factor(progress: Tensor) -> Tensor:
    """Rise over the first 5% of training, hold, and fall to zero over the last 60%.

    >>> rate_factor(torch.tensor([0.025, 0.2, 0.7, 1.0])).round(decimals=3).tolist()
    [0.5, 1.0, 0.5, 0.0]
    """
    return torch.minimum(progress / 0.05, (1 - progress) / 0.6).clamp(max=1)


def train(
    model: nn.Module,
    loss: Loss,
    batches: Batches,
    schedule: Schedule,
    hardware: Hardware,
    resume_file: Path,
    label: str,
    *,
    replay: bool = False,
    check: Callable[[], dict[str, Any]] | None = None,
) -> History:
    """Train `model` in place, going on from `resume_file` if it exists.

    Seed torch before building the model. On a CPU, a run that was killed and resumed ends with
    the same weights as one that was not.

    Args:
        replay: on CUDA, replay each step as a graph. The loss must then not read a tensor's value
            on the host, nor make a shape that depends on values.
        check: measures the model, `CHECKS` times in the run. It must draw no random numbers.
    """
    hardware.prepare()
    model.to(hardware.device).train()
    optimiser = Optimiser(model, schedule.weight_decay, PRECISIONS[hardware.precision])
    total = schedule.epochs * len(batches)
    history = History()
    if resume_file.exists():
        state, saved = checkpoint.load(resume_file)
        optimiser.restore(state)
        hardware.set_random_state(state["random"])
        history = History(**saved)
        log.info("Resuming %s at step %d of %d", label, history.step, total)

    names: list[str] = []

    def step(*inputs: Tensor) -> Tensor:
        scalars = loss(*inputs)
        optimiser.step(scalars["loss"], schedule.rate * rate_factor(inputs[-1]))
        names[:] = scalars
        return torch.stack([scalar.detach().float() for scalar in scalars.values()])

    fast_step = hardware.accelerate(step, replay)
    window: list[Tensor] = []
    window_size = min(math.ceil(total / CURVE_POINTS), 200)
    saved_at = time.perf_counter()
    started = saved_at - history.seconds
    with tqdm(desc=label, total=total, initial=history.step, leave=False, mininterval=1) as bar:
        for batch in batches.steps(history.step, total):
            window.append(fast_step(*batch, torch.tensor((history.step + 0.5) / total)).clone())
            history.step += 1
            bar.update()
            if check and history.step * CHECKS // total > (history.step - 1) * CHECKS // total:
                model.eval()
                history.checks.append({"step": history.step, **check()})
                model.train()
            if history.step % window_size and history.step < total:
                continue
            # Only here do we wait for the device.
            point = dict(zip(names, torch.stack(window).mean(0).tolist(), strict=True))
            window.clear()
            if not math.isfinite(point["loss"]):
                raise UserError(f"The loss of {label} is {point['loss']}; lower the learning rate.")
            bar.set_postfix(loss=f"{point['loss']:.3f}", refresh=False)
            history.curve.append({"progress": history.step / total, **point})
            history.seconds = time.perf_counter() - started
            if time.perf_counter() - saved_at >= CHECKPOINT_SECONDS:
                state = optimiser.state() | {"random": hardware.random_state()}
                checkpoint.save(resume_file, state, vars(history))
                saved_at = time.perf_counter()
    optimiser.hand_over(torch.float32)
    model.eval()
    return history
