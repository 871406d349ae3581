"""A class of students, with every accident that students have."""

import contextlib
import csv
import multiprocessing
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest

from course.helpers import beginning_with, changed, hand_in, script, solved
from genpapers.course import isolation, processes
from genpapers.course.checks import prepare
from genpapers.course.exercise import find
from genpapers.course.gradebook import grade
from genpapers.course.handout import make, student_file
from genpapers.errors import UserError

RIGHT, FILE = solved("ctrl"), "ctrl_answers.py"
PRIVATE = Path(__file__).with_name("private_exercises.py")
LOOP = "while True: pass"

# Each of these, at the start of `window`, costs its 10 points and no more; and the feedback says:
ACCIDENTS = {
    "raise KeyError('oops')": "raised KeyError",
    "import sys; sys.exit(0)": "raised SystemExit",
    "import os; os._exit(0)": "ended the Python process",
    "import os; os.abort()": "ended the Python process",
    "input()": "raised EOFError",
    "return window(tokens, length)": "raised RecursionError",
    "print('x' * 10**7); return []": "should have length 3",
    "torch.set_default_dtype(torch.float16); return []": "should have length 3",
    "return [1, 2": "is not valid Python",
    '"""': "is not valid Python",
    "  return 1": "is not valid Python",
}


@pytest.fixture
def checks():
    return [prepare(exercise, 0) for exercise in find("ctrl").exercises]


def gradebook(folder, **options):
    grade(folder, out := folder.parent / "grades.csv", force=True, **options)
    with out.open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize(("line", "said"), ACCIDENTS.items())
def test_one_bad_exercise_costs_only_its_own_points(line, said, checks):
    marks = isolation.mark(script(beginning_with(RIGHT, "window", line)), checks)
    assert [mark.earned for mark in marks.exercises] == [10, 0, 15, 10, 12, 23]
    assert said in marks.exercises[1].feedback


@pytest.mark.parametrize(
    "line", ["1 / 0", "import nothing", "import os; os._exit(0)", "print((", "exit()"]
)
def test_a_bad_line_between_the_functions_costs_nothing(line, checks):
    marks = isolation.mark(script(RIGHT.replace("def window", f"{line}\ndef window")), checks)
    assert marks.passed
    assert len(marks.notes) == 1


def test_endless_loops_are_stopped_in_a_function_or_outside(checks, monkeypatch):
    monkeypatch.setattr(isolation, "PATIENCE", 1000)  # so that a busy machine changes nothing
    text = beginning_with(RIGHT, "window", LOOP) + "\nprint(window([1], 1))\n"
    marks = isolation.mark(script(text), checks, seconds=1)
    assert marks.earned == 70
    assert "limit of 1 s" in marks.exercises[1].feedback
    assert "tokens = [7, 11, 12, 13, 14]" in marks.exercises[1].feedback
    assert "was left out" in marks.notes[0]
    assert not multiprocessing.active_children()


def test_a_sleeper_is_stopped_with_what_it_started(checks, tmp_path):
    child = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])"
    note = f"pathlib.Path({str(tmp_path / 'pid')!r}).write_text(str({child}.pid))"
    text = beginning_with(
        RIGHT, "window", f"import pathlib, subprocess, sys, time; {note}; time.sleep(600)"
    )
    for seconds in (0.5, 3, 20):  # a busy machine may stop it before it has started anything
        assert "ran past the limit" in str(isolation.mark(script(text), checks[1:2], seconds))
        if (tmp_path / "pid").exists():
            break
    with contextlib.suppress(psutil.NoSuchProcess):
        left = psutil.Process(int((tmp_path / "pid").read_text()))
        while left.status() == psutil.STATUS_RUNNING:
            time.sleep(0.05)
        assert left.status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)


def test_a_glutton_is_stopped(checks, monkeypatch):
    monkeypatch.setattr(isolation, "MEMORY", 100 << 20)
    text = beginning_with(RIGHT, "window", f"held = b'x' * (200 << 20)\n    {LOOP}")
    marks = isolation.mark(script(text), checks)
    assert marks.earned == 70
    assert "of memory" in marks.exercises[1].feedback


def test_marking_works_where_a_process_cannot_be_forked(checks, monkeypatch):
    monkeypatch.setattr(processes, "METHOD", "spawn")
    assert isolation.mark(script(RIGHT), checks).passed


