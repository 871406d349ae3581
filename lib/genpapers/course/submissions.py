"""A folder of submissions: whose each entry is, and which of a student's files is graded.

An entry is named after its student, or as Canvas, Moodle or Blackboard names an upload.
"""

import logging
import re
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from genpapers.course import answers, handout
from genpapers.course.answers import Script
from genpapers.course.exercise import NAMES, Assignment, answers_file
from genpapers.errors import UserError

Entry = Path | zipfile.Path

MOST_LISTED = 5  # files in a message

_UNREADABLE = (OSError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, UserError)
_TOOL_FOLDERS = re.compile(
    r"__macosx|__pycache__|site-packages|\.(git|idea|vscode|venv|ipynb_checkpoints|\w+_cache)"
)
_TOOL_FILES = re.compile(r"(\._|\.#|~\$).*|\.(?!.*\.(py|zip)$).*|thumbs\.db|desktop\.ini")
_ENVIRONMENT_FOLDERS = {"bin", "etc", "include", "lib", "lib64", "scripts", "share"}

log = logging.getLogger(__name__)

BACKUP = r"(?<![a-z])(?:old|backup|bak|copy|orig|original|draft)(?![a-z])"  # a word in a name
MOST_FROM_CANVAS = 4  # uploads of code. With more, hw_1_101_kim.py only looks like Canvas's name.

# Kim Lee_101_assignsubmission_file_, as a folder or in front of a file's name
_MOODLE = re.compile(r"(?P<name>.+)(?P<id>_\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
# Week 3_klee_attempt_2026-01-30-20-30-10_glat_answers.py
_BLACKBOARD = re.compile(r"(?P<name>.+)_attempt_(?P<order>\d{4}(?:-\d\d){5})_?(?P<file>.*)")
# leekim_LATE_101_5002_glat_answers.py, with the student's number and the file's
_CANVAS = re.compile(
    r"(?P<name>[^_]+)(?P<late>_(?i:late))?(?P<id>_\d+)_(?P<order>\d+)_(?P<file>.+)"
)
_ASSIGNMENT_ENDING = re.compile(
    rf"[-_ ]+(?:{'|'.join(NAMES)})_answers(?:[-_ ]+{BACKUP})?$", re.IGNORECASE
)


@dataclass(frozen=True)
class Upload:
    """A file, folder or archive. `name` is what the student called it; `order` grows with time."""

    path: Path
    name: str
    order: int = 0
    late: bool = False


@dataclass(frozen=True)
class PythonFile:
    """A file that was handed in. `path` is where it lies, as the student named things."""

    file: Entry
    path: PurePosixPath
    upload: Upload

    def is_named_after(self, assignment: str) -> bool:
        """Say whether the name holds NAME_answers, and is not that of a file of tests."""
        stem = self.path.stem.lower()
        is_test = re.match(r"tests?_|.*_tests?$", stem)
        return f"{assignment}_answers" in stem and not is_test

    def read(self) -> Script:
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

    def choose(self, assignment: Assignment) -> tuple[Script, list[str]]:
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
    is_backup = re.search(BACKUP, str(file.path).lower()) is not None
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
    for student, handed_in in _by_student(entries).items():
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
    entry: Entry, path: PurePosixPath, problems: list[str]
) -> Iterator[tuple[Entry, PurePosixPath]]:
    """Yield the .py files in or under an entry, and add to `problems` what cannot be opened."""
    try:
        if entry.is_dir():
            is_environment = (entry / "pyvenv.cfg").exists()  # which may hold the answers too
            children: list[Entry] = list(entry.iterdir())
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


def _is_litter(entry: Entry) -> bool:
    """Say whether an editor, a file manager or another tool left this."""
    names = _TOOL_FOLDERS if entry.is_dir() else _TOOL_FILES
    return names.fullmatch(entry.name.lower()) is not None


def _may_be_a_gradebook(upload: Upload) -> bool:
    named_by_platform = upload.name != upload.path.name
    return upload.path.suffix.lower() == ".csv" and upload.path.is_file() and not named_by_platform


def _by_student(entries: Sequence[Path]) -> dict[str, list[Upload]]:
    """Return each student's uploads. Every entry is in exactly one list."""
    code = [entry for entry in entries if _holds_files(entry) or entry.suffix.lower() == ".py"]
    from_canvas = Counter(_student(match) for e in code if (match := _CANVAS.fullmatch(e.name)))
    # Namesakes may each hand in a folder or an archive, so only a platform's names join those.
    with_code = Counter(map(_plain_name, code))
    groups: dict[tuple[str, Path | None], list[Upload]] = defaultdict(list)
    for entry in entries:
        canvas = _CANVAS.fullmatch(entry.name)
        if canvas and from_canvas[_student(canvas)] > MOST_FROM_CANVAS:
            canvas = None
        if match := _MOODLE.fullmatch(entry.name) or _BLACKBOARD.fullmatch(entry.name) or canvas:
            parts = match.groupdict()
            order = int(parts.get("order", "0").replace("-", ""))
            upload = Upload(entry, parts["file"], order, late=bool(parts.get("late")))
            groups[_student(match), None].append(upload)
        else:
            student = _plain_name(entry)
            apart = _holds_files(entry) and with_code[student] > 1
            groups[student, entry if apart else None].append(Upload(entry, entry.name))
    namesakes = Counter(student for student, _ in groups)
    students: dict[str, list[Upload]] = defaultdict(list)
    for (student, _), uploads in groups.items():
        students[student if namesakes[student] == 1 else uploads[0].path.name] += uploads
    return dict(students)


def _student(match: re.Match[str]) -> str:
    """Return the part of a platform's name that all of one student's uploads share."""
    return match["name"] + match.groupdict().get("id", "")


def _plain_name(entry: Path) -> str:
    """Return the student that an entry is named after, where no platform has named it."""
    if entry.is_dir():
        return entry.name
    return _ASSIGNMENT_ENDING.sub("", entry.stem) or entry.stem


def _holds_files(entry: Path) -> bool:
    return entry.is_dir() or entry.suffix.lower() == ".zip"
