"""Finding each student's file in a folder of submissions, as a course's website hands them over."""

import logging
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from genpapers.course import answers, handout, uploads
from genpapers.course.answers import Source
from genpapers.course.exercise import NAMES, Assignment, answers_file
from genpapers.course.uploads import Upload
from genpapers.errors import UserError

File = Path | zipfile.Path

MOST_LISTED = 5  # files in a message

_UNREADABLE = (OSError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, UserError)
_TOOL_FOLDERS = re.compile(
    r"__macosx|__pycache__|site-packages|\.(git|idea|vscode|venv|ipynb_checkpoints|\w+_cache)"
)
_TOOL_FILES = re.compile(r"(\._|\.#|~\$).*|\.(?!.*\.(py|zip)$).*|thumbs\.db|desktop\.ini")
_ENVIRONMENT_FOLDERS = {"bin", "etc", "include", "lib", "lib64", "scripts", "share"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PythonFile:
    """A file that was handed in. `path` is where it lies, as the student named things."""

    file: File
    path: PurePosixPath
    upload: Upload

    def is_named_after(self, assignment: str) -> bool:
        """Say whether the name holds NAME_answers, and is not that of a file of tests."""
        stem = self.path.stem.lower()
        is_test = re.match(r"tests?_|.*_tests?$", stem)
        return f"{assignment}_answers" in stem and not is_test

    def read(self) -> Source:
        """Return the file's text, or raise a `UserError` that says why there is none."""
        try:
            return answers.read(self.file)
        except _UNREADABLE as error:
            raise UserError(f"{self.file.name} cannot be read: {error}") from error


@dataclass(frozen=True)
class Submission:
    """A student's Python files, and what could not be opened to look for more."""

    student: str
    files: list[PythonFile]
    problems: list[str]

    def choose(self, assignment: Assignment) -> tuple[Source, list[str]]:
        """Return the file to mark, and notes on that choice. Files that tie must be alike."""
        named = [file for file in self.files if file.is_named_after(assignment.name)]
        candidates = named or self.files
        untouched = handout.student_file(assignment)
        ranks = [_rank(file, assignment, untouched) for file in candidates]
        first = min(ranks, default=None)
        best = [file for file, rank in zip(candidates, ranks, strict=True) if rank == first]
        if len({file.read().text for file in best}) != 1:
            held = _listed(best) or "no Python file"
            wanted = answers_file(assignment.name)
            problem = f"One {wanted} was expected, and the submission holds {held}."
            raise UserError(" ".join([*self.problems, problem]))
        chosen, notes = best[0], list(self.problems)
        if others := [file for file in candidates if file is not chosen]:
            notes.append(f"The file graded is {_listed([chosen])}, and not {_listed(others)}.")
        if chosen.upload.late:
            notes.append("Its upload is labelled as late.")
        return chosen.read(), notes


def _rank(file: PythonFile, assignment: Assignment, untouched: str) -> tuple[int, ...]:
    """Return a key by which a student's answers sort before their copies and other files."""
    try:
        text = file.read().text
    except UserError:
        has_work = True  # for all we know; if it is chosen, the student is told why it fails
    else:
        defines_an_exercise = any(f"def {e.name}(" in text for e in assignment.exercises)
        has_work = defines_an_exercise and text.split() != untouched.split()
    wanted, name = answers_file(assignment.name), file.path.name.lower()
    is_backup = re.search(uploads.BACKUP, str(file.path).lower()) is not None
    unnumbered = re.sub(r"(-\d+| ?\(\d+\))\.py$", ".py", name)  # as a second upload is renamed
    return (
        not has_work,
        is_backup,
        unnumbered != wanted,
        -file.upload.order,
        name != wanted,
        len(file.path.parts),
    )


def _listed(files: list[PythonFile]) -> str:
    """Name some files by their paths within the folder of submissions."""
    paths = (Path(str(file.file)).relative_to(file.upload.path.parent) for file in files)
    listed = [path.as_posix() for path in paths]
    return ", ".join(listed[:MOST_LISTED]) + ", ..." * (len(listed) > MOST_LISTED)


def collect(folder: Path) -> list[Submission]:
    """Return a submission for each student who has a folder, archive or other file in a folder."""
    if not folder.is_dir():
        raise UserError(
            f"{folder} is no folder. Give one that holds a submission for each student."
        )
    entries = sorted(entry for entry in folder.iterdir() if not _is_litter(entry))
    submissions = []
    for student, handed_in in uploads.by_student(entries).items():
        if all(_may_be_a_gradebook(upload) for upload in handed_in):
            log.info("%s is left out: a table is no submission.", handed_in[0].path.name)
            continue
        problems: list[str] = []
        files = [
            PythonFile(file, path, upload)
            for upload in handed_in
            for file, path in _python_files(upload.path, PurePosixPath(upload.name), problems)
        ]
        submissions.append(Submission(student, files, problems))
    if not any(submission.files for submission in submissions):
        raise UserError(f"{folder} holds no submission: no .py file, in any folder or .zip.")
    return submissions


def guess_assignment(submissions: list[Submission]) -> str:
    """Return the assignment that most of the files are named after."""
    votes = Counter(
        name
        for submission in submissions
        for name in NAMES
        if any(file.is_named_after(name) for file in submission.files)
    ).most_common()
    if not votes or (len(votes) > 1 and votes[0][1] == votes[1][1]):
        raise UserError("The files' names do not say which assignment this is. Give --assignment.")
    return votes[0][0]


def _python_files(
    entry: File, path: PurePosixPath, problems: list[str]
) -> Iterator[tuple[File, PurePosixPath]]:
    """Yield the .py files in or under an entry, and add to `problems` what cannot be opened."""
    try:
        if entry.is_dir():
            is_environment = (entry / "pyvenv.cfg").exists()  # which may hold the answers too
            children: list[File] = list(entry.iterdir())
            for child in sorted(children, key=str):
                installed = is_environment and child.name.lower() in _ENVIRONMENT_FOLDERS
                if not installed and not _is_litter(child):
                    yield from _python_files(child, path / child.name, problems)
        elif entry.name.lower().endswith(".zip") and isinstance(entry, Path):
            yield from _python_files(zipfile.Path(entry), path, problems)
        elif entry.name.lower().endswith(".py"):
            yield entry, path
    except _UNREADABLE as error:
        problems.append(f"{entry.name} cannot be read: {error}.")


def _is_litter(entry: File) -> bool:
    """Say whether an editor, a file manager or another tool left this."""
    names = _TOOL_FOLDERS if entry.is_dir() else _TOOL_FILES
    return names.fullmatch(entry.name.lower()) is not None


def _may_be_a_gradebook(upload: Upload) -> bool:
    named_by_platform = upload.name != upload.path.name
    return upload.path.suffix.lower() == ".csv" and upload.path.is_file() and not named_by_platform
