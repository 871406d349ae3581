"""The papers: giving each its parameters, and computing their records without a notebook."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from genpapers.backend import distributed
from genpapers.blm.paper import PAPER as BLM
from genpapers.ctrl.paper import PAPER as CTRL
from genpapers.datasets import supplied
from genpapers.decoding.paper import PAPER as DECODING
from genpapers.errors import UserError
from genpapers.glat.paper import PAPER as GLAT
from genpapers.runs import cache, parameters, records
from genpapers.runs.experiment import Paper
from genpapers.runs.run import Run

PAPERS = [DECODING, GLAT, CTRL, BLM]


def by_notebook(names: list[str]) -> list[Paper]:
    """Return the papers named as `glat`, `02_glat` or `notebooks/02_glat.ipynb`; all for none."""
    known = {name: paper for paper in PAPERS for name in (paper.name, paper.notebook)}
    if unknown := [name for name in names if Path(name).stem not in known]:
        choices = ", ".join(paper.name for paper in PAPERS)
        raise UserError(f"Unknown notebook {unknown[0]!r}. Choose from: {choices}.")
    chosen = [known[Path(name).stem] for name in names]
    return [paper for paper in PAPERS if paper in chosen or not names]


def by_experiment(names: list[str]) -> list[tuple[Paper, list[str]]]:
    """Sort experiments by paper. A paper's own name, or no name at all, leaves the choice open."""
    known = [name for paper in PAPERS for name in (paper.name, *paper.experiments)]
    if unknown := [name for name in names if name not in known]:
        raise UserError(f"Unknown experiment {unknown[0]!r}. Choose from: {', '.join(known)}.")
    sorted_out = [
        (paper, [name for name in names if name in paper.experiments]) for paper in PAPERS
    ]
    return [
        (paper, named) for paper, named in sorted_out if named or paper.name in names or not names
    ]


def share_out(chosen: list[Paper], given: dict[str, Any]) -> list[tuple[Paper, dict[str, Any]]]:
    """Give each paper its own parameters, and check them all before anything runs.

    If experiments are named, a paper that has none of them is left out.
    """
    named = parameters.items(given["experiments"]) if given.get("experiments") else ["all"]
    known = ["all", *(name for paper in chosen for name in paper.experiments)]
    for name in named:
        parameters.choice("experiments", name, known)
    shares = []
    for paper in chosen:
        foreign = {name for other in chosen for name in other.parameters} - paper.parameters.keys()
        share = {name: value for name, value in given.items() if name not in foreign}
        if "all" not in named:
            share["experiments"] = [name for name in named if name in paper.experiments]
        if share.get("experiments") != []:
            paper.check(share)
            shares.append((paper, share))
    return shares


def start(shares: list[tuple[Paper, dict[str, Any]]]) -> list[Run]:
    """Return each paper's run, or else name every file that the user has yet to supply."""
    runs = [Run(paper, paper.check(given)) for paper, given in shares]
    if missing := [folder for run in runs for folder in run.unsupplied(run.paper.experiments)]:
        raise supplied.Missing(missing)
    return runs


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
    chosen = by_experiment(names)
    named = {
        paper.name: {"experiments": experiments} if experiments else {}
        for paper, experiments in chosen
    }
    shares = share_out([paper for paper, _ in chosen], given)
    return start([(paper, share | named[paper.name]) for paper, share in shares])
