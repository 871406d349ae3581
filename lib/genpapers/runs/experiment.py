"""What a paper declares: its experiments, each with its jobs, rows, tables and claims."""

import functools
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from genpapers.backend.device import Hardware
from genpapers.files import DATA
from genpapers.runs import parameters
from genpapers.runs.claims import Claim, Load, Result
from genpapers.runs.job import Job
from genpapers.runs.parameters import Kinds, Parameters
from genpapers.runs.scores import Row, Table

# A row, or the name of something that is no row; a setting; and the job that measures it.
Jobs = Iterator[tuple[Row | str, str, Job]]


@dataclass(frozen=True)
class Planned:
    """One job of an experiment, under the names that its record knows it by."""

    system: str
    setting: str
    seed: int
    job: Job


@dataclass(frozen=True)
class Plan:
    """An experiment's jobs, and their corpus, size and training in words."""

    rows: list[Planned]
    about: str


@dataclass(frozen=True)
class Experiment:
    """One record's worth of work, and all that is read from that record.

    Attributes:
        context: the paper's subclass of `training.context.Context`.
        jobs: yields one seed's jobs, given a context.
        about: describes their corpus, size and training, given a context.
        rows: every system that its tables show, those that are only quoted from the paper too.
        headline: a plain run computes it, or at least its headline rows.
    """

    name: str
    context: Callable[[Parameters, Hardware, int, bool], Any]
    jobs: Callable[[Any], Jobs]
    about: Callable[[Any], str]
    rows: Sequence[Row] = ()
    tables: Sequence[Table] = ()
    claims: Sequence[Claim] = ()
    headline: bool = False

    def plan(self, parameters: Parameters, hardware: Hardware, whole: bool) -> Plan:
        """Return every seed's jobs: for the whole table, or only for its headline rows."""
        contexts = [self.context(parameters, hardware, seed, whole) for seed in parameters.seeds]
        rows = [
            Planned(row.name if isinstance(row, Row) else row, setting, context.seed, job)
            for context in contexts
            for row, setting, job in self.jobs(context)
        ]
        return Plan(rows, self.about(contexts[0]))

    def row(self, name: str) -> Row:
        """Return the row of this name. One that is not declared is shown by its name."""
        return next((row for row in self.rows if row.name == name), Row(name, name))


@dataclass(frozen=True)
class Paper:
    """A paper's notebook, its experiments by name, and the kinds of its own parameters.

    `results` reads its main results from the reference's records, for the scorecard.
    """

    name: str
    notebook: str
    experiments: Mapping[str, Experiment]
    parameters: Kinds
    results: Callable[[Load], Iterable[Result]] = lambda _: ()

    def check(self, given: Mapping[str, Any]) -> Parameters:
        """Check the parameters of a run of this paper."""
        return parameters.check(given, list(self.experiments), self.parameters)

    @property
    def tables(self) -> list[tuple[Experiment, Table]]:
        """Return each table with its experiment."""
        return [(each, table) for each in self.experiments.values() for table in each.tables]

    @property
    def claims(self) -> list[tuple[Experiment, Claim]]:
        """Return each claim with its experiment, in the order of their numbers."""
        claims = [(each, claim) for each in self.experiments.values() for claim in each.claims]
        return sorted(claims, key=lambda pair: pair[1].number)

    def experiment(self, name: str) -> Experiment:
        """Return the experiment of this name."""
        return self.experiments[parameters.choice("The experiment", name, list(self.experiments))]

    def table(self, name: str) -> tuple[Experiment, Table]:
        """Return a table with its experiment. An experiment's name stands for its first table."""
        known = {each.name: (each, each.tables[0]) for each, _ in self.tables}
        known |= {table.name: (each, table) for each, table in reversed(self.tables)}
        return known[parameters.choice("The table", name, sorted(known))]

    @functools.cached_property
    def prose(self) -> dict[str, Any]:
        """Return `data/published/claims/NAME.toml`: all the words about the paper's claims."""
        path = DATA / "published" / "claims" / f"{self.name}.toml"
        return tomllib.loads(path.read_text("utf-8"))


def by_name(*experiments: Experiment) -> dict[str, Experiment]:
    """Return experiments as a `Paper` takes them."""
    return {experiment.name: experiment for experiment in experiments}
