"""The training loop. A paper brings a model, a loss and batches."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from genpapers.backend import checkpoint, distributed
from genpapers.backend.accumulation import Parts
from genpapers.backend.device import PRECISIONS, Hardware, give_back_memory
from genpapers.errors import UserError
from genpapers.text.batches import Batches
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
    """How long and how fast to train.

    Attributes:
        batch_tokens: of one step's whole batch, over all of its parts and all processes.
        parts: how many parts a batch is computed in, with their gradients added up. Processes
            share the parts out, so there are never fewer parts than processes.
        steps: if given, how long to train, in place of `epochs`.
        warm_up: if given, the rate rises for so many steps and then holds, in place of
            `rate_factor`; or, with `inverse_root`, falls as one over the step's square root.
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
        """Return this schedule with so many times fewer epochs, or steps; rounded up."""
        steps = self.steps and math.ceil(self.steps / times)
        return replace(self, epochs=math.ceil(self.epochs / times), steps=steps)

    def rate_at(self, progress: Tensor, total: int) -> Tensor:
        """Return the learning rate at this point of a training of `total` steps.

        >>> schedule = Schedule(1, 64_000, rate=1.0, warm_up=100, inverse_root=True)
        >>> schedule.rate_at(torch.tensor([0.125, 0.25, 1.0]), total=400).tolist()
        [0.5, 1.0, 0.5]
        """
        if self.warm_up is None:
            return self.rate * rate_factor(progress)
        risen = progress * total / self.warm_up
        return self.rate * (
            risen.minimum(risen.rsqrt()) if self.inverse_root else risen.clamp(max=1)
        )


@dataclass
class History:
    """How far training has come. Each point of the curve is a mean over the steps before it."""

    step: int = 0
    seconds: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)
    checks: list[dict[str, Any]] = field(default_factory=list)  # what `check` returned, and when

    def best_check(self, entry: str) -> dict[str, Any]:
        """Return the first check at which this entry was lowest."""
        return min(self.checks, key=lambda check: check[entry])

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
    best_by: str | None = None,
) -> History:
    """Train `model` in place, going on from `resume_file` if it exists.

    Seed torch before building the model. On a CPU, a run that was killed and resumed ends with
    the same weights as one that was not. Under torchrun every process calls this, with the same
    arguments; all end with the same weights, and the first alone writes `resume_file`.

    Args:
        replay: on CUDA, replay each step as a graph. The loss must then not read a tensor's value
            on the host, nor make a shape that depends on values. A batch in parts is not replayed.
        check: measures the model, `CHECKS` times in the run. It must draw no random numbers.
        best_by: an entry of what `check` returns. The model ends with the weights that made it
            lowest, in place of its last ones.
    """
    hardware.prepare()
    distributed.start_alike(model, hardware, resume_file)
    model.to(hardware.device).train()
    optimiser = Optimiser(model, schedule.weight_decay, PRECISIONS[hardware.precision])
    total = schedule.steps or schedule.epochs * len(batches)
    history = History()
    best: dict[str, Tensor] = {}  # the weights at the best check so far
    if resume_file.exists():
        state, saved = checkpoint.load(resume_file)
        optimiser.restore(state)
        hardware.set_random_state(state["random"])
        history = History(**saved)
        best = {k.removeprefix("best."): v for k, v in state.items() if k.startswith("best.")}
        log.info("Resuming %s at step %d of %d", label, history.step, total)

    names: list[str] = []

    def measure(*inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the loss, and all the scalars as one tensor."""
        scalars = loss(*inputs)
        names[:] = scalars
        return scalars["loss"], torch.stack([each.detach().float() for each in scalars.values()])

    def whole_step(*inputs: Tensor) -> Tensor:
        value, scalars = measure(*inputs)
        optimiser.step(value, schedule.rate_at(inputs[-1], total))
        return scalars

    parts = max(schedule.parts, distributed.processes())
    fast_step = hardware.accelerate(whole_step, replay)
    in_parts = Parts(optimiser.parameters, measure, batches, parts) if parts > 1 else None

    def step(rows: list[int], progress: Tensor) -> Tensor:
        if in_parts is None:
            return fast_step(*batches.take(rows), progress).clone()
        gradients, scalars = in_parts.gradients(rows, progress, history.step)
        optimiser.descend(gradients, schedule.rate_at(progress, total))
        return scalars

    def stop_unless(finite: bool, what: str) -> None:
        if not finite:
            kept = f" The last good state is in {resume_file}." if resume_file.exists() else ""
            raise UserError(f"{what} by step {history.step}; lower the learning rate.{kept}")

    window: list[Tensor] = []
    window_size = min(math.ceil(total / CURVE_POINTS), 200)
    saved_at = time.perf_counter()
    started = saved_at - history.seconds
    first = distributed.is_first()
    style: dict[str, Any] = {"leave": False, "mininterval": 1} if first else {"disable": True}
    with tqdm(desc=label, total=total, initial=history.step, **style) as bar:
        for rows in batches.rows(history.step, total):
            window.append(step(rows, torch.tensor((history.step + 0.5) / total)))
            history.step += 1
            bar.update()
            if check and history.step * CHECKS // total > (history.step - 1) * CHECKS // total:
                model.eval()
                history.checks.append({"step": history.step, **distributed.by_first(check)})
                model.train()
                if best_by and history.best_check(best_by)["step"] == history.step:
                    best = {name: stack.clone() for name, stack in _weights(optimiser).items()}
            if history.step % window_size and history.step < total:
                continue
            # Only here do we wait for the device.
            point = dict(zip(names, torch.stack(window).mean(0).tolist(), strict=True))
            window.clear()
            stop_unless(math.isfinite(point["loss"]), f"The loss of {label} is {point['loss']}")
            bar.set_postfix(loss=f"{point['loss']:.3f}", refresh=False)
            history.curve.append({"progress": history.step / total, **point})
            history.seconds = time.perf_counter() - started
            due = first and time.perf_counter() - saved_at >= CHECKPOINT_SECONDS
            if due or history.step == total:
                # A finite loss can have a gradient that is not, which only the next loss shows.
                finite = all(weight.isfinite().all() for weight in optimiser.parameters)
                stop_unless(finite, f"Some weights of {label} are nan")
            if due:
                state = optimiser.state() | {"random": hardware.random_state()}
                state |= {f"best.{name}": stack for name, stack in best.items()}
                checkpoint.save(resume_file, state, vars(history))
                saved_at = time.perf_counter()
                give_back_memory()  # batches of ever new shapes leave holes that nothing fits
    for name, stack in best.items():
        _weights(optimiser)[name].copy_(stack)
    optimiser.hand_over(torch.float32)
    model.eval()
    return history


def _weights(optimiser: Optimiser) -> dict[str, Tensor]:
    return {name: stack for name, stack in optimiser.state().items() if name.startswith("weights.")}
