"""A student's file, run one statement at a time, so that a broken one takes no other with it."""

import __future__

import ast
import io
import linecache
import re
import sys
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from genpapers.course.checks import describe
from genpapers.errors import UserError

WRITTEN = "WRITTEN_ANSWER"
LONGEST_FILE = 1_000_000  # characters

# A line at the left margin, where a new statement may begin.
_OPENING = re.compile(r"(?!(else|elif|except|finally)\b)[\w@]")


@dataclass(frozen=True)
class Source:
    """A file's name, and its text."""

    file: str
    text: str


@dataclass(frozen=True)
class Loaded:
    """What a file defines, and what went wrong in it: under a function's name, or a line's."""

    names: dict[str, Any]
    problems: dict[str, str]


def read(path: Path | zipfile.Path) -> Source:
    """Read a file. A letter that is not UTF-8 is mostly in a comment, so it is only marked."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(LONGEST_FILE + 1)
    if len(text) > LONGEST_FILE:
        raise UserError(f"{path.name} has over {LONGEST_FILE:,} characters, which is the limit.")
    return Source(str(path), text)


def load(
    source: Source,
    skipped: Mapping[int, str] | None = None,
    announce: Callable[[int], None] = lambda line: None,
) -> Loaded:
    """Run every statement but those on the `skipped` lines, and `announce` each line first."""
    module = sys.modules["answers"] = ModuleType("answers")
    module.__file__ = source.file
    # So that a traceback quotes the text that ran, though the file has changed or is in a .zip.
    linecache.cache[source.file] = (0, None, io.StringIO(source.text).readlines(), source.file)
    statements, problems = _parse(source.text)
    if "\N{REPLACEMENT CHARACTER}" in source.text:
        problems["encoding"] = "The file is not saved as UTF-8, so some of its letters were lost."
    for statement in statements:
        line = statement.lineno
        key = getattr(statement, "name", f"line {line}")
        if skipped and line in skipped:
            problems[key] = f"Line {line} was left out. {skipped[line]}"
            continue
        announce(line)
        try:
            flags = __future__.annotations.compiler_flag  # as if the file had asked for it
            exec(compile(ast.Module([statement], []), source.file, "exec", flags), vars(module))
        except BaseException as error:
            problems[key] = describe(error, source.file)
    return Loaded(vars(module), problems)


def _parse(text: str) -> tuple[list[ast.stmt], dict[str, str]]:
    """Return the statements that can be read, and the syntax errors between them."""
    try:
        return ast.parse(text).body, {}
    except (SyntaxError, ValueError):
        lines = text.split("\n")
    starts = sorted({0, *(at for at, line in enumerate(lines) if _OPENING.match(line))})
    statements: list[ast.stmt] = []
    problems: dict[str, str] = {}
    done = 0
    for start in starts:
        if start < done:
            continue
        # Take the shortest piece that parses: a string's own lines may be at the margin too.
        errors: list[Exception] = []
        for stop in [*(at for at in starts if at > start), len(lines)]:
            try:
                statements += ast.parse("\n" * start + "\n".join(lines[start:stop])).body
                done = stop
                break
            except (SyntaxError, ValueError) as error:
                errors.append(error)
            if lines[start].startswith("def ") or len(errors) > 200:
                break
        if done <= start and len(problems) < 20:
            function = re.match(r"def (\w+)", lines[start])
            line = getattr(errors[0], "lineno", None) or start + 1
            cause = getattr(errors[0], "msg", errors[0])
            problems[function[1] if function else f"line {line}"] = (
                f"Line {line} is not valid Python: {cause}."
            )
    return statements, problems
