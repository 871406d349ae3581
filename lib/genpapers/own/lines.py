"""Turning a user's file into lines. Every reader of text or tables starts here."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from genpapers.errors import UserError

File = str | Path

STDIN = "-"
MAX_LINE_CHARACTERS = 5_000_000

_GZIP_MAGIC = b"\x1f\x8b"
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # "surrogateescape" makes those of undecodable bytes


def name_of(file: File) -> str:
    """Return what a message calls a file."""
    return "standard input" if file == STDIN else str(file)


def read_lines(file: File, encoding: str = "utf-8") -> Iterator[str]:
    """Yield the lines of a plain or gzipped file, or of standard input for "-", as they arrive.

    Only a line feed ends a line, so a stray carriage return or U+2028 cannot make aligned files
    slip. A file without any line feed is split at its carriage returns.
    """
    number = 0
    try:
        with _open_bytes(file) as raw, _as_text(raw, encoding) as text:
            while whole := text.readline(MAX_LINE_CHARACTERS + 1):
                if len(whole) > MAX_LINE_CHARACTERS:
                    raise UserError(
                        f"{name_of(file)}, line {number + 1}: longer than the limit of "
                        f"{MAX_LINE_CHARACTERS:,} characters. Break it up with line feeds."
                    )
                ending = "\n" if number or whole.endswith("\n") else "\r"
                for line in whole.removesuffix(ending).split(ending):
                    number += 1
                    if bad := _NOT_TEXT.search(line):
                        raise UnicodeError(f"it has the byte {ord(bad[0]) & 0xFF:#04x}")
                    # Files that were joined end to end have byte-order marks further in.
                    yield line.removeprefix("\ufeff").rstrip("\r").replace("\r", " ")
    except UnicodeError as error:
        raise UserError(
            f"{name_of(file)}, line {max(number, 1)}: this is not {encoding} text ({error}). Name "
            f"the file's encoding with --encoding, such as cp1252, utf-16 or gb18030."
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(
            f"{name_of(file)}, line {number + 1}: the gzip data is damaged or cut short ({error})."
        ) from error


def as_text(argument: str, what: str) -> str:
    """Return a command's argument or a file's name, unless the system could not decode it."""
    if _NOT_TEXT.search(argument):
        raise UserError(f"{what} holds bytes that are not UTF-8 text: {argument[:40]!r}.")
    return argument


def _open_bytes(file: File) -> io.BufferedReader:
    try:
        # Not sys.stdin: Python aborts at exit if a thread is still waiting in that.
        return open(0, "rb", closefd=False) if file == STDIN else Path(file).expanduser().open("rb")
    except OSError as error:
        raise UserError(f"Cannot read {name_of(file)}: {error.strerror}.") from error


def _as_text(raw: io.BufferedReader, encoding: str) -> io.TextIOWrapper:
    source: Any = gzip.open(raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw  # noqa: SIM115
    try:
        return io.TextIOWrapper(source, encoding, errors="surrogateescape", newline="\n")
    except LookupError:
        raise UserError(
            f"--encoding {encoding} is no text encoding. Try utf-8, cp1252, utf-16 or gb18030."
        ) from None
