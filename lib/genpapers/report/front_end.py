"""Whether a reader is at the notebook, and how to compute while one is."""

import functools
import io
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from typing import TextIO, TypeVar

from IPython import get_ipython
from IPython.display import HTML, display

from genpapers.report.views import caption

# JupyterLab serves a slider in a thread of its own, even while a cell runs. A view must not draw
# from torch's random numbers in the middle of a training, nor slow a timing down.
COMPUTING = threading.Lock()

Shown = TypeVar("Shown")


def shown(result: Shown) -> Shown:
    """Return what this cell has just displayed, marked so that it is not displayed twice."""
    if shell := get_ipython():
        once = functools.partial(_display_unless_in, shell.execution_count)
        object.__setattr__(result, "_ipython_display_", once)
    return result


def _display_unless_in(cell: int) -> None:
    if get_ipython().execution_count != cell:
        raise NotImplementedError  # which tells IPython to display it as usual


def is_live() -> bool:
    """Say whether somebody is there to move a slider. Papermill tells the kernel that nobody is."""
    request = getattr(get_ipython(), "parent_header", {})
    return bool(request.get("content", {}).get("allow_stdin"))


@contextmanager
def computing() -> Iterator[None]:
    """Keep the views waiting, and show this block's progress on one line that then goes away.

    Warnings stay. Under papermill, all goes to stderr as usual, and so to the terminal.
    """
    if not is_live():
        yield
        return
    line, handlers = _Line(sys.stderr), logging.getLogger("genpapers").handlers
    for handler in handlers:
        handler.addFilter(line.lets_through)
    try:
        with COMPUTING, redirect_stderr(line):
            yield
    finally:
        for handler in handlers:
            handler.removeFilter(line.lets_through)
        line.show("")


class _Line(io.TextIOBase):
    """Stands in for stderr. A progress bar begins each of its states with a carriage return."""

    encoding = "utf-8"

    def __init__(self, stderr: TextIO) -> None:
        self._stderr, self._output = stderr, display(HTML(""), display_id=True)

    def show(self, text: str) -> None:
        self._output.update(HTML(text and caption(text)))

    def write(self, text: str) -> int:
        if not text.startswith("\r"):
            return self._stderr.write(text) if text else 0
        if text.strip():
            self.show(text.strip())
        return len(text)

    def lets_through(self, message: logging.LogRecord) -> bool:
        if message.levelno < logging.WARNING:
            self.show(message.getMessage())
        return message.levelno >= logging.WARNING
