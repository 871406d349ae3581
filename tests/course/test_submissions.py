"""Which entries are one student's, which file is graded, and how it is read."""

import io
import runpy
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from course.helpers import hand_in, script, solved
from genpapers.course import answers, submissions
from genpapers.course.exercise import WRITTEN, find
from genpapers.course.handout import student_file
from genpapers.errors import UserError

GLAT, FILE = find("glat"), "glat_answers.py"
RIGHT, OLD = solved("glat"), "def hamming(a, b):\n    return 0\n"


def chosen(folder, files):
    """Return the text that would be graded for each student, or None."""
    return {
        submission.student: submission.choose(GLAT)[0].text if submission.files else None
        for submission in submissions.collect(hand_in(folder, files))
    }


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize(
    "stray",
    [
        "glat_answers_old.py", "glat_answers (1).py", "glat_answers - Kopie.py", "glat_answers2.py",
        "test_glat_answers.py", "pyvenv.cfg", "ctrl_answers.py", f"old/{FILE}", f"week 2/{FILE}",
        f"._{FILE}", f".ipynb_checkpoints/{FILE}", "broken.zip", "glat_answers.py.bak",
    ],
)  # fmt: skip
def test_a_stray_file_does_not_displace_the_answers(stray, tmp_path):
    files = {FILE: RIGHT, stray: OLD}
    entries = {f"kim/{name}": text for name, text in files.items()} | {"lee.zip": zipped(files)}
    assert chosen(tmp_path, entries) == {"kim": RIGHT, "lee": RIGHT}


@pytest.mark.parametrize(
    "files",
    [
        {f"final/{FILE}": RIGHT, f"backup/{FILE}": OLD},
        {f"a/{FILE}": RIGHT, f"b/{FILE}": RIGHT},
        {"glat_answers (1).py": RIGHT, FILE: student_file(GLAT).replace("\n", "\r\n")},
        {FILE: RIGHT, "handout.zip": zipped({FILE: OLD})},
        {"kim_glat_answers.py": RIGHT, "kim_glat_answers_old.py": OLD},
        {"mine.py": RIGHT, "plot.py": "", "test_glat_answers.py": "def test_hamming(): pass"},
        {"mine.py": RIGHT, "pyvenv.cfg": "", "Lib/distance.py": OLD, f"bin/{FILE}": OLD},
        {f"__work/{FILE}": RIGHT},
    ],
)
def test_the_work_is_found_among_other_files(files, tmp_path):
    assert chosen(tmp_path, {f"kim/{name}": text for name, text in files.items()}) == {"kim": RIGHT}


def test_different_files_with_equal_claims_are_named_and_not_guessed_at(tmp_path):
    with pytest.raises(UserError, match=f"holds kim.zip/a/{FILE}, kim.zip/b/{FILE}"):
        chosen(tmp_path, {"kim.zip": zipped({f"a/{FILE}": RIGHT, f"b/{FILE}": OLD})})


def test_every_student_has_a_row_and_no_tool_has(tmp_path):
    students = ["__kim", "j.db", "a.csv", "m.ini", ".lee", "~$am", "x.zip", "y.py", "Old", "李"]
    files = {f"{student}/{FILE}": RIGHT for student in students} | {"__flat.py": RIGHT}
    litter = ["__MACOSX/._y.py", ".git/x.py", ".DS_Store", "Thumbs.db", "~$grades.csv", "marks.csv"]
    rows = chosen(tmp_path, files | dict.fromkeys(litter, ""))
    assert rows == dict.fromkeys([*students, "__flat"], RIGHT)


