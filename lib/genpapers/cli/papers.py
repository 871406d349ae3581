"""The papers, and the parameters that the command line gives to each."""

from pathlib import Path
from typing import Any

from genpapers.blm.paper import PAPER as BLM
from genpapers.ctrl.paper import PAPER as CTRL
from genpapers.datasets import supplied
from genpapers.decoding.paper import PAPER as DECODING
from genpapers.errors import UserError
from genpapers.glat.paper import PAPER as GLAT
from genpapers.runs import parameters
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
