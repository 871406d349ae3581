"""Lines of text: reading them from a file or a pipe, and answering them in batches."""

import gzip
import io
import itertools
import logging
import queue
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from genpapers.backend.encodings import NOT_TEXT, decode
from genpapers.errors import UserError

FileName = str | Path

STDIN = "-"
MAX_LINE_CHARACTERS = 5_000_000

_GZIP, _OFFICE = b"\x1f\x8b", (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # how such files begin

BLOCK_LINES = 1024  # enough to sort into batches of like length

Question = TypeVar("Question")
Answer = TypeVar("Answer")

log = logging.getLogger(__name__)


def name_of(file: FileName) -> str:
    """Return what a message calls a file."""
    return "standard input" if file == STDIN else str(file)


def read_lines(file: FileName, encoding: str = "utf-8") -> Iterator[str]:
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


def answer_lines(
    lines: Iterable[str],
    parse: Callable[[str], Question],
    answer: Callable[[list[Question]], Sequence[Answer]],
    name: str,
    live: bool,
) -> Iterator[Answer]:
    """Yield an answer for each line. A bad line raises, once all before it have been answered.

    Args:
        parse: checks and tokenises one line.
        answer: answers a block of parsed lines.
        name: of the lines' source, for errors.
        live: the lines come from a terminal or a pipe, so take those that are there. Otherwise
            the blocks are always full, and so the same in every run.
    """
    if isinstance(lines, str):
        raise UserError("Give a list of lines, not one string.")
    # Only reading is done ahead. A thread that is in a tokenizer when Python exits aborts it.
    items, number = _with_error(lines), 0
    for block in _as_they_come(items) if live else _in_full_blocks(items):
        questions, error = [], None
        for item in block:
            number += 1
            if isinstance(item, Exception):
                error = item
                break
            try:
                questions.append(parse(item))
            except UserError as refusal:
                error = UserError(f"{name}, line {number}: {refusal}")
                break
        if questions:
            yield from answer(questions)
        if error:
            raise error


def _open(file: FileName) -> io.BufferedReader:
    try:
        # Not sys.stdin: Python aborts at exit if a thread is still waiting in that.
        return open(0, "rb", closefd=False) if file == STDIN else Path(file).expanduser().open("rb")
    except OSError as error:
        raise UserError(f"Cannot read {name_of(file)}: {error.strerror}.") from error


def _with_error(lines: Iterable[str]) -> Iterator[str | Exception]:
    """Yield the lines. An error in reading comes as the last item, so that it waits its turn."""
    try:
        yield from lines
    except Exception as error:
        yield error


def _in_full_blocks(items: Iterator[Any]) -> Iterator[list[Any]]:
    while block := list(itertools.islice(items, BLOCK_LINES)):
        yield block


def _as_they_come(items: Iterator[Any]) -> Iterator[list[Any]]:
    """Read ahead in a thread; yield all that has arrived, waiting only for the first item."""
    waiting: queue.Queue[Any] = queue.Queue(BLOCK_LINES)
    end = object()

    def read_ahead() -> None:
        for item in itertools.chain(items, [end]):
            waiting.put(item)

    threading.Thread(target=read_ahead, daemon=True).start()
    while True:
        block = [waiting.get()]
        block += [waiting.get() for _ in range(waiting.qsize())]
        if block[0] is not end:
            yield [item for item in block if item is not end]
        if block[-1] is end:
            return
