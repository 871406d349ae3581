"""A notebook's own cells: those that set parameters, and those that train a model by hand."""

import ast
import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from IPython import get_ipython
from IPython.display import display

from genpapers.report import front_end

HANDS_ON = "hands-on"  # the tag of a cell that builds, trains or uses a model without the lab
_OPENINGS = ("# Parameters\n", "# Parameters. After changing one")  # papermill's cell, and ours


def count() -> int:
    """Return how many cells this kernel has run."""
    return len(_inputs())


def parameters_set(valid: Collection[str], since: int = 0) -> dict[str, Any]:
    """Return each name that a parameter cell has set, with its value now.

    That is the notebook's own, papermill's, or any that sets only `valid` names and calls nothing.
    """
    names = []
    for cell in _inputs()[since:]:
        with suppress(SyntaxError):
            body = ast.parse(cell).body
            assigned = list(_assigned(body))
            only_sets = all(isinstance(statement, ast.Assign) for statement in body)
            calls = any(isinstance(node, ast.Call) for line in body for node in ast.walk(line))
            if cell.startswith(_OPENINGS) or (only_sets and not calls and {*assigned} <= {*valid}):
                names += assigned
    values = get_ipython().user_ns if names else {}
    return {n: values[n] for n in names if n in values and not n.startswith("PAPERMILL_")}


def replay_hands_on(notebook: Path) -> None:
    """From now on, have each hands-on cell show its saved outputs in place of running.

    A reader at the keyboard still gets the real thing, and so does a cell that has none saved.
    """
    if (shell := get_ipython()) is None or not notebook.exists():
        return
    saved = {
        "".join(cell["source"]).strip(): index
        for index, cell in enumerate(_saved_cells(notebook))
        if HANDS_ON in cell["metadata"].get("tags", []) and cell.get("execution_count")
    }

    def replace(lines: list[str]) -> list[str]:
        index = saved.get("".join(lines).strip())
        if index is None or front_end.is_live():
            return lines
        return [
            f"__import__({__name__!r}, fromlist=['*']).show_saved({str(notebook)!r}, {index})\n"
        ]

    shell.input_transformers_cleanup.insert(0, replace)


def show_saved(notebook: str, index: int) -> None:
    """Show the outputs that a cell of a notebook was saved with."""
    for output in _saved_cells(Path(notebook))[index]["outputs"]:
        if output["output_type"] == "stream":
            print("".join(output["text"]), end="")
        else:
            data = {kind: "".join(lines) for kind, lines in output["data"].items()}
            display(data, raw=True, metadata=output["metadata"])


def _saved_cells(notebook: Path) -> list[dict[str, Any]]:
    return json.loads(notebook.read_bytes())["cells"]  # nbformat takes seconds to import


def _inputs() -> list[str]:
    shell = get_ipython()
    return shell.user_ns.get("In", []) if shell else []


def _assigned(body: list[ast.stmt]) -> Iterator[str]:
    for statement in body:
        if isinstance(statement, ast.Assign):
            yield from (target.id for target in statement.targets if isinstance(target, ast.Name))
