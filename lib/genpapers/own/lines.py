"""Turning a user's file into lines. Every reader of text or tables starts here."""

import gzip
import io
import logging
import zlib
from collections.abc import Iterator
from pathlib import Path

from genpapers.backend.encodings import NOT_TEXT, decode
from genpapers.errors import UserError

File = str | Path

STDIN = "-"
MAX_LINE_CHARACTERS = 5_000_000

_GZIP, _OFFICE = b"\x1f\x8b", (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # how such files begin

log = logging.getLogger(__name__)


def name_of(file: File) -> str:
    """Return what a message calls a file."""
    return "standard input" if file == STDIN else str(file)


def read_lines(file: File, encoding: str = "utf-8") -> Iterator[str]:
    """Yield the lines of a plain or gzipped file, or of standard input for "-", as they arrive.

    A lone carriage return ends a line only if one ends the first. Otherwise it is a space, so
    that a stray one cannot make aligned files slip.
    """
    name, number, returns_end_lines, warned = name_of(file), 1, False, False
    try:
        with _open(file) as raw:
            if (start := raw.peek(4)).startswith(_OFFICE):
                raise UserError(f"{name} is a workbook or other archive. Save it as CSV or text.")
            text = decode(gzip.GzipFile(fileobj=raw) if start.startswith(_GZIP) else raw, encoding)
            while whole := text.readline(MAX_LINE_CHARACTERS + 1):
                if len(whole) > MAX_LINE_CHARACTERS:
                    raise UserError(
                        f"{name}, line {number}: longer than the limit of "
                        f"{MAX_LINE_CHARACTERS:,} characters. Break it up with line feeds."
                    )
                parts = whole.rstrip("\r\n").split("\r")
                returns_end_lines |= number == 1 and len(parts) > 1
                if len(parts) > 1 and not (returns_end_lines or warned):
                    log.warning("%s, line %d: a carriage return is read as a space.", name, number)
                    warned = True
                for line in parts if returns_end_lines else [" ".join(parts)]:
                    if bad := NOT_TEXT.search(line):
                        raise UnicodeError(f"it has the byte {ord(bad[0]) & 0xFF:#04x}")
                    yield line.removeprefix("\ufeff")  # joined files have marks further in too
                    number += 1
    except LookupError:
        raise UserError(f"--encoding {encoding} is no text encoding. Try cp1252.") from None
    except UnicodeError as error:
        raise UserError(
            f"{name}, line {number}: this is not {encoding} text ({error}). Save it as UTF-8; or, "
            f"if all your files have one encoding, name it with --encoding, such as cp1252."
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{name}, line {number}: the gzip data is damaged ({error}).") from error


def as_text(argument: str, what: str) -> str:
    """Return a command's argument or a file's name, unless the system could not decode it."""
    if NOT_TEXT.search(argument):
        raise UserError(f"{what} holds bytes that are not UTF-8 text: {argument[:40]!r}.")
    return argument


def _open(file: File) -> io.BufferedReader:
    try:
        # Not sys.stdin: Python aborts at exit if a thread is still waiting in that.
        return open(0, "rb", closefd=False) if file == STDIN else Path(file).expanduser().open("rb")
    except OSError as error:
        raise UserError(f"Cannot read {name_of(file)}: {error.strerror}.") from error
