"""Turning a function that lists one seed's jobs into an experiment."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any, TypeVar

from genpapers.backend import distributed
from genpapers.backend.device import Hardware
from genpapers.runs.experiment import Experiment, Plan, Row
from genpapers.runs.job import Job
from genpapers.runs.parameters import Parameters
from genpapers.training.loop import Schedule

Systems = Iterator[tuple[str, str, Job]]  # system, setting, job


@dataclass(frozen=True)
class Bench:
    """What the jobs of one seed share. A paper adds the methods that make its jobs.

    `whole` says whether the whole table is wanted, or only its headline rows.
    """

    parameters: Parameters
    hardware: Hardware
    seed: int
    whole: bool

    @property
    def first(self) -> bool:
        """Say whether this is the first seed, which alone is timed and traced."""
        return self.seed == self.parameters.seeds[0]

    @property
    def machine(self) -> str:
        """Describe what a timing runs on."""
        return f"{self.hardware.describe()}, torch {version('torch')}"

    def sweep(self, name: str, headline: tuple, whole: tuple | None = None) -> tuple:
        """Return the user's values of a sweep, or else ours."""
        return self.parameters.sweeps.get(name, whole if whole and self.whole else headline)

    def schedule(self, own: Schedule) -> Schedule:
        """Return a profile's schedule, with the user's number of epochs if there is one."""
        epochs = self.parameters.epochs
        return replace(own, epochs=epochs, steps=None) if epochs else own

    def run(self, name: str, schedule: Schedule) -> dict[str, Any]:
        """Return the settings that every training takes."""
        steps = self.parameters.training_steps or schedule.steps
        parts = max(schedule.parts, distributed.processes())  # they decide the random draws
        schedule = replace(schedule, steps=steps, parts=parts)
        return {"schedule": schedule, "hardware": self.hardware, "seed": self.seed, "name": name}

    def training(self, own: Schedule) -> str:
        """Describe a training in words."""
        schedule = self.run("", self.schedule(own))["schedule"]
        count, unit = (schedule.steps, "step") if schedule.steps else (schedule.epochs, "epoch")
        return f"{count:,} {unit}{'s' * (count > 1)} in {self.hardware.precision}"


Own = TypeVar("Own", bound=Bench)


def experiment(
    name: str,
    bench: type[Own],
    systems: Callable[[Own], Systems],
    about: Callable[[Own], str],
    headline: bool = False,
) -> Experiment:
    """Return the experiment whose rows are `systems` for each seed."""

    def plan(parameters: Parameters, hardware: Hardware, whole: bool) -> Plan:
        benches = [bench(parameters, hardware, seed, whole) for seed in parameters.seeds]
        rows = [Row(row[0], row[1], b.seed, row[2]) for b in benches for row in systems(b)]
        return Plan(rows, about(benches[0]))

    return Experiment(name, plan, headline)
