"""The student's copy: what it holds, what it does not, and how it is checked."""

import ast
import doctest
import inspect
import re
import shutil
from pathlib import Path

import nbformat
import pytest
from typer.testing import CliRunner

from course.helpers import beginning_with, changed, solved
from genpapers.cli.main import app
from genpapers.course.exercise import NAMES, find
from genpapers.course.handout import make
from genpapers.course.workbook import Workbook
from genpapers.errors import UserError
from genpapers.files import ROOT

PRIVATE = Path(__file__).with_name("private_exercises.py")


def command(*words):
    return CliRunner().invoke(app, ["assignment", *map(str, words)])


@pytest.mark.parametrize("name", NAMES)
def test_a_copy_has_each_signature_and_docstring_and_no_solution(name, tmp_path):
    assert command("make", name, "--out", tmp_path).exit_code == 0
    files = {path.name: path.read_text("utf-8") for path in tmp_path.iterdir()}
    assert files.keys() == {"handout.md", f"{name}_answers.py", "assignment.ipynb"}
    text, names = files[f"{name}_answers.py"], {}
    exec(text, names)
    functions = {n.name: n for n in ast.parse(text).body if isinstance(n, ast.FunctionDef)}
    exercises = find(name).exercises
    assert list(functions) == [exercise.name for exercise in exercises]
    assert 5 <= len(exercises) <= 8
    for exercise in exercises:
        assert inspect.signature(names[exercise.name]) == inspect.signature(exercise.answer)
        assert names[exercise.name].__doc__ == exercise.answer.__doc__
        assert list(map(ast.unparse, functions[exercise.name].body[1:])) == [
            "raise NotImplementedError"
        ]
        last_line = inspect.getsource(exercise.answer).splitlines()[-1].strip()
        assert not any(last_line in content for content in files.values())
    assert "genpapers" not in text
    assert files["handout.md"].count("**A worked case.**") == len(exercises)
    assert not re.search(r"\w\n *1\. ", files["handout.md"])  # a sentence that turns into a list
    notebook = nbformat.reads(files["assignment.ipynb"], 4)
    nbformat.validate(notebook)
    assert [c.source for c in notebook.cells if c.cell_type == "code"][2:] == [
        *(f'work.check("{exercise.name}")' for exercise in exercises),
        "work.experiment()",
        "work.check()",
    ]


@pytest.mark.parametrize("name", NAMES)
def test_an_untouched_copy_gets_no_marks_and_a_solved_one_gets_all(name, tmp_path):
    make(name, tmp_path)
    untouched = command("check", tmp_path)
    assert untouched.exit_code == 1
    assert untouched.stdout.count("to do") == len(find(name).exercises)
    assert untouched.stdout.endswith("\n0 of 80 points\n")
    (tmp_path / f"{name}_answers.py").write_text(solved(name))
    done = command("check", tmp_path)
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "80 of 80 points")


def test_an_empty_written_answer_brings_a_reminder_of_its_points(tmp_path):
    (tmp_path / "ctrl_answers.py").write_text(f'{solved("ctrl")}\nWRITTEN_ANSWER = """\n"""')
    work = Workbook(tmp_path)
    marks = work.check()
    assert marks.passed
    assert "another 20 points" in str(marks)
    assert "another 20 points" in marks._repr_html_()
    assert work.check("window").notes == []
    work.file.write_text(f'{solved("ctrl")}\nWRITTEN_ANSWER = "It drifts."')
    assert work.check().notes == []


def test_work_beside_the_stubs_raise_is_not_taken_for_no_work(tmp_path):
    make("ctrl", tmp_path)
    work, stub = Workbook(tmp_path), "raise NotImplementedError"
    text = changed(work.file.read_text("utf-8"), "window", stub, f"print('here')\n    {stub}")
    text = changed(text, "paper", stub, f"{stub}\n    return logits")
    text = changed(text, "sign_aware", stub, "return coded_chunks([], [], 1)")
    work.file.write_text(f"def posterior(*given): return 1\n{text}", "utf-8")
    lines = [at for at, line in enumerate(text.splitlines(), 2) if line.strip() == stub]
    marks = work.check()
    _, window, paper, sign_aware, *_ = marks.exercises
    assert [mark.status for mark in marks.exercises] == ["to do", *["FAILED"] * 3, *["to do"] * 2]
    for mark, line in zip((sign_aware, window, paper), lines[:3], strict=True):
        assert mark.feedback.startswith(f"Line {line} raised NotImplementedError")
        assert "delete this line" in mark.feedback
    assert window.feedback.endswith("Printed:  here")
    assert "defines posterior again, replacing that of line 1" in marks.notes[0]