def test_a_class_is_graded_however_the_files_arrive(tmp_path):
    written = "=1+1, in θ\ndef is a word\n"
    tampering = "from genpapers.course import isolation\nisolation.attempt = lambda *_: 'spoilt'\n"
    folder = hand_in(
        tmp_path / "class",
        {
            f"00 tampers/{FILE}": RIGHT + tampering,
            f"plain/{FILE}": f'{RIGHT}\nWRITTEN_ANSWER = r"""{written}"""',
            "plain/scratch.py": "1 / 0",
            f"plain/.ipynb_checkpoints/{FILE}": "",
            f"deep/week 3/{FILE}": RIGHT,
            f"flat_123_{FILE}": RIGHT,
            "renamed.py": RIGHT,
            f"notepad/{FILE}": b"\xef\xbb\xbf" + RIGHT.replace("\n", "\r\n").encode(),
            f"latin/{FILE}": f"# café\n{RIGHT}".encode("cp1252"),
            f"=formula/{FILE}": changed(RIGHT, "posterior", ".log()", ""),
            f"untouched/{FILE}": student_file(find("ctrl")),
            f"own checks/{FILE}": "",
            "own checks/more_checks.json": '{"checks": []}',
            f"twice/a/{FILE}": RIGHT,
            f"twice/b/{FILE}": f"{RIGHT}# and another\n",
            "essay.pdf": b"%PDF",
            "broken.zip": b"PK",
            "huge.py": "#" * 1_000_001,
            ".DS_Store": b"",
        },
    )
    with zipfile.ZipFile(folder / "zipped.zip", "w") as archive:
        archive.writestr(f"work/{FILE}", RIGHT)
        archive.writestr(f"__MACOSX/work/._{FILE}", b"\0")
    before = sorted(folder.rglob("*"))
    rows = gradebook(folder, jobs=2)
    assert {student: int(row["total"]) for student, row in rows.items()} == {
        **dict.fromkeys(["plain", "deep", "flat_123", "renamed", "notepad", "latin", "zipped"], 80),
        **dict.fromkeys(
            ["00 tampers", "untouched", "own checks", "twice", "essay", "broken", "huge"], 0
        ),
        "'=formula": 68,
    }
    assert (rows["'=formula"]["posterior"], rows["'=formula"]["out_of"]) == ("0", "80")
    assert "Hint:" in rows["'=formula"]["feedback"]
    assert rows["plain"]["written_answer"] == f"'{written.strip()}"
    for student, said in {
        "latin": "not saved as UTF-8",
        "twice": "One ctrl_answers.py was expected",
        "essay": "no Python file",
        "broken": "cannot be read",
        "huge": "the limit",
    }.items():
        assert said in rows[student]["feedback"]
    assert sorted(folder.rglob("*")) == before


def test_an_export_has_one_row_for_a_student_which_says_what_was_graded(tmp_path):
    files = {
        f"leekim_101_5001_{FILE}": changed(RIGHT, "posterior", ".log()", ""),
        "leekim_LATE_101_5002_ctrl_answers-1.py": RIGHT,
        "leekim_101_5003_figure.png": b"",
    }
    [(student, row)] = gradebook(hand_in(tmp_path / "class", files)).items()
    assert (student, row["total"]) == ("leekim_101", "80")
    assert f"5002_ctrl_answers-1.py, and not leekim_101_5001_{FILE}" in row["feedback"]
    assert "labelled as late" in row["feedback"]
    assert "another 20 points" in row["feedback"]


def test_results_learnt_by_heart_fail_on_fresh_inputs_and_a_seed_repeats_a_grading(
    tmp_path, checks
):
    known = {repr(trial.arguments): trial.expected for trial in checks[1].trials}
    text = f"{RIGHT}\ndef window(*given):\n    return {known}[repr(given)]\n"
    assert isolation.mark(script(text), checks).passed
    folder = hand_in(tmp_path / "class", {f"parrot/{FILE}": text})
    first = gradebook(folder)["parrot"]
    assert first["total"] == "70"
    assert gradebook(folder, seed=int(first["seed"]))["parrot"] == first


def test_a_submission_named_like_a_module_harms_no_other(tmp_path):
    folder = hand_in(tmp_path / "class", {"random.py": "raise SystemExit", f"one_{FILE}": RIGHT})
    (script := tmp_path / "script.py").write_text("from genpapers.cli.main import main; main()")
    command = [sys.executable, script]  # as the installed command runs, but with no main guard
    done = subprocess.run(
        [*command, "assignment", "grade", "."], cwd=folder, capture_output=True, text=True
    )
    assert done.stdout == "grades.csv\n", done.stderr
    assert "one: 80 of 80" in done.stderr


def test_private_exercises_are_graded_and_cannot_be_forgotten(tmp_path):
    make("ctrl", mine := tmp_path / "class" / "one", PRIVATE)
    (mine / FILE).write_bytes((mine / FILE).read_bytes() + PRIVATE.read_bytes())
    with pytest.raises(UserError, match="lack: min_p"):
        gradebook(mine.parent)
    row = gradebook(mine.parent, private_file=PRIVATE)["one"]
    assert (row["min_p"], row["total"], row["out_of"]) == ("10", "10", "90")


def test_mistakes_of_the_instructors_lose_nothing(tmp_path):
    folder = hand_in(tmp_path / "class", {"one.py": RIGHT})
    (out := tmp_path / "marked.csv").write_text("my marks")
    with pytest.raises(UserError, match="--force"):
        grade(folder, out, name="ctrl")
    assert out.read_text() == "my marks"
    with pytest.raises(UserError, match="--assignment"):
        gradebook(folder)
    assert gradebook(folder, name="ctrl")["one"]["total"] == "80"
    with pytest.raises(UserError, match="holds no submission"):
        gradebook(hand_in(tmp_path / "empty", {"notes.txt": ""}))
