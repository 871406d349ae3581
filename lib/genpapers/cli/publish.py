"""Updating the committed reference: its records, its figures and the notebooks' outputs."""

import logging
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

from genpapers.cli.notebooks import execute, executed_path, write_scorecard
from genpapers.cli.papers import PAPERS
from genpapers.errors import UserError
from genpapers.files import IN_CHECKOUT, NOTEBOOKS, REFERENCE, REFERENCES, write_atomically
from genpapers.runs import records
from genpapers.runs.records import Record

log = logging.getLogger(__name__)


def adopt(folder: Path, reference: str) -> None:
    """Copy a results folder's records into one of the references."""
    _need_checkout()
    offered = [records.load(file) for file in sorted(folder.glob(f"records/*{records.SUFFIX}"))]
    if not offered:
        raise UserError(f"{folder} holds no records. Name a results folder, such as results/quick.")
    allowed = ["quick"] if reference == "quick" else ["quick", "full"]
    for record in offered:
        if record.profile not in allowed:
            raise UserError(f"The {reference} reference takes no {record.profile} records.")
        old = records.path(REFERENCES[reference], record.experiment)
        if old.exists() and _measurements(records.load(old)) - _measurements(record):
            raise UserError(
                f"{old} has systems or seeds that yours lacks. To replace it, delete it."
            )
    for record in offered:
        records.save(REFERENCES[reference], record)
        commits = " and ".join(record.commits)
        log.info("Adopted %s: %s, commit %s", record.experiment, record.profile, commits)


def redraw() -> Path:
    """Rebuild each .ipynb from its script, and give it the outputs of the reference profile."""
    _need_checkout()
    for paper in PAPERS:
        committed = NOTEBOOKS / f"{paper.notebook}.ipynb"
        _write(committed, jupytext.read(committed.with_suffix(".py")))
        folder = execute(paper, {"profile": "reference"})
        _write(committed, nbformat.read(executed_path(folder, paper), as_version=4))
        if any(records.path(REFERENCES["quick"], name).exists() for name in paper.experiments):
            execute(
                paper, {"profile": "reference", "reference": "quick", "out": REFERENCES["quick"]}
            )
    write_scorecard(REFERENCE)
    return REFERENCE


def _write(path: Path, notebook: NotebookNode) -> None:
    """Write a notebook without what changes from run to run: ids, times and injected cells."""
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}
    cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.get("tags", [])]
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
    notebook.cells = cells
    write_atomically(path, nbformat.writes(notebook).encode() + b"\n")


def _measurements(record: Record) -> set[tuple[str, str, int]]:
    return {(row["system"], row["setting"], row["seed"]) for row in record.rows}


def _need_checkout() -> None:
    if not IN_CHECKOUT:
        raise UserError("publish rewrites the repository's own files, so it needs a checkout.")
