"""The commands for a course."""

import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Make, check and grade assignments.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The student's folder.")]
Private = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A Python file with exercises of your own.")
]
Seconds = Annotated[float, typer.Option(min=0.1, help="The time limit of each exercise.")]


@app.command()
def make(
    name: Annotated[str, typer.Argument(help="decoding, glat, ctrl or blm.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    private: Private = None,
) -> None:
    """Write a student's copy: the handout, the file to fill in, and a notebook.

    The library that students install holds the solutions. For exercises that it does not, give
    --private.
    """
    from genpapers.course import handout

    for path in handout.make(name, out, private):
        print(path)


@app.command()
def check(
    folder: Folder = Path(),
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this exercise. May be repeated.")
    ] = None,
    seconds: Seconds = 10,
) -> None:
    """Score each exercise, and explain each failure. Exits with 1 unless all pass."""
    _warm_up()
    from genpapers.course.workbook import Workbook

    marks = Workbook(folder).check(*only or [], seconds=seconds)
    _print(marks)
    raise typer.Exit(0 if marks.passed else 1)


@app.command()
def run(
    folder: Folder = Path(),
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Of training and sampling.")] = 1,
) -> None:
    """Run the experiment on the student's code; print its tables, and save its figure in DIR."""
    from genpapers.course.workbook import Workbook
    from genpapers.errors import UserError
    from genpapers.files import write_atomically

    findings = Workbook(folder).experiment(seed)
    if findings.picture is None:
        raise UserError(findings.note)
    write_atomically(figure := folder / f"experiment-seed{seed}.png", findings.picture)
    _print(f"{findings}\n{figure}")


@app.command()
def grade(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder, .zip or .py file for each student.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The gradebook.")] = Path("grades.csv"),
    assignment: Annotated[
        str | None, typer.Option(metavar="NAME", help="[default: as the files are named]")
    ] = None,
    private: Private = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**32, help="Of the inputs. [default: a new one]")
    ] = None,
    seconds: Seconds = 10,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Submissions at a time. [default: the cores, up to 4]")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the gradebook.")] = False,
) -> None:
    """Check a class's submissions on fresh inputs, and write a CSV gradebook with feedback.

    Each runs in a process of its own. That is isolation against accidents, not a security
    sandbox: a submission can do whatever you can.
    """
    _warm_up()
    from genpapers.course import gradebook

    gradebook.grade(
        folder,
        out,
        name=assignment,
        private_file=private,
        seed=seed,
        seconds=seconds,
        jobs=jobs,
        force=force,
    )
    print(out)


def _warm_up() -> None:
    from genpapers.course import processes

    processes.warm_up()


def _print(report: object) -> None:
    """Print even where the console's encoding lacks a letter that a student wrote."""
    encoding = sys.stdout.encoding
    print(str(report).encode(encoding, "backslashreplace").decode(encoding))
