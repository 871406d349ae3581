"""The commands. Each imports what it needs when it is called, so that `--help` is quick."""

import logging
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from genpapers.cli import assignment, own
from genpapers.errors import UserError
from genpapers.messages import show_messages

app = typer.Typer(
    help="Replications of papers on text generation.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(own.app)
app.add_typer(assignment.app, name="assignment")

Profile = Annotated[str, typer.Option(help="demo, reference, quick, full or paper.")]
Everything = Annotated[bool, typer.Option("--all", help="Every experiment, not only headlines.")]
Out = Annotated[Path | None, typer.Option(help="The results folder. [default: results/PROFILE]")]
# Typer has no repeatable option of two values, so `-p NAME VALUE` arrives among the arguments.
WITH_PARAMETERS: dict[str, Any] = {
    "context_settings": {"ignore_unknown_options": True},
    "epilog": "Set a parameter, such as epochs, seeds, device or force, with -p NAME VALUE.",
}

log = logging.getLogger(__name__)


@app.command(**WITH_PARAMETERS)
def run(
    notebooks: Annotated[list[str] | None, typer.Argument(help="For example, glat.")] = None,
    profile: Profile = "demo",
    everything: Everything = False,
    out: Out = None,
) -> None:
    """Run notebooks through papermill, and print where their results are."""
    from genpapers.cli import papers
    from genpapers.cli.notebooks import execute_all

    names, given = _parameters(notebooks, profile, everything, out)
    shares = papers.share_out(papers.by_notebook(names), given)
    for folder in execute_all(shares):
        print(folder / "index.html")


@app.command(**WITH_PARAMETERS)
def experiment(
    names: Annotated[list[str] | None, typer.Argument(help="For example, glat_main.")] = None,
    profile: Profile = "demo",
    everything: Everything = False,
    out: Out = None,
    jobs: Annotated[int, typer.Option(min=1, help="Processes that share the device.")] = 1,
) -> None:
    """Compute records without Jupyter, and print their paths. Runs under torchrun too."""
    from genpapers.cli.papers import compute

    for path in compute(*_parameters(names, profile, everything, out), jobs):
        print(path, flush=True)


@app.command()
def fetch(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    corpus: Annotated[
        list[str] | None, typer.Option(help="Only this corpus. May be repeated.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="Only this model. May be repeated.")
    ] = None,
) -> None:
    """Download the corpora and GPT-2 into DIR, for a machine that is offline."""
    if corpus or not model:
        fetch_corpora(folder, corpus or [])
    if model or not corpus:
        fetch_models(folder, model or [])
    print(folder.resolve())


@app.command()
def publish(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]")] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="As the reference for quick runs.")
    ] = False,
) -> None:
    """Make the records in DIR the reference; redraw it, and the committed notebooks."""
    from genpapers.cli.publish import adopt, redraw

    if folder is not None:
        adopt(folder, "quick" if quick else "main")
    print(redraw() / "index.html")


def fetch_corpora(folder: Path, names: list[str]) -> None:
    """Put these corpora, or all, into `folder`. Files that are already right are kept."""
    from genpapers.backend import corpora

    files = {corpus: corpora.checksums(corpus) for corpus in names or corpora.manifest()}
    for corpus, checksums in files.items():
        for name in checksums:
            corpora.download(folder, corpus, name)
        log.info("%s is complete. Licence: %s", corpus, corpora.manifest()[corpus]["licence"])


def fetch_models(folder: Path, names: list[str]) -> None:
    """Put these models, or those that `quick` and `full` use, into `folder/models`."""
    from genpapers.backend import hub
    from genpapers.text import pretrained

    if unknown := [name for name in names if name not in pretrained.MODELS]:
        raise UserError(
            f"Unknown model {unknown[0]!r}. Choose from: {', '.join(pretrained.MODELS)}."
        )
    for name in names or [name for name in pretrained.MODELS if name != pretrained.GPT2_LARGE]:
        hub.download(name, folder / "models" / name)
        log.info("%s is complete", name)


def _parameters(
    arguments: list[str] | None, profile: str, everything: bool, out: Path | None
) -> tuple[list[str], dict[str, Any]]:
    """Split arguments into names and `-p NAME VALUE` parameters, and add the options to those."""
    given: dict[str, Any] = {"profile": profile, "out": out}
    if everything:
        given["experiments"] = "all"
    names, words = [], iter(arguments or [])
    for word in words:
        if word == "-p":
            name, value = next(words, None), next(words, None)
            if name is None or value is None:
                raise UserError("-p takes a name and a value, as in: -p epochs 2")
            given[name] = value
        elif word.startswith("-"):
            raise UserError(f"Unknown option {word}. See --help.")
        else:
            names.append(word)
    return names, given


def main() -> None:
    """Run a command. A mistake of the user's is one line on stderr, and exit status 1."""
    show_messages()
    if not sys.stderr.isatty():
        os.environ.setdefault("TQDM_DISABLE", "1")  # a log file wants lines, not bars
    try:
        app()
    except (UserError, OSError) as error:
        sys.exit(f"genpapers: {error}")
