"""A job: one cached piece of work, such as a training, an evaluation or a timing."""

import dataclasses
import functools
import hashlib
import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

from genpapers.datasets.registry import Dataset, Files
from genpapers.runs.fingerprint import fingerprint


@dataclasses.dataclass(frozen=True)
class Job(ABC):
    """Frozen settings and a function. A field that holds other jobs makes this one need them."""

    runs_alone: ClassVar[bool] = False  # true for a timing
    trains: ClassVar[bool] = False  # true for a job that trains a model
    holds_model: ClassVar[bool] = False  # true for one whose `load` returns a model

    @abstractmethod
    def compute(self, cache: Path) -> dict[str, Any]:
        """Do the work, and return what a record should hold of it, in types that JSON has.

        Files go into `self.folder(cache)`. The folders of the jobs that this one needs are whole.
        """

    def files(self) -> list[Files]:
        """Return the files that this job reads: by default, those of the datasets in its fields."""
        values = (getattr(self, field.name) for field in dataclasses.fields(self))
        return [value.files for value in values if isinstance(value, Dataset)]

    @property
    def kind(self) -> str:
        """Name the job in records, by which tables find it. A renamed class must keep this."""
        return type(self).__name__

    @property
    def label(self) -> str:
        """Name the job in messages."""
        return self.kind.lower()

    @functools.cached_property
    def needs(self) -> tuple["Job", ...]:
        """Return the jobs among this one's fields."""
        values = (getattr(self, field.name) for field in dataclasses.fields(self))
        flat = (item for v in values for item in (v if isinstance(v, tuple | list) else (v,)))
        return tuple(dict.fromkeys(item for item in flat if isinstance(item, Job)))

    def settings(self) -> dict[str, Any]:
        """Return the fields as plain data, with each needed job replaced by its key."""
        fields = {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.compare}
        return json.loads(json.dumps(fields, default=_plain))

    def checksums(self) -> dict[str, dict[str, str]]:
        """Return the SHA-256 of each file that this job reads, by its corpus."""
        return {name: sums for files in self.files() for name, sums in files.checksums().items()}

    @functools.cached_property
    def key(self) -> str:
        """Hash all that can change the result: settings, data, code and the needed jobs' keys."""
        facts = [fingerprint(self, "compute"), self.checksums(), [need.key for need in self.needs]]
        digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()
        return f"{self.kind.lower()}-{digest[:20]}"

    def folder(self, cache: Path) -> Path:
        """Return where this job's files are."""
        return cache / self.key

    def scratch(self, cache: Path) -> Path:
        """Return the folder for what helps this job to resume. It goes once the job is finished."""
        return self.folder(cache) / "unfinished"


def with_needs(jobs: list[Job]) -> list[Job]:
    """Return the jobs and all that they need, once each, with a job after those it needs."""
    ordered: dict[str, Job] = {}
    for job in jobs:
        for each in (*with_needs(list(job.needs)), job):
            ordered.setdefault(each.key, each)
    return list(ordered.values())


def _plain(value: Any) -> Any:
    """Describe a value that JSON does not have. A rule is known by its name."""
    if isinstance(value, Job):
        return value.key
    if isinstance(value, Dataset):
        return value.name
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, functools.partial):
        return {"function": value.func, "arguments": value.args, **value.keywords}
    return getattr(value, "__name__", type(value).__name__)
