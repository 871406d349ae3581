"""A student's folder, as a notebook and the commands use it: the checks, and the experiment."""

import importlib
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from genpapers.course import answers, isolation, private
from genpapers.course.checks import NOT_STARTED, PRACTICE_SEED, Marks, prepare
from genpapers.course.exercise import NAMES, answers_file, find
from genpapers.errors import UserError

if TYPE_CHECKING:
    from genpapers.course.experiment import Findings


class Workbook:
    """The assignment in a folder. Each call reads the file anew, so there is nothing to reload."""

    def __init__(self, folder: str | Path = ".") -> None:
        self.folder = Path(folder).resolve()
        if not self.folder.is_dir():
            raise UserError(f"{folder} is no folder. Give the one that holds the assignment.")
        present = [name for name in NAMES if (self.folder / answers_file(name)).is_file()]
        if len(present) != 1:
            raise UserError(
                f"{self.folder} should hold exactly one of {', '.join(map(answers_file, NAMES))}; "
                f"it holds {len(present)}. `genpapers assignment make` writes such a folder."
            )
        self.assignment = find(present[0])
        self.file = self.folder / answers_file(present[0])

    def check(self, *names: str, seconds: float = isolation.SECONDS) -> Marks:
        """Mark the exercises with these names, or all of them."""
        exercises, frozen = self.assignment.exercises, private.thaw(self.folder)
        known = [*(exercise.name for exercise in exercises), *(check.name for check in frozen)]
        if unknown := [name for name in names if name not in known]:
            raise UserError(f"No exercise is named {unknown[0]!r}. They are: {', '.join(known)}.")
        checks = [prepare(e, PRACTICE_SEED) for e in exercises if e.name in (names or known)]
        checks += [check for check in frozen if check.name in (names or known)]
        marks = isolation.mark(answers.read(self.file), checks, seconds)
        return marks if names else marks.with_reminder()

    def functions(self) -> dict[str, Callable[..., Any]]:
        """Return the student's functions by name, to call or to step through."""
        names = answers.load(answers.read(self.file)).names
        return {name: value for name, value in names.items() if callable(value)}

    def experiment(self, seed: int = 1, **instead: Callable[..., Any]) -> "Findings":
        """Run the experiment on the student's functions, or on others given `instead` by name."""
        from genpapers.course.experiment import Findings, showing_progress

        names = [exercise.name for exercise in self.assignment.exercises]
        if unknown := [name for name in instead if name not in names]:
            raise UserError(f"The experiment uses no {unknown[0]!r}, only: {', '.join(names)}.")
        marks = [mark for mark in self.check(*names).exercises if mark.name not in instead]
        if missing := [mark.name for mark in marks if mark.feedback == NOT_STARTED]:
            return Findings(
                f"The experiment needs every exercise. Still to write: {', '.join(missing)}."
            )
        if failing := [mark.name for mark in marks if mark.feedback]:
            return Findings(
                f"The experiment needs every check to pass. Still to mend: {', '.join(failing)}."
            )
        functions = self.functions() | instead
        module = importlib.import_module(f"genpapers.course.{self.assignment.name}_experiment")
        student = SimpleNamespace(**{name: functions[name] for name in names})
        with showing_progress():
            return module.run(student, seed)
