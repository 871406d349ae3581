"""The library's own source as a lesson: each equation typeset, above the code that computes it."""

import ast
import inspect
import itertools
import re
import textwrap
from collections.abc import Callable

_SECTIONS = ("Args:", "Attributes:", "Returns:", "Example:", ">>>")


def markdown(*definitions: Callable) -> str:
    """Return functions or classes as Markdown."""
    lessons = "\n\n".join(map(_lesson, definitions))
    return lessons.replace("```\n\n```python\n", "\n\n")  # neighbouring code shares a block


def _lesson(definition: Callable) -> str:
    """Take the prose of each docstring with an equation out of the code, and set it above."""
    lines = textwrap.dedent(inspect.getsource(definition)).splitlines()
    nodes = [n for n in ast.walk(ast.parse("\n".join(lines))) if _has_equation(n)]
    above: list[str] = []
    for node in sorted(nodes, key=lambda node: node.lineno, reverse=True):  # type: ignore[attr-defined]
        assert isinstance(node, ast.FunctionDef | ast.ClassDef)
        paragraphs = (ast.get_docstring(node) or "").split("\n\n")
        prose = list(itertools.takewhile(lambda text: not text.startswith(_SECTIONS), paragraphs))
        above = [f"**`{node.name}`.** {_typeset(prose[0])}", *map(_typeset, prose[1:]), *above]
        docstring, rest = node.body[0], "\n\n".join(paragraphs[len(prose) :])
        kept = textwrap.indent(f'"""\n{rest}\n"""', " " * docstring.col_offset) if rest else ""
        lines[docstring.lineno - 1 : docstring.end_lineno] = kept.splitlines()
    path = definition.__module__.replace(".", "/")
    return "\n\n".join([*above, "\n".join([f"```python\n# {path}.py", *lines, "```"])])


def _has_equation(node: ast.AST) -> bool:
    is_definition = isinstance(node, ast.FunctionDef | ast.ClassDef)
    return is_definition and "math:" in (ast.get_docstring(node) or "")  # type: ignore[arg-type]


def _typeset(paragraph: str) -> str:
    r"""Turn reStructuredText's mathematics into Markdown's.

    >>> _typeset(r"Return :math:`\log p`."), _typeset(".. math:: a = b")
    ('Return $\\log p$.', '$$a = b$$')
    """
    line = " ".join(paragraph.split())
    if line.startswith(".. math::"):
        return f"$${line.removeprefix('.. math::').strip()}$$"
    return re.sub(r":math:`([^`]*)`", r"$\1$", line)
