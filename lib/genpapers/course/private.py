"""An instructor's own exercises. Students get their cases and results, and never their code."""

import inspect
import json
import runpy
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from genpapers.course.checks import PRACTICE_SEED, Check, Trial, attempt, describe, prepare
from genpapers.course.exercise import Assignment, Exercise
from genpapers.errors import UserError

CHECKS_FILE = "more_checks.json"


def extend(assignment: Assignment, path: Path | None) -> Assignment:
    """Return an assignment followed by the `EXERCISES` of an instructor's file, if one is given."""
    if path is None:
        return assignment
    if not path.is_file():
        raise UserError(f"There is no file {path} of private exercises.")
    try:
        exercises = runpy.run_path(str(path)).get("EXERCISES")
    except Exception as error:
        raise UserError(f"{path} cannot be run. {describe(error, str(path))}") from error
    listed = isinstance(exercises, list | tuple) and exercises
    if not listed or not all(isinstance(exercise, Exercise) for exercise in listed):
        raise UserError(f"{path} must set EXERCISES to a list of one Exercise or more.")
    taken = {exercise.name for exercise in assignment.exercises}
    for exercise in listed:
        _validate(exercise, path, taken)
        taken.add(exercise.name)
    return replace(assignment, exercises=(*assignment.exercises, *listed))


def _validate(exercise: Exercise, path: Path, taken: set[str]) -> None:
    where = f"In {path}, the exercise {exercise.title!r}"
    if not (inspect.isfunction(exercise.answer) and exercise.answer.__doc__):
        raise UserError(f"{where} needs as its answer a plain function with a docstring.")
    if exercise.name in taken:
        raise UserError(f"{where} needs another name: {exercise.name} is already an exercise.")
    if not (isinstance(exercise.points, int) and exercise.points >= 0):
        raise UserError(f"{where} needs a whole number of points; got {exercise.points!r}.")
    if exercise.judge:
        raise UserError(f"{where} cannot have a judge: its code would have to go to the students.")
    try:
        check = prepare(exercise, PRACTICE_SEED)
        freeze([check])
    except Exception as error:
        raise UserError(f"{where} fails on its cases. {describe(error, str(path))}") from error
    if not check.trials:
        raise UserError(f"{where} has no cases, so any function would pass.")
    # As a student would meet it: without tuples, which JSON lacks.
    [check] = _parse(freeze([check]))
    for trial in check.trials:
        failure = attempt(check, trial, exercise.answer, str(path))
        if failure:
            raise UserError(f"{where} must be pure, and pass its own checks. {failure}")


def freeze(checks: list[Check]) -> str:
    """Write checks as JSON. Their values may be tensors, numbers, strings and lists of those."""

    def plain(value: Any) -> Any:
        if isinstance(value, Tensor):
            dtype = str(value.dtype).removeprefix("torch.")
            return {"tensor": value.flatten().tolist(), "dtype": dtype, "shape": list(value.shape)}
        if isinstance(value, Check | Trial):
            return vars(value)
        raise TypeError(f"a case cannot hold a {type(value).__name__}")

    return json.dumps({"format": 1, "checks": checks}, default=plain)


def thaw(folder: Path) -> list[Check]:
    """Return the checks that `freeze` wrote into a student's folder, if there are any."""
    if not (path := folder / CHECKS_FILE).exists():
        return []
    try:
        return _parse(path.read_bytes())
    except (ValueError, TypeError, KeyError, AttributeError, RuntimeError) as error:
        raise UserError(f"{path} is damaged ({error}). Fetch it again as handed out.") from error


def _parse(frozen: str | bytes) -> list[Check]:
    def rich(entry: dict[str, Any]) -> Any:
        if entry.keys() == {"tensor", "dtype", "shape"}:
            dtype = getattr(torch, entry["dtype"])
            return torch.tensor(entry["tensor"], dtype=dtype).view(entry["shape"])
        return entry

    checks = json.loads(frozen, object_hook=rich)["checks"]
    return [Check(**c | {"trials": [Trial(**trial) for trial in c["trials"]]}) for c in checks]
