"""Finding each student's file in a folder of submissions, as a course's website hands them over."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from genpapers.course import answers
from genpapers.course.answers import Source
from genpapers.course.exercise import NAMES, answers_file
from genpapers.errors import UserError

File = Path | zipfile.Path

_UNREADABLE = (OSError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, UserError)


@dataclass(frozen=True)
class Submission:
    """A student's Python files, or why they cannot be listed."""

    student: str
    files: list[File]
    problem: str = ""

    def read(self, assignment: str) -> Source:
        """Return the file to mark: the one with the assignment's name, or else the only one."""
        wanted = answers_file(assignment)
        if self.problem:
            raise UserError(self.problem)
        named = [file for file in self.files if wanted.removesuffix(".py") in file.name.lower()]
        if len(found := named or self.files) != 1:
            held = ", ".join(str(file) for file in found[:5]) or "no Python file"
            raise UserError(f"One {wanted} was expected, and the submission holds {held}.")
        try:
            return answers.read(found[0])
        except _UNREADABLE as error:
            raise UserError(f"{found[0].name} cannot be read: {error}") from error


def collect(folder: Path) -> list[Submission]:
    """Return a submission for each folder, archive or other file in a folder."""
    if not folder.is_dir():
        raise UserError(
            f"{folder} is no folder. Give one that holds a submission for each student."
        )
    entries = sorted(entry for entry in folder.iterdir() if not _is_litter(entry))
    stems = Counter(_student(entry) for entry in entries)
    found = []
    for entry in entries:
        student = _student(entry) if stems[_student(entry)] == 1 else entry.name
        try:
            found.append(Submission(student, list(_python_files(entry))))
        except _UNREADABLE as error:
            found.append(Submission(student, [], f"{entry.name} cannot be read: {error}"))
    if not any(submission.files for submission in found):
        raise UserError(f"{folder} holds no submission: no .py file, in any folder or .zip.")
    return found


def guess_assignment(submissions: list[Submission]) -> str:
    """Return the assignment that most of the files are named after."""
    votes = Counter(
        name
        for submission in submissions
        for name in NAMES
        if any(f"{name}_answers" in file.name.lower() for file in submission.files)
    ).most_common()
    if not votes or (len(votes) > 1 and votes[0][1] == votes[1][1]):
        raise UserError("The files' names do not say which assignment this is. Give --assignment.")
    return votes[0][0]


def _student(entry: Path) -> str:
    if entry.is_dir():
        return entry.name
    return re.sub(rf"[-_ ]+({'|'.join(NAMES)})_answers$", "", entry.stem) or entry.stem


def _python_files(entry: File) -> Iterator[File]:
    if entry.is_dir():
        if not (entry / "pyvenv.cfg").exists():  # an environment that was handed in by mistake
            for child in entry.iterdir():
                if not _is_litter(child):
                    yield from _python_files(child)
    elif entry.name.lower().endswith(".zip") and isinstance(entry, Path):
        yield from _python_files(zipfile.Path(entry))
    elif entry.name.lower().endswith(".py"):
        yield entry


def _is_litter(entry: File) -> bool:
    """Say whether an editor, a file manager or an earlier grading left this."""
    name = entry.name.lower()
    return name.startswith((".", "__", "~$")) or name.endswith((".csv", ".db", ".ini"))
