"""Updating the committed reference: its records, its figures and the notebooks' outputs."""

from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

from genpapers.cli.notebooks import execute, executed_path
from genpapers.cli.papers import PAPERS
from genpapers.errors import UserError
from genpapers.files import IN_CHECKOUT, NOTEBOOKS, REFERENCE, REFERENCES, write_atomically
from genpapers.runs import records
from genpapers.runs.parameters import PROFILES


def adopt(folder: Path, reference: str) -> None:
    """Copy a results folder's records into one of the references."""
    _need_checkout()
    found = [records.load(file) for file in sorted(folder.glob(f"records/*{records.SUFFIX}"))]
    if not found:
        raise UserError(f"{folder} holds no records. Name a results folder, such as results/quick.")
    if not all(PROFILES[record.profile].evidence for record in found):
        raise UserError(f"{folder} holds demo records; the reference takes only real corpora.")
    for record in found:
        records.save(REFERENCES[reference], record)


def redraw() -> Path:
    """Rebuild each .ipynb from its script, and give it the outputs of the reference profile."""
    _need_checkout()
    for paper in PAPERS:
        committed = NOTEBOOKS / f"{paper.notebook}.ipynb"
        _write(committed, jupytext.read(committed.with_suffix(".py")))
        folder = execute(paper, {"profile": "reference"})
        _write(committed, nbformat.read(executed_path(folder, paper), as_version=4))
        execute(paper, {"profile": "reference", "reference": "quick", "out": REFERENCES["quick"]})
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


def _need_checkout() -> None:
    if not IN_CHECKOUT:
        raise UserError("publish rewrites the repository's own files, so it needs a checkout.")
