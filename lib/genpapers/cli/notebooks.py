"""Running one notebook through papermill."""

import logging
import sys
from pathlib import Path
from typing import Any

import nbformat
import papermill
from filelock import FileLock
from nbclient.exceptions import DeadKernelError
from nbconvert import HTMLExporter
from traitlets.config import Config

from genpapers.cli import papers, scorecard
from genpapers.errors import UserError
from genpapers.files import NOTEBOOKS, write_atomically
from genpapers.report.summary import write_index
from genpapers.runs.experiment import Paper
from genpapers.runs.run import Run
from genpapers.training import distributed

# nbconvert sets the code that a cell displays in the font of the prose.
CODE_STYLE = "<style>.jp-OutputArea-output .highlight pre{font:13px/1.3 monospace}</style>"

log = logging.getLogger(__name__)


def executed_path(folder: Path, paper: Paper) -> Path:
    """Return where a results folder keeps a paper's executed notebook."""
    return folder / "notebooks" / f"{paper.notebook}.ipynb"


def prepare(shares: list[tuple[Paper, dict[str, Any]]]) -> list[Run]:
    """Check all that can be checked before the first of these notebooks runs."""
    if any(paper.check(given).out == NOTEBOOKS.parent for paper, given in shares):
        raise UserError(
            f"Results in {NOTEBOOKS.parent} would overwrite its notebooks. Change --out."
        )
    if distributed.processes() > 1:
        raise UserError("Notebooks do not run under torchrun. Use `genpapers experiment` there.")
    return papers.start(shares)


def execute(paper: Paper, given: dict[str, Any]) -> Path:
    """Run a paper's notebook, keep it as .ipynb and as HTML, and return the results folder."""
    [run] = prepare([(paper, given)])
    parameters = run.parameters
    with FileLock(run.folder / f"{paper.notebook}.lock"):  # a second run of it waits here
        _execute(paper, given, run.folder, parameters.force)
        redrawn = not parameters.profile.trains and not parameters.reference
        if redrawn and paper is papers.PAPERS[-1]:  # by now, all the claims are judged
            scorecard.write(run.folder)
    return run.folder


def _execute(paper: Paper, given: dict[str, Any], folder: Path, forced: bool) -> None:
    resume = f"Finished work is kept for the next run{' without force' * forced}."
    target = executed_path(folder, paper)
    # Papermill writes as it goes, and a failure must not cost the notebook of an earlier run.
    draft = target.with_suffix(".unfinished.ipynb")
    draft.parent.mkdir(exist_ok=True)
    log.info("Running %s", paper.notebook)
    # Papermill would log the kernel's stderr a second time, and our own message names a failure.
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        notebook = papermill.execute_notebook(
            NOTEBOOKS / f"{paper.notebook}.ipynb",
            draft,
            given | {"out": str(folder)},
            progress_bar=False,
            request_save_on_cell_execute=False,
            stderr_file=sys.stderr,
            config=Config(KernelManager={"transport_encryption": "auto"}),
            # The kernel logs its own shutdown as an error.
            extra_arguments=["--log-level=CRITICAL"],
        )
    except papermill.PapermillExecutionError as error:
        cause = error.evalue if error.ename == "UserError" else f"{error.ename}: {error.evalue}"
        raise UserError(
            f"{paper.notebook} failed in cell In [{error.exec_count}] "
            f"({'; '.join(error.source.splitlines())}): {cause}\n"
            f"{resume} The notebook up to that cell is {draft}"
        ) from error
    except DeadKernelError as error:
        raise UserError(
            f"The kernel of {paper.notebook} died, perhaps for want of memory; the cell is marked "
            f"in {draft}. {resume}"
        ) from error

    for cell in notebook.cells:
        if cell.cell_type == "code":  # progress belongs on the terminal, not in the notebook
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    write_atomically(target, nbformat.writes(notebook).encode())
    page, _ = HTMLExporter().from_notebook_node(notebook, {"metadata": {"name": paper.notebook}})
    page = page.replace("</head>", f"{CODE_STYLE}</head>", 1)
    write_atomically(target.with_suffix(".html"), page.encode())
    draft.unlink()
    write_index(folder)
