"""What watches over a training: its progress bar, its curve, its checks and its resume file."""

import logging
import math
import operator
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from genpapers.backend import checkpoint, distributed
from genpapers.backend.device import Hardware, give_back_memory
from genpapers.errors import UserError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CURVE_POINTS = 50
CHECKS = 8
CHECKPOINT_SECONDS = 10.0
QUIET_SECONDS = 30  # so that a notebook's short training leaves no trace of a bar

log = logging.getLogger(__name__)


@dataclass(repr=False)
class History:
    """How far a training has come. Each point of the curve is a mean over the steps before it."""

    step: int = 0
    seconds: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)
    checks: list[dict[str, Any]] = field(default_factory=list)  # what `check` returned, and when

    def __repr__(self) -> str:
        losses = [f"{point['loss']:.2f}" for point in self.curve[:1] + self.curve[-1:]]
        return f"History({self.step:,} steps, loss {' to '.join(losses)})"

    def plot(self) -> "Figure":
        """Draw each logged quantity against the step."""
        from matplotlib import pyplot  # not at the top: a machine that only trains need not have it

        names = [name for name in self.curve[0] if name != "progress"]
        size = (3.2 * len(names) + 0.8, 2.6)
        figure, [row] = pyplot.subplots(1, len(names), figsize=size, squeeze=False, layout="tight")
        steps = [point["progress"] * self.step for point in self.curve]
        for axes, name in zip(row, names, strict=True):
            axes.plot(steps, [point[name] for point in self.curve])
            axes.set(xlabel="step", ylabel=name)
        pyplot.close(figure)  # or a notebook would show it twice
        return figure

    def summary(self, model: nn.Module) -> dict[str, Any]:
        """Return what a record keeps of a training."""
        return {
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "steps": self.step,
            "seconds": round(self.seconds, 2),
            "curve": [{k: round(v, 4) for k, v in point.items()} for point in self.curve],
            "checks": self.checks,
        }


@dataclass
class Monitor:
    """A block around the loop of `fit`, whose arguments these are.

    Entering it resumes from the file, if there is one. On a CPU, a run that was killed and resumed
    ends with the same weights as one that was not. Leaving it, even by an interrupt, puts the model
    in float32 and in evaluation mode. Under torchrun, the first process alone writes the file.
    """

    model: nn.Module
    optimiser: Any
    hardware: Hardware
    total: int
    resume_file: Path | None
    label: str | None
    check: Callable[[], dict[str, Any]] | None
    best_by: str | None

    def __enter__(self) -> "Monitor":
        self.history = History()
        self._window: list[Tensor] = []  # the losses since the last point of the curve
        self._best: dict[str, Tensor] = {}  # the weights at the best check so far
        if self.resume_file and self.resume_file.exists():
            state, saved = checkpoint.load(self.resume_file)
            self.optimiser.restore(state)
            self.hardware.set_random_state(state["random"])
            self.history = History(**saved)
            self._best = {name: state[name] for name in state if name.startswith("best.")}
            log.info("Resuming %s at step %d of %d", self.label, self.step, self.total)
        self._saved_at = time.perf_counter()
        self._started = self._saved_at - self.history.seconds
        style: dict[str, Any] = {"leave": False, "mininterval": 1}
        if not self.label:
            self.label, style["delay"] = "training", QUIET_SECONDS
        if not distributed.is_first():
            style["disable"] = True
        self._bar = tqdm(desc=self.label, total=self.total, initial=self.step, **style)
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._bar.close()
        if self._best and not error:
            for name, stack in self._weights().items():
                stack.copy_(self._best[f"best.{name}"])
        self.optimiser.zero_grad()
        self.optimiser.hand_over(torch.float32)
        self.model.eval()

    @property
    def step(self) -> int:
        """Return how many steps have been taken."""
        return self.history.step

    def record(self, losses: dict[str, Tensor]) -> None:
        """Count a step that gave these losses, and do whatever is due after it."""
        self._window.append(torch.stack([value.float() for value in losses.values()]))
        self.history.step += 1
        self._bar.update()
        if self.check and self.step * CHECKS // self.total > (self.step - 1) * CHECKS // self.total:
            self._run_check(self.check)
        if self.step % min(math.ceil(self.total / CURVE_POINTS), 200) and self.step < self.total:
            return
        self._add_point(list(losses))
        due = distributed.is_first() and time.perf_counter() - self._saved_at >= CHECKPOINT_SECONDS
        if due or self.step == self.total:
            self._check_weights()
        if due:
            self._save()

    def _check_weights(self) -> None:
        """A finite loss can have a gradient that is not, which only the next loss would show."""
        if not all(weight.isfinite().all() for weight in self.optimiser.parameters):
            raise self._diverged(f"Some weights of {self.label} are nan")

    def _run_check(self, check: Callable[[], dict[str, Any]]) -> None:
        self.model.eval()
        checks = self.history.checks
        checks.append({"step": self.step, **distributed.by_first(check)})
        self.model.train()
        if self.best_by and min(checks, key=operator.itemgetter(self.best_by)) is checks[-1]:
            self._best = {f"best.{name}": stack.clone() for name, stack in self._weights().items()}

    def _add_point(self, names: list[str]) -> None:
        means = torch.stack(self._window).mean(0).tolist()  # only here do we wait for the device
        point = dict(zip(names, means, strict=True))
        self._window.clear()
        if not math.isfinite(point["loss"]):
            raise self._diverged(f"The loss of {self.label} is {point['loss']}")
        self._bar.set_postfix(loss=f"{point['loss']:.3f}", refresh=False)
        self.history.curve.append({"progress": self.step / self.total, **point})
        self.history.seconds = time.perf_counter() - self._started

    def _save(self) -> None:
        if self.resume_file:
            state = self.optimiser.state() | self._best | {"random": self.hardware.random_state()}
            checkpoint.save(self.resume_file, state, vars(self.history))
        self._saved_at = time.perf_counter()
        give_back_memory()  # batches of ever new shapes leave holes that nothing fits

    def _weights(self) -> dict[str, Tensor]:
        state = self.optimiser.state()
        return {name: state[name] for name in state if name.startswith("weights.")}

    def _diverged(self, what: str) -> UserError:
        kept = self.resume_file and self.resume_file.exists()
        where = f" The last good state is in {self.resume_file}." if kept else ""
        return UserError(f"{what} by step {self.step}; lower the learning rate.{where}")