@pytest.mark.parametrize(
    ("files", "rows"),
    [
        (
            {
                f"leekim_101_999_{FILE}": OLD,
                "leekim_LATE_101_1000_glat_answers-1.py": RIGHT,
                "leekim_101_1001_glat_answers_first.py": OLD,
                "leekim_101_1002_essay.pdf": "",
                "leekim_102_1003_work.zip": zipped({FILE: OLD}),
                "wuann_103_1004_results.csv": "",
            },
            {"leekim_101": RIGHT, "leekim_102": OLD, "wuann_103": None},
        ),
        (
            {
                f"Kim Lee_101_assignsubmission_file_/{FILE}": RIGHT,
                "Kim Lee_101_assignsubmission_onlinetext_/onlinetext.html": "",
                f"Kim Lee_102_assignsubmission_file/{FILE}": OLD,
                f"Ann Wu_103_assignsubmission_file_{FILE}": RIGHT,
                "Ann Wu_103_assignsubmission_file_helper.py": OLD,
            },
            {"Kim Lee_101": RIGHT, "Kim Lee_102": OLD, "Ann Wu_103": RIGHT},
        ),
        (
            {
                f"Week 3_klee_attempt_2026-01-30-20-30-10_{FILE}": OLD,
                f"Week 3_klee_attempt_2026-02-01-08-00-00_{FILE}": RIGHT,
                "Week 3_klee_attempt_2026-02-01-08-00-00.txt": "",
            },
            {"Week 3_klee": RIGHT},
        ),
        ({f"kim_{FILE}": RIGHT, "kim_glat_answers_old.py": OLD, "kim.pdf": ""}, {"kim": RIGHT}),
        ({"kim.zip": zipped({FILE: RIGHT}), "kim.pdf": ""}, {"kim": RIGHT}),
        ({"kim.py": RIGHT, "kim.zip": zipped({FILE: OLD})}, {"kim.py": RIGHT, "kim.zip": OLD}),
        (
            {f"hw_1_{number}_work/{FILE}": RIGHT for number in range(5)},
            {f"hw_1_{number}_work": RIGHT for number in range(5)},
        ),
    ],
    ids=["Canvas", "Moodle", "Blackboard", "loose files", "an essay", "namesakes", "no platform"],
)
def test_uploads_are_joined_if_they_are_one_students(files, rows, tmp_path):
    assert chosen(tmp_path, files) == rows


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("head", "encoding", "text"),
    [
        ("# coding: cp932", "cp932", "表示の能力"),  # two of its bytes are backslashes
        ("#!/usr/bin/python\n# -*- coding: latin-1 -*-", "latin-1", "café"),
        ("# vim: fileencoding=gbk", "gbk", "答案"),
        ("", "utf-8-sig", "θ is \N{REPLACEMENT CHARACTER}"),
    ],
)
def test_a_file_is_read_as_python_reads_it(head, encoding, text, newline, tmp_path):
    (path := tmp_path / FILE).write_text(f'{head}\n{WRITTEN} = "{text}"', encoding, newline=newline)
    loaded = answers.load(answers.read(path))
    assert loaded.names[WRITTEN] == runpy.run_path(str(path))[WRITTEN] == text
    assert not loaded.problems


@pytest.mark.parametrize(
    ("head", "encoding", "text"),
    [("", "cp1252", "caf\ufffd"), ("", "utf-16", "café"), ("# coding: uft-8", "utf-8", "café")],
)
def test_a_file_that_python_cannot_decode_is_read_with_a_note(head, encoding, text, tmp_path):
    (path := tmp_path / FILE).write_text(f'{head}\n{WRITTEN} = "café"', encoding, newline="\r\n")
    loaded = answers.load(answers.read(path))
    assert loaded.names[WRITTEN] == text
    assert ("were lost" in loaded.problems["encoding"]) == (text != "café")


@given(st.lists(st.sampled_from(["It", " ", '"no"', "\n", "θ", "\\", "'", "C:\\x"])).map("".join))
def test_a_written_answer_that_ends_in_a_quotation_mark_is_kept(text):
    text = f'So {text} "yes"'
    code = f'before = 1\n{WRITTEN} = r"""{text}"""\nafter = 2\ndef last():\n    """Doc."""\n'
    loaded = answers.load(script(code))
    assert loaded.names[WRITTEN] == text
    assert {"before", "after", "last"} <= loaded.names.keys()
    assert list(loaded.problems) == [WRITTEN]


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ('r"""\nNever closed.\nAt all', "\nNever closed.\nAt all"),
        ('r"""A """ b """ c"""', 'A """ b """ c'),
        ('"""\\upsilon"""', "\\upsilon"),
        ('r"""It ends in \\"""', "It ends in \\"),
        ("'It's\nlong'", "It's\nlong"),
    ],
)
def test_other_written_answers_that_do_not_parse_are_kept_as_typed(typed, text):
    assert answers.load(script(f"{WRITTEN} = {typed}")).names[WRITTEN] == text
