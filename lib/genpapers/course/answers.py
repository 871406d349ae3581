"""A student's file, run one statement at a time, so that a broken one takes no other with it."""

import __future__

import ast
import io
import itertools
import linecache
import re
import sys
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

import webencodings

from genpapers.course.checks import describe
from genpapers.course.exercise import WRITTEN
from genpapers.errors import UserError

LONGEST_FILE = 1_000_000  # characters

# A line at the left margin, where a new statement may begin.
_OPENING = re.compile(r"(?!(else|elif|except|finally)\b)[\w@]")
# The written answer as typed: up to the last of its quotation marks before any more code.
_WRITTEN_OPENING = re.compile(rf"""{WRITTEN}\s*=\s*[rf]?("{{3}}|'{{3}}|["']?)""")
_CODE = re.compile(r"def \w+\(|if __name__")


@dataclass(frozen=True)
class Script:
    """A file's name, its text, and any reason why Python could not decode it."""

    file: str
    text: str
    decoding_error: str = ""


@dataclass(frozen=True)
class Loaded:
    """What a file defines, and what went wrong in it: under a function's name, or a line's."""

    names: dict[str, Any]
    problems: dict[str, str]


def read(path: Path | zipfile.Path) -> Script:
    """Read a file as Python does. What Python cannot decode is mostly a comment, so go on."""
    with path.open("rb") as file:
        content = file.read(4 * (LONGEST_FILE + 1))  # a character takes four bytes at most
    try:
        text, decoding_error = decode_source(content), ""
    except (SyntaxError, UnicodeError, LookupError) as error:
        text, _ = webencodings.decode(content, "utf-8")
        text, decoding_error = re.sub("\r\n?", "\n", text), str(error)
    if len(text) > LONGEST_FILE:
        raise UserError(f"{path.name} has over {LONGEST_FILE:,} characters, which is the limit.")
    return Script(str(path), text, decoding_error)


def load(
    script: Script,
    skipped: Mapping[int, str] | None = None,
    announce: Callable[[int], None] = lambda line: None,
) -> Loaded:
    """Run every statement but those on the `skipped` lines, and `announce` each line first."""
    module = sys.modules["answers"] = ModuleType("answers")
    module.__file__ = script.file
    # So that a traceback quotes the text that ran, though the file has changed or is in a .zip.
    linecache.cache[script.file] = (0, None, io.StringIO(script.text).readlines(), script.file)
    statements, problems = _parse(script.text)
    if script.decoding_error:
        lost = "\N{REPLACEMENT CHARACTER}" in script.text
        problems["encoding"] = (
            "The file is not saved as UTF-8, nor in an encoding that it declares"
            f"{', so some of its letters were lost' * lost}. Python says: {script.decoding_error}."
        )
    defined_at: dict[str, int] = {}
    for statement in statements:
        line = statement.lineno
        key = getattr(statement, "name", f"line {line}")
        if isinstance(statement, ast.FunctionDef):
            if key in defined_at:
                problems[f"line {line}"] = (
                    f"Line {line} defines {key} again, replacing that of line {defined_at[key]}."
                )
            defined_at[key] = line
        if skipped and line in skipped:
            problems[key] = f"Line {line} was left out. {skipped[line]}"
            continue
        announce(line)
        try:
            flags = __future__.annotations.compiler_flag  # as if the file had asked for it
            exec(compile(ast.Module([statement], []), script.file, "exec", flags), vars(module))
        except BaseException as error:
            problems[key] = describe(error, script.file)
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
        if done <= start and _WRITTEN_OPENING.match(lines[start]):
            written, length = _written_as_typed(lines[start:])
            statements += ast.parse("\n" * start + f"{WRITTEN} = {written!r}").body
            done = start + length
            problems[WRITTEN] = (
                f"The written answer at line {start + 1} is not valid Python, so it was taken as "
                "typed. Put the closing quotation marks on a line of their own."
            )
        elif done <= start and len(problems) < 20:
            function = re.match(r"def (\w+)", lines[start])
            line = getattr(errors[0], "lineno", None) or start + 1
            cause = getattr(errors[0], "msg", errors[0])
            problems[function[1] if function else f"line {line}"] = (
                f"Line {line} is not valid Python: {cause}."
            )
    return statements, problems


def _written_as_typed(lines: list[str]) -> tuple[str, int]:
    """Return the text of a written answer that does not parse, and how many lines it takes.

    >>> _written_as_typed(['WRITTEN_ANSWER = "It says "no""', "print(1)"])
    ('It says "no"', 1)
    """
    block = "\n".join(itertools.takewhile(lambda line: not _CODE.match(line), lines))
    opening = _WRITTEN_OPENING.match(block)
    assert opening, "the first line opens the written answer"
    quotes, text = opening[1], block[opening.end() :]
    if quotes and quotes in text:
        text, _, rest = text.rpartition(quotes)
        return text, block.count("\n") + 1 - rest.count("\n")
    return text, block.count("\n") + 1
