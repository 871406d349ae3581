"""Computing records without a notebook: in one process, in a pool, or under torchrun."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from genpapers.backend import distributed
from genpapers.cli import papers
from genpapers.errors import UserError
from genpapers.runs import cache, records
from genpapers.runs.run import Run


def compute(names: list[str], given: dict[str, Any], jobs: int) -> Iterator[Path]:
    """Compute these experiments or papers, and yield each record's path as it is written.

    Under torchrun the first process does all of this, and the others join it for each training.
    """
    if not distributed.is_first():
        cache.assist()
        return
    for run in _runs(names, given, jobs):
        run.compute(run.paper.experiments, jobs)
        for name in filter(run.asked_for, run.paper.experiments):
            run.record(name)
            yield records.path(run.folder, name)
    cache.dismiss()


def _runs(names: list[str], given: dict[str, Any], jobs: int) -> list[Run]:
    """Check all that can be checked before any work."""
    if given["profile"] == "reference":
        raise UserError(
            "The reference profile computes nothing. Choose demo, quick, full or paper."
        )
    if jobs > 1:
        if distributed.processes() > 1:
            raise UserError("torchrun's processes share each training, so --jobs must be 1.")
        os.environ["TQDM_DISABLE"] = "1"  # the workers' bars would draw over each other
    chosen = papers.by_experiment(names)
    named = {
        paper.name: {"experiments": experiments} if experiments else {}
        for paper, experiments in chosen
    }
    shares = papers.share_out([paper for paper, _ in chosen], given)
    return papers.start([(paper, share | named[paper.name]) for paper, share in shares])
