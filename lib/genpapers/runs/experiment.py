"""What a paper declares: its experiments, each a plan of jobs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from genpapers.backend.device import Hardware
from genpapers.runs import parameters
from genpapers.runs.job import Job
from genpapers.runs.parameters import Own, Parameters


@dataclass(frozen=True)
class Row:
    """One job of an experiment, under the names that tables know it by."""

    system: str
    setting: str
    seed: int
    job: Job


@dataclass(frozen=True)
class Plan:
    """An experiment's jobs, and their corpus, size and training in words."""

    rows: list[Row]
    about: str


@dataclass(frozen=True)
class Experiment:
    """One table's worth of work.

    `plan` is told whether the whole table is wanted, or only its headline rows.
    """

    name: str
    plan: Callable[[Parameters, Hardware, bool], Plan]
    headline: bool = False


@dataclass(frozen=True)
class Paper:
    """A paper's notebook, experiments and own parameters."""

    name: str
    notebook: str
    experiments: dict[str, Experiment]
    sweeps: Own

    def check(self, given: Mapping[str, Any]) -> Parameters:
        """Check the parameters of a run of this paper."""
        return parameters.check(given, list(self.experiments), self.sweeps)
