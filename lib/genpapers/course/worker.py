"""The process in which a student's file runs. It reports each step before taking it."""

import io
import multiprocessing
import os
import pickle
import sys
import threading
from pathlib import Path
from typing import Any

import torch

from genpapers.course import answers, checks
from genpapers.course.checks import NOT_STARTED, Check
from genpapers.course.values import hang

PRINTED = 500  # the characters kept of what a failing call printed
LONGEST_TEXT = 12_000  # of an exercise's feedback, or a written answer


class _Tail(io.TextIOBase):
    """A stream that keeps only its end, however much is printed."""

    text = ""

    def write(self, text: str) -> int:
        self.text = (self.text + text)[-PRINTED:]
        return len(text)


def work(task: Path, pipe: Any) -> None:
    """Run the checks that `isolation` has pickled, in the new folder that holds them.

    It sends ("ready", None), ("line", number), ("loaded", (problems, written answer)),
    ("trial", (name, index)) and ("mark", (name, feedback)).
    """
    source, todo, skipped = pickle.loads(task.read_bytes())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    torch.set_num_threads(1)
    # Only the one file is handed in, so a module that lies beside it must not be found.
    beside = Path(source.file).parent
    sys.path[:] = [entry for entry in sys.path if Path(entry) != beside]
    os.chdir(task.parent)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    sys.stdout = sys.stderr = printed = _Tail()

    pipe.send(("ready", None))
    loaded = answers.load(source, skipped, lambda line: pipe.send(("line", line)))
    written = loaded.names.get(answers.WRITTEN)
    written = written.strip() if isinstance(written, str) else ""
    if len(written) > LONGEST_TEXT:
        written = f"{written[:LONGEST_TEXT]} [cut short: the rest is in the file]"
    pipe.send(("loaded", (loaded.problems, written)))
    for check in todo:
        feedback = _first_failure(check, loaded, source.file, printed, pipe)
        pipe.send(("mark", (check.name, feedback and feedback[:LONGEST_TEXT])))


def _first_failure(
    check: Check, loaded: answers.Loaded, file: str, printed: _Tail, pipe: Any
) -> str | None:
    if not callable(function := loaded.names.get(check.name)):
        return loaded.problems.get(check.name, f"The file defines no function {check.name}.")
    # Undo what the file, or an earlier exercise, may have done to torch.
    torch.set_default_dtype(torch.float32)
    torch.set_grad_enabled(True)
    checks.seed_everything(checks.PRACTICE_SEED)
    for index, trial in enumerate(check.trials):
        pipe.send(("trial", (check.name, index)))
        printed.text = ""
        if feedback := checks.attempt(check, trial, function, file):
            if printed.text.strip() and feedback != NOT_STARTED:
                feedback += "\n" + hang("Printed:  ", printed.text.strip())
            return feedback
    return None


def _end_with_parent() -> None:
    """Leave no endless loop behind when the grader itself is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
