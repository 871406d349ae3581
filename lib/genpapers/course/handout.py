"""The folder that a student gets: the file to fill in, the handout, and the notebook.

The prose is in `handouts/`, in parts that start at a line `<!-- NAME -->`.
Signatures, docstrings, points and worked results come from the library, and so cannot drift.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from string import Template

import nbformat
import pandas as pd

from genpapers.course import answers, private
from genpapers.course.checks import PRACTICE_SEED, prepare
from genpapers.course.exercise import (
    WRITTEN,
    WRITTEN_POINTS,
    Assignment,
    Exercise,
    answers_file,
    find,
)
from genpapers.course.values import hang, show
from genpapers.errors import UserError
from genpapers.files import NOTEBOOKS, PACKAGE, write_atomically
from genpapers.report import tables

NOTEBOOK = "assignment.ipynb"
WRITING_MINUTES = 45  # for the experiment and the written question
HEADING = "# Exercise {number}: {name}, {points} points"
IMPORTS = ("import math", "import torch", "import torch.nn.functional as F")
OPENING_CODE = """\
import math

import torch

from genpapers.course.workbook import Workbook

work = Workbook()"""

Cell = tuple[str, str]  # Markdown, and the code that a notebook runs after it, if any


def make(name: str, folder: Path, private_file: Path | None = None) -> list[Path]:
    """Write an assignment's files into a folder, and return them. Nothing is overwritten."""
    public = find(name)
    assignment = private.extend(public, private_file)
    texts = {
        "handout.md": markdown(assignment),
        answers_file(name): student_file(assignment),
        NOTEBOOK: notebook(assignment),
    }
    if extra := assignment.exercises[len(public.exercises) :]:
        texts[private.CHECKS_FILE] = private.freeze([prepare(e, PRACTICE_SEED) for e in extra])
        loaded = answers.load(answers.Script(answers_file(name), texts[answers_file(name)]))
        for function, problem in loaded.problems.items():
            raise UserError(
                f"The signature of {function} needs something that stays in {private_file}. "
                f"Write its defaults out. {problem}"
            )
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder to write the assignment into.")
    for file in [*texts, private.CHECKS_FILE]:
        if (folder / file).exists():
            raise UserError(f"{folder / file} exists, and may hold work. Choose another folder.")
    for file, text in texts.items():
        write_atomically(folder / file, text.encode())
    return [folder / file for file in texts]


def student_file(assignment: Assignment) -> str:
    """Return the file to fill in: each answer's signature and docstring, and no more of it."""
    imports = {*IMPORTS, *(line for e in assignment.exercises for line in _imports(e))}
    groups = [
        sorted((line for line in imports if ("torch" in line) == ours), key=_import_order)
        for ours in (False, True)
    ]
    constants = [f"{name} = {value}" for name, value in assignment.constants.items()]
    opening = (
        f'"""{assignment.title}.\n\nReplace each `raise NotImplementedError` by your own code. '
        'The handout says what each\nfunction must do. This is the one file that you hand in.\n"""'
    )
    parts = ["\n\n".join([opening, *("\n".join(g) for g in (*groups, constants) if g)])]
    for number, exercise in enumerate(assignment.exercises, 1):
        heading = HEADING.format(number=number, name=exercise.name, points=exercise.points)
        parts.append(f"{heading}\n{_head(exercise)}\n    raise NotImplementedError")
    parts.append(
        f"# The written question, {WRITTEN_POINTS} points. Answer between the quotation marks.\n"
        f'{WRITTEN} = r"""\n\n"""\n'
    )
    return "\n\n\n".join(parts)


def markdown(assignment: Assignment) -> str:
    """Return the handout."""
    return "\n\n".join(text for text, _ in _cells(assignment)) + "\n"


def notebook(assignment: Assignment) -> str:
    """Return the handout as a notebook, with a cell for each check and for the experiment."""
    cells = []
    for text, code in _cells(assignment):
        cells.append(nbformat.v4.new_markdown_cell(text))
        cells += [nbformat.v4.new_code_cell(code)] if code else []
    cells.insert(1, _colab_cell(assignment))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"  # or no two copies would be alike
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}))


def _colab_cell(assignment: Assignment) -> nbformat.NotebookNode:
    """Return the paper's notebook's own cell that sets up on Colab, folded away elsewhere."""
    [path] = NOTEBOOKS.glob(f"*_{assignment.name}.ipynb")
    [cell] = (c for c in nbformat.read(path, 4).cells if "colab" in c.metadata.get("tags", []))
    return nbformat.v4.new_code_cell(cell.source, metadata={"jupyter": {"source_hidden": True}})


