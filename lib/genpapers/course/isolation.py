"""Marking a file in a process of its own, which is replaced if it hangs or dies.

This is isolation against accidents, not a security sandbox: the file runs with the user's rights.
"""

import contextlib
import pickle
import time
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

import psutil

from genpapers.course import processes
from genpapers.course.answers import Source
from genpapers.course.checks import Check, feedback
from genpapers.course.marks import Mark, Marks
from genpapers.course.values import Mistake
from genpapers.errors import UserError

SECONDS = 10.0  # of processor time for an exercise, so that a busy machine fails no one
PATIENCE = 3  # times as long by the clock, for code that sleeps or waits
MEMORY = 1 << 30  # bytes, beyond what the process starts with
MOST_SKIPPED = 5  # statements outside the functions that hang or end the process
_POLL_SECONDS = 0.05


class _Stopped(Exception):
    """The process had to be ended, or ended by itself. The message says why."""


def mark(source: Source, checks: Sequence[Check], seconds: float = SECONDS) -> Marks:
    """Run each check on a file. A step that stops the process fails, and the others go on."""
    by_name = {check.name: check for check in checks}
    outcomes: dict[str, str | None] = {}
    skipped: dict[int, str] = {}
    problems: dict[str, str] = {}
    written = ""
    while todo := [check for check in checks if check.name not in outcomes]:
        kind = ""
        try:
            with contextlib.closing(_messages((source, todo, skipped), seconds)) as messages:
                for kind, detail in messages:
                    if kind == "loaded":
                        problems, written = detail
                    elif kind == "mark":
                        outcomes.update([detail])
                        if len(outcomes) == len(checks):
                            break
        except _Stopped as stopped:
            if kind == "trial":
                name, index = detail
                outcomes[name] = feedback(by_name[name].trials[index], Mistake(str(stopped)))
            elif kind == "line" and len(skipped) < MOST_SKIPPED:
                skipped[detail] = str(stopped)
            else:
                outcomes = (
                    dict.fromkeys(by_name, f"The file could not be run. {stopped}") | outcomes
                )
    marks = [Mark(check.name, check.points, outcomes[check.name]) for check in checks]
    return Marks(
        marks, [text for text in problems.values() if text not in outcomes.values()], written
    )


def _messages(task: tuple[Any, ...], seconds: float) -> Generator[tuple[str, Any], None, None]:
    """Yield a new worker's messages, and hold each statement and each exercise to the limits."""
    with processes.started(pickle.dumps(task)) as (process, pipe):
        try:
            pipe.recv()  # importing torch is not the student's time
        except EOFError:
            raise UserError("The process that runs the checks could not start.") from None
        start = began = _usage(process)
        while True:
            try:
                message = pipe.recv() if pipe.poll(_POLL_SECONDS) else None
            except (EOFError, OSError):
                raise _Stopped("It ended the Python process: an exit, or a crash.") from None
            now = _usage(process)
            if message:
                yield message
                if message[0] != "trial":  # an exercise's trials share its time
                    began = now
            elif now.memory - start.memory > MEMORY:
                raise _Stopped(f"It took over {MEMORY >> 30} GB of memory. Does a loop never end?")
            elif now.work - began.work > seconds or now.clock - began.clock > PATIENCE * seconds:
                raise _Stopped(f"It ran past the limit of {seconds:g} s. Does a loop never end?")


class _Usage(NamedTuple):
    clock: float
    work: float  # seconds of processor time
    memory: int


def _usage(process: psutil.Process) -> _Usage:
    try:
        return _Usage(time.monotonic(), sum(process.cpu_times()[:2]), process.memory_info().rss)
    except psutil.Error:  # it has ended, as the pipe will tell
        return _Usage(time.monotonic(), 0, 0)
