"""Making the folder that a student gets."""

from dataclasses import replace
from pathlib import Path

from genpapers.course import answers, handout, private
from genpapers.course.checks import PRACTICE_SEED, prepare
from genpapers.course.exercise import answers_file, find
from genpapers.errors import UserError
from genpapers.files import write_atomically


def make(name: str, folder: Path, private_file: Path | None = None) -> list[Path]:
    """Write an assignment's files into a folder, and return them. Nothing is overwritten."""
    assignment = find(name)
    extra = private.load(private_file, assignment)
    assignment = replace(assignment, exercises=assignment.exercises + extra)
    texts = {
        "handout.md": handout.markdown(assignment),
        answers_file(name): handout.student_file(assignment),
        handout.NOTEBOOK: handout.notebook(assignment),
    }
    if extra:
        texts[private.CHECKS_FILE] = private.freeze([prepare(e, PRACTICE_SEED) for e in extra])
        loaded = answers.load(answers.Source(answers_file(name), texts[answers_file(name)]))
        for function, problem in loaded.problems.items():
            raise UserError(
                f"The signature of {function} needs something that stays in {private_file}. "
                f"Write its defaults out. {problem}"
            )
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder to write the assignment into.")
    for file in [*texts, private.CHECKS_FILE]:
        if (folder / file).exists():
            raise UserError(f"{folder / file} exists, and may hold work. Choose another folder.")
    for file, text in texts.items():
        write_atomically(folder / file, text.encode())
    return [folder / file for file in texts]
