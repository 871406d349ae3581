"""Running notebooks through papermill, and writing the scorecard of a reference run."""

import functools
import logging
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient.exceptions import DeadKernelError
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from traitlets.config import Config

from genpapers.backend import distributed
from genpapers.cli import papers
from genpapers.errors import UserError
from genpapers.files import IN_CHECKOUT, NOTEBOOKS, REFERENCE, ROOT, write_atomically
from genpapers.report import scorecard, summary
from genpapers.runs import records, written
from genpapers.runs.experiment import Paper
from genpapers.runs.folder import find_folder
from genpapers.runs.run import Run

# nbconvert sets the code that a cell displays in the font of the prose.
CODE_STYLE = (
    "<style>.jp-OutputArea-output .highlight pre{font:13px/1.3 monospace;margin:1em 0}</style>"
)

SCORECARD = ROOT / "docs" / "replication.md"

log = logging.getLogger(__name__)


class _ThisPython(AsyncKernelManager):
    """Starts a kernel in the Python that runs us, whichever `python3` kernel Jupyter knows."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)


def executed_path(folder: Path, paper: Paper) -> Path:
    """Return where a results folder keeps a paper's executed notebook."""
    return folder / _file_names(paper)[0]


def prepare(shares: list[tuple[Paper, dict[str, Any]]]) -> list[Run]:
    """Check all that can be checked before the first of these notebooks runs."""
    if distributed.processes() > 1:
        raise UserError("Notebooks do not run under torchrun. Use `genpapers experiment` there.")
    for paper, given in shares:
        parameters = paper.check(given)
        folder = find_folder(paper.name, parameters)
        written.check(folder, _file_names(paper))
        if _needs_scorecard(shares):
            written.check(folder, [SCORECARD.name])
        summary.check(folder)
    return papers.start(shares)


def execute_all(shares: list[tuple[Paper, dict[str, Any]]]) -> list[Path]:
    """Run these notebooks one after another, and return their results folders."""
    prepare(shares)
    folders = [execute(*share) for share in shares]
    if _needs_scorecard(shares):
        write_scorecard(folders[0])
    return list(dict.fromkeys(folders))


def execute(paper: Paper, given: dict[str, Any]) -> Path:
    """Run a paper's notebook, keep it as .ipynb and as HTML, and return the results folder."""
    [run] = prepare([(paper, given)])
    with written.lock(run.folder, paper.notebook):  # a second run of it waits here
        _execute(paper, given, run.folder, run.parameters.force)
    return run.folder


def _file_names(paper: Paper) -> list[str]:
    """Return the names of an executed notebook, of its page, and of one that failed."""
    return [f"notebooks/{paper.notebook}.{end}" for end in ("ipynb", "html", "unfinished.ipynb")]


def _needs_scorecard(shares: list[tuple[Paper, dict[str, Any]]]) -> bool:
    """Say whether these runs redraw the committed reference, for all of the papers."""
    checked = [paper.check(given) for paper, given in shares]
    redrawn = [each for each in checked if not each.profile.trains and not each.reference]
    return len(redrawn) == len(papers.PAPERS)


def _execute(paper: Paper, given: dict[str, Any], folder: Path, forced: bool) -> None:
    resume = f"Finished work is kept for the next run{' without force' * forced}."
    finished, page_name, unfinished = _file_names(paper)
    log.info("Running %s", paper.notebook)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "draft.ipynb")
        try:
            notebook = _papermill(paper, given | {"out": str(folder)}, draft)
        except papermill.PapermillExecutionError as error:
            kept = written.write(folder, unfinished, draft.read_bytes())
            cause = error.evalue if error.ename == "UserError" else f"{error.ename}: {error.evalue}"
            raise UserError(
                f"{paper.notebook} failed in cell In [{error.exec_count}] "
                f"({'; '.join(error.source.splitlines())}): {cause}\n"
                f"{resume} The notebook up to that cell is {kept}"
            ) from error
        except DeadKernelError as error:
            raise UserError(
                f"The kernel of {paper.notebook} died, perhaps for want of memory. {resume}"
            ) from error

    for cell in notebook.cells:
        if cell.cell_type == "code":  # progress belongs on the terminal, not in the notebook
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    written.write(folder, finished, nbformat.writes(notebook).encode())
    page, _ = HTMLExporter().from_notebook_node(notebook, {"metadata": {"name": paper.notebook}})
    page = page.replace("</head>", f"{CODE_STYLE}</head>", 1)
    written.write(folder, page_name, page.encode())
    written.remove(folder, unfinished)
    summary.write_index(folder)


def _papermill(paper: Paper, given: dict[str, Any], draft: Path) -> NotebookNode:
    """Return the executed notebook. If a cell fails, the notebook up to there is in `draft`."""
    # Papermill would log the kernel's stderr a second time, and our own message names a failure.
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    # It takes each path for a format string.
    paths = (NOTEBOOKS / f"{paper.notebook}.ipynb", draft)
    source, target = (str(path).replace("{", "{{").replace("}", "}}") for path in paths)
    return papermill.execute_notebook(
        source,
        target,
        given,
        progress_bar=False,
        request_save_on_cell_execute=False,
        stderr_file=sys.stderr,
        kernel_manager_class=_ThisPython,
        config=Config(KernelManager={"transport_encryption": "auto"}),
        # The kernel logs its own shutdown as an error.
        extra_arguments=["--log-level=CRITICAL"],
    )


def scorecard_page(in_manual: bool = True) -> str:
    """Return the scorecard of the committed records."""
    load = functools.cache(lambda experiment: records.load(records.path(REFERENCE, experiment)))
    return scorecard.page(papers.PAPERS, load, in_manual)


def write_scorecard(folder: Path) -> None:
    """Rewrite the manual's scorecard for the reference's folder; any other folder gets a copy."""
    if IN_CHECKOUT and folder.resolve() == REFERENCE.resolve():
        write_atomically(SCORECARD, scorecard_page().encode())
    else:
        written.write(folder, SCORECARD.name, scorecard_page(in_manual=False).encode())
