"""Grading a class: the same fresh inputs for everyone, and a row of a CSV file for each."""

import csv
import io
import logging
import os
import re
import secrets
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from genpapers.course import isolation, private, submissions
from genpapers.course.answers import Script
from genpapers.course.checks import Check, Mark, Marks, prepare
from genpapers.course.exercise import find
from genpapers.errors import UserError
from genpapers.files import write_atomically

LONGEST_CELL = 32_000  # a spreadsheet spills a longer one into the rows below

log = logging.getLogger(__name__)


def grade(
    folder: Path,
    out: Path,
    *,
    name: str | None = None,
    private_file: Path | None = None,
    seed: int | None = None,
    seconds: float = isolation.SECONDS,
    jobs: int | None = None,
    force: bool = False,
) -> dict[str, Marks]:
    """Mark every submission in a folder, `jobs` at a time; write the gradebook to `out`."""
    if out.is_dir():
        raise UserError(f"{out} is a folder. Give the gradebook's file, such as grades.csv.")
    if out.exists() and not force:
        raise UserError(f"{out} exists, and may hold marks. Choose another file, or give --force.")
    handed_in = submissions.collect(folder)
    assignment = private.extend(find(name or submissions.guess_assignment(handed_in)), private_file)
    seed = secrets.randbelow(10**9) if seed is None else seed
    checks = [prepare(exercise, seed) for exercise in assignment.exercises]

    scripts: dict[str, Script | UserError] = {}
    notes: dict[str, list[str]] = {}
    for submission in handed_in:
        try:
            scripts[submission.student], notes[submission.student] = submission.choose(assignment)
        except UserError as error:
            scripts[submission.student] = error
    _refuse_if_checks_are_missing([s for s in scripts.values() if isinstance(s, Script)], checks)
    log.info("Grading %s for %d students, with seed %d", assignment.name, len(scripts), seed)

    def mark(student: str) -> Marks:
        if isinstance(script := scripts[student], UserError):
            log.info("%s: not graded. %s", student, script)
            return Marks([Mark(c.name, c.points, "Not graded.") for c in checks], [str(script)])
        marks = isolation.mark(script, checks, seconds)
        score = f"{marks.earned} of {marks.possible}"
        log.info("%s: %s", student, " ".join([f"{score}.", *notes[student]]))
        return replace(marks, notes=notes[student] + marks.notes).with_reminder()

    with ThreadPoolExecutor(jobs or min(os.cpu_count() or 1, 4)) as pool:
        grades = dict(zip(scripts, pool.map(mark, scripts), strict=True))
    write_atomically(out, _csv(grades, checks, seed).encode("utf-8-sig", errors="replace"))
    return grades


def _refuse_if_checks_are_missing(scripts: Sequence[Script], checks: Sequence[Check]) -> None:
    """Forgetting the private file would silently take its points from the whole class."""
    headings = (set(re.findall(r"^# Exercise \d+: (\w+),", s.text, re.MULTILINE)) for s in scripts)
    counts = Counter(
        name for names in headings for name in names - {check.name for check in checks}
    )
    if missing := sorted(name for name, count in counts.items() if 2 * count > len(scripts)):
        raise UserError(
            f"Most submissions have exercises that these checks lack: {', '.join(missing)}. "
            "Give the --private file that the assignment was made with, or the right --assignment."
        )


def _csv(grades: dict[str, Marks], checks: Sequence[Check], seed: int) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    names = [check.name for check in checks]
    writer.writerow(["student", *names, "total", "out_of", "feedback", "written_answer", "seed"])
    for student, marks in grades.items():
        points = [*(mark.earned for mark in marks.exercises), marks.earned, marks.possible]
        writer.writerow([_cell(student), *points, _cell(str(marks)), _cell(marks.written), seed])
    return text.getvalue()


def _cell(text: str) -> str:
    """Keep a student's text from being read as a formula."""
    text = text.replace("\0", "")[:LONGEST_CELL]
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
