"""Marking a file in a process of its own, which is replaced if it hangs or dies.

This is isolation against accidents, not a security sandbox: the file runs with the user's rights.
"""

import contextlib
import io
import multiprocessing
import os
import pickle
import sys
import threading
import time
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import torch

from genpapers.course import answers, processes
from genpapers.course.answers import Script
from genpapers.course.checks import (
    NOT_STARTED,
    PRACTICE_SEED,
    Check,
    Mark,
    Marks,
    attempt,
    feedback,
    seed_everything,
)
from genpapers.course.exercise import WRITTEN
from genpapers.course.values import Mistake, hang
from genpapers.errors import UserError

SECONDS = 10.0  # of processor time for an exercise, so that a busy machine fails no one
PATIENCE = 3  # times as long by the clock, for code that sleeps or waits
MEMORY = 1 << 30  # bytes, beyond what the process starts with
MOST_SKIPPED = 5  # statements outside the functions that hang or end the process
PRINTED = 500  # the characters kept of what a failing call printed
LONGEST_TEXT = 12_000  # of an exercise's feedback, or a written answer
_POLL_SECONDS = 0.05


class _Stopped(Exception):
    """The process had to be ended, or ended by itself. The message says why."""


def mark(script: Script, checks: Sequence[Check], seconds: float = SECONDS) -> Marks:
    """Run each check on a file. A step that stops the process fails, and the others go on."""
    by_name = {check.name: check for check in checks}
    outcomes: dict[str, str | None] = {}
    skipped: dict[int, str] = {}
    problems: dict[str, str] = {}
    written = ""
    while todo := [check for check in checks if check.name not in outcomes]:
        kind = ""
        try:
            with contextlib.closing(_messages((script, todo, skipped), seconds)) as messages:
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


def _messages(request: tuple[Any, ...], seconds: float) -> Generator[tuple[str, Any], None, None]:
    """Yield a new worker's messages, and hold each statement and each exercise to the limits."""
    with processes.started(_work, pickle.dumps(request)) as (process, pipe):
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


# The rest runs in the worker: the student's process, which reports each step before taking it.


class _Tail(io.TextIOBase):
    """A stream that keeps only its end, however much is printed."""

    text = ""

    def write(self, text: str) -> int:
        self.text = (self.text + text)[-PRINTED:]
        return len(text)


def _work(request: Path, pipe: Any) -> None:
    """Run the checks that `mark` has requested, in the new folder that holds them.

    It sends ("ready", None), ("line", number), ("loaded", (problems, written answer)),
    ("trial", (name, index)) and ("mark", (name, feedback)).
    """
    script, todo, skipped = pickle.loads(request.read_bytes())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    torch.set_num_threads(1)
    # Only the one file is handed in, so a module that lies beside it must not be found.
    beside = Path(script.file).parent
    sys.path[:] = [entry for entry in sys.path if Path(entry) != beside]
    os.chdir(request.parent)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    sys.stdout = sys.stderr = printed = _Tail()

    pipe.send(("ready", None))
    loaded = answers.load(script, skipped, lambda line: pipe.send(("line", line)))
    written = loaded.names.get(WRITTEN)
    written = written.strip() if isinstance(written, str) else ""
    if len(written) > LONGEST_TEXT:
        written = f"{written[:LONGEST_TEXT]} [cut short: the rest is in the file]"
    pipe.send(("loaded", (loaded.problems, written)))
    for check in todo:
        failure = _first_failure(check, loaded, script.file, printed, pipe)
        pipe.send(("mark", (check.name, failure and failure[:LONGEST_TEXT])))


def _first_failure(
    check: Check, loaded: answers.Loaded, file: str, printed: _Tail, pipe: Any
) -> str | None:
    if not callable(function := loaded.names.get(check.name)):
        return loaded.problems.get(check.name, f"The file defines no function {check.name}.")
    # Undo what the file, or an earlier exercise, may have done to torch.
    torch.set_default_dtype(torch.float32)
    torch.set_grad_enabled(True)
    seed_everything(PRACTICE_SEED)
    for index, trial in enumerate(check.trials):
        pipe.send(("trial", (check.name, index)))
        printed.text = ""
        if failure := attempt(check, trial, function, file):
            if printed.text.strip() and failure != NOT_STARTED:
                failure += "\n" + hang("Printed:  ", printed.text.strip())
            return failure
    return None


def _end_with_parent() -> None:
    """Leave no endless loop behind when the grader itself is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
