"""Whose each entry in a folder of submissions is, by the names that learning platforms give."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from genpapers.course.exercise import NAMES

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


def by_student(entries: Sequence[Path]) -> dict[str, list[Upload]]:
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
