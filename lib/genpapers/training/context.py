"""What the jobs of one seed of an experiment share."""

from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

from genpapers.backend import distributed
from genpapers.backend.device import Hardware
from genpapers.runs.parameters import Parameters
from genpapers.training.loop import Schedule


@dataclass(frozen=True)
class Context:
    """A run's parameters and hardware, and one seed. A paper adds the methods that make its jobs.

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
        """Return the values of the sweep `name`: the user's, or else the table's defaults."""
        return self.parameters.sweeps.get(name, whole if whole and self.whole else headline)

    def schedule(self, ours: Schedule) -> Schedule:
        """Return a profile's schedule, with the user's number of epochs if there is one."""
        epochs = self.parameters.epochs
        return replace(ours, epochs=epochs, steps=None) if epochs else ours

    def training(self, name: str, schedule: Schedule) -> dict[str, Any]:
        """Return the fields that every `Trained` job has."""
        steps = self.parameters.training_steps or schedule.steps
        parts = max(schedule.parts, distributed.processes())  # they decide the random draws
        schedule = replace(schedule, steps=steps, parts=parts)
        return {"schedule": schedule, "hardware": self.hardware, "seed": self.seed, "name": name}

    def describe(self, ours: Schedule) -> str:
        """Describe in words the training that a profile's schedule leads to."""
        schedule = self.training("", self.schedule(ours))["schedule"]
        count, unit = (schedule.steps, "step") if schedule.steps else (schedule.epochs, "epoch")
        return f"{count:,} {unit}{'s' * (count > 1)} in {self.hardware.precision}"