@pytest.mark.parametrize("name", NAMES)
def test_a_docstrings_example_runs_in_the_students_file(name, tmp_path):
    make(name, tmp_path)
    names = {}
    exec((tmp_path / f"{name}_answers.py").read_text("utf-8"), names)
    names |= {exercise.name: exercise.answer for exercise in find(name).exercises}
    for exercise in find(name).exercises:
        test = doctest.DocTestParser().get_doctest(exercise.answer.__doc__, names, "", None, 0)
        assert doctest.DocTestRunner(verbose=False).run(test).failed == 0


def test_a_notebook_sees_each_save_and_shows_a_students_text_as_text(tmp_path):
    make("ctrl", tmp_path)
    work = Workbook(tmp_path)
    assert "Still to write: coded_chunks, window" in repr(work.experiment())
    work.file.write_text(beginning_with(solved("ctrl"), "window", "print('<b>'); 1 / 0"))
    marks = work.check("window", "paper")
    assert [mark.earned for mark in marks.exercises] == [0, 15]
    assert re.search(
        r"Line \d+ raised ZeroDivisionError.*Printed:  &lt;b&gt;", marks._repr_html_(), re.S
    )
    assert repr(work.experiment()).endswith("Still to mend: window.")
    assert work.functions()["coded_chunks"]([5], [7], 1) == [[7, 5]]


def test_making_overwrites_nothing(tmp_path):
    (tmp_path / "glat_answers.py").write_text("my work")
    with pytest.raises(UserError, match="may hold work"):
        make("glat", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my work"]


def test_mistakes_name_the_way_out(tmp_path):
    with pytest.raises(UserError, match="decoding, glat, ctrl, blm"):
        make("bert", tmp_path)
    with pytest.raises(UserError, match="holds 0"):
        Workbook(tmp_path)
    make("blm", tmp_path)
    with pytest.raises(UserError, match="They are: template, "):
        Workbook(tmp_path).check("tempalte")
    (tmp_path / "more_checks.json").write_text("{")
    with pytest.raises(UserError, match="damaged"):
        Workbook(tmp_path).check()


def test_a_private_exercise_is_checked_without_its_code(tmp_path):
    private, folder = shutil.copy(PRIVATE, tmp_path / "mine.py"), tmp_path / "out"
    make("ctrl", folder, private)
    private.unlink()
    assert not any("masked_fill" in path.read_text("utf-8") for path in folder.iterdir())
    assert "## 7. Min-p" in (folder / "handout.md").read_text("utf-8")
    work = Workbook(folder)
    assert (work.check().earned, work.check().possible) == (0, 90)
    right = PRIVATE.read_text("utf-8")
    work.file.write_text(right)
    assert work.check("min_p").passed
    work.file.write_text(changed(right, "min_p", "amax(-1, keepdim=True)", "max()"))
    assert "Each row has its own bar." in str(work.check("min_p"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("EXERCISES", "exercises", "must set EXERCISES"),
        ("import torch\n", "import tourch\n", "Line 3 raised ModuleNotFoundError"),
        ("min_p", "window", "already an exercise"),
        ("cases=cases", "cases=list", "no cases"),
        ("cases=cases", "cases=cases, judge=print", "cannot have a judge"),
        ("p < share", "torch.rand(p.shape) < share", "must be pure"),
        ("0.25, hint", "0.25, 7, hint", "fails on its cases"),
        ("def min_p(logits: Tensor, share: float", "B = 1\ndef min_p(logits, share=B", "defaults"),
    ],
)  # fmt: skip
def test_a_faulty_private_file_is_refused_before_anything_is_written(old, new, message, tmp_path):
    (private := tmp_path / "mine.py").write_text(PRIVATE.read_text("utf-8").replace(old, new))
    with pytest.raises(UserError, match=message):
        make("ctrl", tmp_path / "out", private)
    assert not (tmp_path / "out").exists()


def test_the_instructors_page_shows_that_file_and_lists_every_exercise():
    page = (ROOT / "docs" / "teaching.md").read_text("utf-8")
    assert PRIVATE.read_text("utf-8").split("\n", 2)[2] in page
    for name in NAMES:
        assert ", ".join(f"`{exercise.name}`" for exercise in find(name).exercises) in page