def _cells(assignment: Assignment) -> Iterator[Cell]:
    prose, shared = _prose(assignment.name), _prose("shared")
    names = {"file": answers_file(assignment.name), "notebook": NOTEBOOK, "written": WRITTEN}
    shared = {part: Template(text).substitute(names) for part, text in shared.items()}
    yield f"# {assignment.title}\n\n{prose['opening']}\n\n{_overview(assignment)}", ""
    yield shared["working"], OPENING_CODE
    yield prose["conventions"], ""
    for number, exercise in enumerate(assignment.exercises, 1):
        text = prose.get(exercise.name) or textwrap.dedent(exercise.text).strip()
        yield _section(number, exercise, text), f'work.check("{exercise.name}")'
    yield f"## The experiment\n\n{prose['experiment']}\n\n{shared['running']}", "work.experiment()"
    question = f"## The written question\n\n*{WRITTEN_POINTS} points.* {shared['writing']}"
    yield f"{question}\n\n{prose['question']}", ""
    yield shared["closing"], "work.check()"


def _prose(name: str) -> dict[str, str]:
    text = (PACKAGE / "course" / "handouts" / f"{name}.md").read_text("utf-8")
    _, *parts = re.split(r"^<!-- (\w+) -->$", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


def _overview(assignment: Assignment) -> str:
    rows = [
        (str(number), exercise.title, f"`{exercise.name}`", exercise.points, exercise.minutes)
        for number, exercise in enumerate(assignment.exercises, 1)
    ]
    rows.append(
        ("", "The experiment and the written question", "", WRITTEN_POINTS, WRITING_MINUTES)
    )
    rows.append(("", "**In all**", "", sum(r[3] for r in rows), sum(r[4] for r in rows)))
    headings = ["", "Exercise", "Function", "Points", "Minutes, roughly"]
    return tables.markdown(pd.DataFrame(rows, columns=headings))


def _section(number: int, exercise: Exercise, text: str) -> str:
    worked = prepare(exercise, PRACTICE_SEED).trials[0]
    gives = "one right result: " if exercise.judge else "gives "
    result = textwrap.indent(hang(gives, show(worked.expected)), "# ")
    parts = [
        f"## {number}. {exercise.title}",
        f"*{exercise.points} points, about {exercise.minutes} minutes.*",
        text,
        f"```python\n{_head(exercise, docstring=not text)}\n```",
        f"**A worked case.** {worked.working}",
        f"```python\n{worked.call}\n{result}\n```",
    ]
    return "\n\n".join(filter(None, parts))


def _definition(exercise: Exercise) -> tuple[str, ast.FunctionDef]:
    source = textwrap.dedent(inspect.getsource(exercise.answer))
    [definition] = ast.parse(source).body
    assert isinstance(definition, ast.FunctionDef)
    return source, definition


def _head(exercise: Exercise, *, docstring: bool = True) -> str:
    """Return an answer's signature and docstring. Built from the syntax tree, it has no comment."""
    source, definition = _definition(exercise)
    arguments = re.sub(r"(: [^,=]+)=", r"\1 = ", ast.unparse(definition.args))
    returns = f" -> {ast.unparse(definition.returns)}" if definition.returns else ""
    head = f"def {exercise.name}({arguments}){returns}:"
    if len(head) > 88:
        head = f"def {exercise.name}(\n    {arguments}\n){returns}:"
    return (
        f"{head}\n    {ast.get_source_segment(source, definition.body[0])}" if docstring else head
    )


def _imports(exercise: Exercise) -> Iterator[str]:
    """Yield the imports that an answer's signature needs, as its own file has them."""
    _, definition = _definition(exercise)
    signature = [definition.args, *filter(None, [definition.returns])]
    used = {n.id for part in signature for n in ast.walk(part) if isinstance(n, ast.Name)}
    module = "".join(inspect.findsource(exercise.answer)[0])
    for node in ast.parse(module).body:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else []:
            if (alias.asname or alias.name.split(".")[0]) in used:
                origin = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
                yield f"{origin}import {ast.unparse(alias)}"


def _import_order(line: str) -> tuple[bool, str]:
    return line.startswith("from"), line
