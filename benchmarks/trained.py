"""The `quick` profile's own models, for work whose cost depends on what a model has learnt."""

from pathlib import Path

from genpapers.backend.device import choose
from genpapers.runs import scheduler
from genpapers.runs.experiment import Paper
from genpapers.runs.job import Job, with_needs


def cache_in(scratch: Path) -> Path:
    """Return the cache that the benchmarks share."""
    return scratch / "cache"


def planned(paper: Paper, experiment: str, system: str) -> Job:
    """Return a system's first job in a headline experiment."""
    plan = paper.experiments[experiment].plan(paper.check({"profile": "quick"}), choose(), False)
    return next(row.job for row in plan.rows if row.system == system)


def load(training: Job, scratch: Path):
    """Return a model that is ready to decode, after training it if no earlier benchmark has."""
    scheduler.compute_all(cache_in(scratch), with_needs([training]), choose(), processes=1)
    return training.packed(cache_in(scratch))
