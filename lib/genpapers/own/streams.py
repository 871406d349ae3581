"""Answering lines in batches, in their order, without waiting for lines that have not come."""

import itertools
import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from genpapers.errors import UserError

BLOCK_LINES = 1024  # enough to sort into batches of like length

Question = TypeVar("Question")
Answer = TypeVar("Answer")


def answers(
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
    for block in _as_they_come(items) if live else _full(items):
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


def _with_error(lines: Iterable[str]) -> Iterator[str | Exception]:
    """Yield the lines. An error in reading comes as the last item, so that it waits its turn."""
    try:
        yield from lines
    except Exception as error:
        yield error


def _full(items: Iterator[Any]) -> Iterator[list[Any]]:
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
