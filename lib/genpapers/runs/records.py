"""Records: all that is kept of an experiment. Tables, figures and claims read nothing else."""

import functools
import json
import lzma
import operator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genpapers.errors import UserError
from genpapers.files import write_atomically

FORMAT = 1
SUFFIX = ".json.xz"


class NotRecorded(LookupError):
    """A record does not hold the system that was asked for."""


@dataclass(frozen=True)
class Record:
    """One experiment under one profile.

    Attributes:
        about: corpus, model size and training, in words.
        rows: the `system`, `setting`, `seed` and job `key` of each measurement.
        jobs: by key, the result of each job behind the rows: `settings`, `checksums`, `needs`,
            `commit`, `versions`, `hardware`, `seconds` and `data`.
    """

    experiment: str
    profile: str
    about: str
    rows: list[dict[str, Any]]
    jobs: dict[str, dict[str, Any]]

    @functools.cached_property
    def measured(self) -> dict[Any, Any]:
        """Return where each `Metric` keeps what it has measured of this record."""
        return {}

    @property
    def seeds(self) -> int:
        return len({row["seed"] for row in self.rows})

    @property
    def commits(self) -> list[str]:
        """Return the commits that made the jobs; a cached job may be older than the others."""
        return sorted({job["commit"] for job in self.jobs.values()})

    def systems(self, kind: str) -> list[tuple[str, str]]:
        """Return each system and setting that has a job of this kind, in the experiment's order."""
        rows = (row for row in self.rows if self.jobs[row["key"]]["kind"] == kind)
        return list(dict.fromkeys((row["system"], row["setting"]) for row in rows))

    def data(self, kind: str, system: str = "", setting: str = "") -> list[dict[str, Any]]:
        """Return what one kind of job found for a system, for each seed."""
        rows = (row for row in self.rows if (row["system"], row["setting"]) == (system, setting))
        jobs = (self.jobs[row["key"]] for row in rows)
        if seeds := [job["data"] for job in jobs if job["kind"] == kind]:
            return seeds
        raise NotRecorded(f"{system} {setting}".strip() or kind)

    def array(self, kind: str, system: str, setting: str, *path: str) -> NDArray:
        """Return one entry of that data, which may be nested, as (seeds, ...)."""
        seeds = self.data(kind, system, setting)
        try:
            return np.array([functools.reduce(operator.getitem, path, data) for data in seeds])
        except KeyError as missing:
            raise NotRecorded(f"the measure {missing.args[0]}") from None


def path(folder: Path, experiment: str) -> Path:
    """Return where a results folder keeps a record."""
    return folder / "records" / f"{experiment}{SUFFIX}"


def save(folder: Path, record: Record) -> Path:
    """Write a record into a results folder, and return its path."""
    target = path(folder, record.experiment)
    parts = {field.name: getattr(record, field.name) for field in fields(record)}
    content = json.dumps({"format": FORMAT, **parts}, separators=(",", ":"))
    write_atomically(target, lzma.compress(content.encode()))
    return target


def load(file: Path) -> Record:
    """Read a record."""
    try:
        content = json.loads(lzma.decompress(file.read_bytes()))
        if (version := content.pop("format")) != FORMAT:
            raise UserError(f"{file} has format {version}; upgrade genpapers to read it.")
        return Record(**content)
    except (lzma.LZMAError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{file} is damaged or is no record; restore it, or delete it.") from error
