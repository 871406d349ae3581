"""The commands for your own text: train, translate, fill and generate."""

import dataclasses
import inspect
import io
import json
import os
import stat
import sys
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer
from typer import Argument, Option

from genpapers.errors import UserError

app = typer.Typer()
train = typer.Typer(help="Train a model on your own text.", no_args_is_help=True)
app.add_typer(train, name="train")

Out = Annotated[str, Option(metavar="MODEL", help="The folder for the model.")]
Seed = Annotated[int, Option(help="For all that is random.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Encoding = Annotated[str, Option(help="Of files without a byte-order mark.")]
Valid = Annotated[str | None, Option(metavar="F", help="Validate on this. [default: a split]")]
Columns = Annotated[
    tuple[str, str], Option(metavar="NAME NAME", help="Of a table; or their numbers.")
]
Paragraphs = Annotated[
    bool, Option("--paragraphs", help="A text ends at a blank line, not at every line's end.")
]
Model = Annotated[str, Argument(metavar="MODEL", help="A folder that `train` made.")]
Input = Annotated[str, Argument(metavar="[F]", help="[default: stdin]", show_default=False)]


def _shared_options(
    epochs: Annotated[int | None, Option(help="[default: as many as take a few minutes]")] = None,
    size: Annotated[
        str, Option(help="tiny for a trial, small for a laptop, large for a GPU.")
    ] = "small",
    rate: Annotated[float | None, Option(help="The peak learning rate.")] = None,
    batch_tokens: Annotated[
        int | None, Option(help="Tokens in a batch, over all processes.")
    ] = None,
    vocabulary: Annotated[
        int | None, Option(help="The most subwords, words or characters.")
    ] = None,
    accumulate: Annotated[int, Option(help="Compute each batch in so many parts.")] = 1,
    seed: Seed = 1,
    device: Device = "auto",
    precision: Annotated[str, Option(help="auto, float32 or bfloat16.")] = "auto",
    encoding: Encoding = "utf-8",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a finished model.")] = False,
) -> None:
    """Declare the options that every training takes. They are the fields of `own.Options`."""


def _training_command(command: Any) -> Any:
    """Add a command to `train`. Typer reads its signature, with `**shared` spelt out."""
    *particular, _ = inspect.signature(command).parameters.values()
    shared = inspect.signature(_shared_options).parameters.values()
    command.__signature__ = inspect.Signature([*particular, *shared])
    return train.command()(command)


@_training_command
def translator(
    out: Out,
    table: Annotated[str | None, Argument(metavar="[TABLE]", help="Instead of two files.")] = None,
    source: Annotated[str | None, Option(metavar="F", help="One sentence a line.")] = None,
    target: Annotated[str | None, Option(metavar="F", help="Their translations.")] = None,
    method: Annotated[str, Option(help="at, nat, glat, mask-predict, ctc or glat-ctc.")] = "at",
    columns: Columns = ("source", "target"),
    valid: Annotated[str | None, Option(metavar="TABLE", help="Validate on this.")] = None,
    valid_source: Annotated[str | None, Option(metavar="F", help="Or on two files.")] = None,
    valid_target: Annotated[str | None, Option(metavar="F")] = None,
    **shared: Any,
) -> None:
    """Train a translator on two aligned files, or on one table."""
    files = _pairs(table, source, target, "Give --source F and --target F, or else one table.")
    if valid or valid_source or valid_target:
        rule = "Give --valid-source F and --valid-target F, or else --valid TABLE."
        valid = _pairs(valid, valid_source, valid_target, rule)
    from genpapers.own import train_translator

    _train(train_translator, files, out, shared, method=method, valid=valid, columns=columns)


@_training_command
def infiller(
    file: Annotated[str, Argument(metavar="F", help="One text a line.")],
    out: Out,
    characters: Annotated[bool, Option("--characters", help="Write letters, not words.")] = False,
    columns: Annotated[str | None, Option(metavar="NAME", help="Of the texts, in a table.")] = None,
    paragraphs: Paragraphs = False,
    valid: Valid = None,
    **shared: Any,
) -> None:
    """Train a Blank Language Model, which fills blanks."""
    from genpapers.own import train_infiller

    reading = {"columns": columns, "paragraphs": paragraphs}
    _train(train_infiller, file, out, shared, characters=characters, valid=valid, **reading)


@_training_command
def ctrl(
    texts: Annotated[str, Argument(metavar="F", help="A table, or a folder of a folder a code.")],
    out: Out,
    start: Annotated[
        str | None, Option("--from", help="Tune distilgpt2, gpt2 or a folder with a GPT-2.")
    ] = None,
    columns: Columns = ("code", "text"),
    code: Annotated[str | None, Option(help="F is plain text, all under this code.")] = None,
    paragraphs: Paragraphs = False,
    valid: Valid = None,
    **shared: Any,
) -> None:
    """Train a language model that writes under a control code."""
    from genpapers.own import train_ctrl

    reading = {"columns": columns, "paragraphs": paragraphs, "code": code}
    _train(train_ctrl, texts, out, shared, start=start, valid=valid, **reading)


@app.command()
def translate(
    model: Model,
    file: Input = "-",
    beam: Annotated[int | None, Option(help="AT's width; 1 is greedy. [default: 5]")] = None,
    passes: Annotated[int | None, Option(help="[default: 4 for Mask-Predict, else 1]")] = None,
    candidates: Annotated[int, Option(help="How many lengths a one-pass model tries.")] = 1,
    device: Device = "auto",
    encoding: Encoding = "utf-8",
) -> None:
    """Translate each line."""
    from genpapers.own import Translator, read_lines

    stream = Translator(model, device).stream
    _print(stream(read_lines(file, encoding), beam, passes, candidates, **_source(file)))


@app.command()
def fill(
    model: Model,
    file: Input = "-",
    n_best: Annotated[int, Option(help="The best few, split by tabs.")] = 1,
    samples: Annotated[int, Option(help="So many random fillings instead.")] = 0,
    beam: Annotated[int | None, Option(help="1 is greedy. [default: 5]")] = None,
    as_json: Annotated[bool, Option("--json", help="A list of texts and scores a line.")] = False,
    seed: Seed = 1,
    device: Device = "auto",
    encoding: Encoding = "utf-8",
) -> None:
    """Fill each line's blanks: ___ is of any length, and ??? has a token for each mark."""
    from genpapers.own import Infiller, read_lines

    stream = Infiller(model, device).stream
    lines = stream(read_lines(file, encoding), n_best, samples, seed, beam, **_source(file))
    if as_json:
        _print(json.dumps([each._asdict() for each in line], ensure_ascii=False) for line in lines)
    elif max(n_best, samples) > 1:  # a tab within a filling would start a new column
        _print("\t".join(each.text.replace("\t", " ") for each in line) for line in lines)
    else:
        _print(filling.text for (filling,) in lines)


@app.command()
def generate(
    context: typer.Context,
    model: Model,
    code: Annotated[str | None, Option(help="[default: each code in turn]")] = None,
    prompt: Annotated[str, Option(help="How the text begins.")] = "",
    tokens: Annotated[int, Option(help="The most to write.")] = 64,
    keep_going: Annotated[bool, Option("--keep-going", help="Past a text's end.")] = False,
    samples: Annotated[int, Option(help="How many texts.")] = 1,
    beam: Annotated[int, Option(help="Beam search of this width.")] = 1,
    alpha: Annotated[float, Option(help="The beam's length normalisation.")] = 1.0,
    narrowing: Annotated[bool, Option("--narrowing", help="Refill no finished place.")] = False,
    mbr: Annotated[int, Option(help="Keep the most central of so many samples.")] = 1,
    draft: Annotated[str | None, Option(metavar="MODEL", help="Sample speculatively.")] = None,
    temperature: Annotated[float | None, Option(help="1 is pure sampling.")] = None,
    top_k: Annotated[int | None, Option(help="Sample from the k likeliest.")] = None,
    nucleus: Annotated[float | None, Option("--nucleus", "--top-p", help="Of this mass.")] = None,
    min_p: Annotated[float | None, Option(help="From p >= this × max p.")] = None,
    typical: Annotated[float | None, Option(help="From the typical set of this mass.")] = None,
    epsilon: Annotated[float | None, Option(help="From p >= this.")] = None,
    eta: Annotated[float | None, Option(help="The same, with a bar that entropy lowers.")] = None,
    block: Annotated[int | None, Option(help="Repeat no n-gram of this length.")] = None,
    ban: Annotated[list[str] | None, Option(help="A word to avoid. May be repeated.")] = None,
    penalty: Annotated[
        str, Option(help="On repeats: by_length, paper, sign_aware or log_softmax.")
    ] = "by_length",
    theta: Annotated[float, Option(help="The penalty's strength; 1 is none.")] = 1.2,
    seed: Seed = 1,
    device: Device = "auto",
) -> None:
    """Write under a code: greedily, unless a beam or a sampling rule is given."""
    from genpapers.ctrl.penalty import RULES, Penalty
    from genpapers.own import Writer
    from genpapers.runs.parameters import choice
    from genpapers.search.strategy import Strategy

    rule = RULES[choice("--penalty", penalty, list(RULES))]
    fields = {field.name for field in dataclasses.fields(Strategy)}  # each is named as its option
    strategy = Strategy(**{name: context.params[name] for name in fields & context.params.keys()})
    how = (prompt, tokens, strategy, Penalty(rule, theta), samples, seed)
    writer, drafter = Writer(model, device), Writer(draft, device) if draft else None
    chosen = writer.codes if code is None else (code,)
    for each in chosen:
        texts = writer.generate(
            each, *how, banned=ban or (), mbr=mbr, draft=drafter, keep_going=keep_going
        )
        _print(f"{each}\t{text}" if len(chosen) > 1 else text for text in texts)


def _pairs(table: str | None, source: str | None, target: str | None, rule: str) -> Any:
    if bool(source) != bool(target) or bool(source) == bool(table):
        raise UserError(rule)
    return table or (source, target)


def _train(
    function: Callable[..., Any], files: Any, out: str, shared: dict[str, Any], **more: Any
) -> None:
    from genpapers.backend import distributed
    from genpapers.own import Options

    function(files, out, Options(**shared), **more)
    if distributed.is_first():
        _print([out])


def _source(file: str) -> dict[str, Any]:
    """Name the input, and say whether its lines may be slow to come."""
    from genpapers.own.lines import STDIN, name_of

    settled = stat.S_ISREG(os.fstat(0).st_mode) if file == STDIN else os.path.isfile(file)  # noqa: PTH113
    return {"name": name_of(file), "live": not settled}


def _print(lines: Iterable[str]) -> None:
    """Print in UTF-8 whatever the locale, and at once, as another program may be waiting."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    for line in lines:
        print(line, flush=True)
