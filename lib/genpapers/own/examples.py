"""Training examples from a user's files: aligned lines, a table's rows, texts, coded folders."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from genpapers.errors import UserError
from genpapers.own.folder import MODEL, REPORT, UNFINISHED, is_model_folder
from genpapers.own.lines import File, as_text, read_lines
from genpapers.own.tables import JSON_START, json_rows, read_table
from genpapers.text.subwords import normalise

# The line on which it starts, and its normalised texts: (source, target), (text,) or (code, text).
Example = tuple[int, tuple[str, ...]]

_LITTER = ("__macosx", "thumbs.db", "desktop.ini")  # what file managers leave in folders

log = logging.getLogger(__name__)


@dataclass
class Skipped:
    """What training leaves out: for each reason, how many examples, and where the first is."""

    counts: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, str] = field(default_factory=dict)

    def add(self, reason: str, place: str) -> None:
        self.counts[reason] += 1
        self.firsts.setdefault(reason, place)

    def describe(self) -> list[str]:
        """Return a sentence for each reason."""
        return [
            f"Skipped {count:,} for {reason} (the first: {self.firsts[reason]})."
            for reason, count in self.counts.items()
        ]


def aligned(source: File, target: File, encoding: str, skipped: Skipped) -> Iterator[Example]:
    """Yield line n of one file with line n of the other, and raise if they could have slipped.

    A line that is blank in one file only is either a missing translation or a stray blank line.
    It is taken for the first only if the second cannot be: the files end on the same line, and
    would not pair up without their blank lines.
    """
    files, ends, counts, first_odd = (source, target), [0, 0], [0, 0], ""
    pairs = itertools.zip_longest(*(read_lines(file, encoding) for file in files), fillvalue="")
    for number, lines in enumerate(pairs, 1):
        texts = tuple(map(normalise, lines))
        if number == 1 and all(map(JSON_START.match, texts)):
            raise UserError(f"{source} holds JSON. Give one such file as a table, with --columns.")
        for side, text in enumerate(texts):
            if text:
                ends[side], counts[side] = number, counts[side] + 1
        if all(texts):
            yield number, texts
        elif any(texts):
            place = f"{files[texts.index('')]}, line {number}"
            first_odd = first_odd or place
            skipped.add("an empty side", place)
    if ends[0] != ends[1]:
        raise UserError(
            f"{first_odd}: no text to pair with the other file's. {source} has {ends[0]} lines and "
            f"{target} has {ends[1]}; aligned files need the same number."
        )
    if first_odd and counts[0] == counts[1]:
        raise UserError(
            f"{first_odd}: blank in this file only, and so is a later line of the other, so the "
            f"files may have slipped. Delete the blank lines, or the pairs that lack a side."
        )


def rows(table: File, columns: Sequence[str], encoding: str, skipped: Skipped) -> Iterator[Example]:
    """Yield the rows of a table that have text in all of these columns."""
    for number, cells in read_table(table, columns, encoding):
        texts = tuple(map(normalise, cells))
        if all(texts):
            yield number, texts
        elif any(texts):
            skipped.add("an empty cell", f"{table}, line {number}")


def texts(file: File, encoding: str, paragraphs: bool, field: str = "text") -> Iterator[Example]:
    """Yield each line that is not blank; or, as `paragraphs`, each run of such lines.

    Of JSON lines, the texts are those in `field`.
    """
    lines = read_lines(file, encoding)
    above, first = next(((n, line) for n, line in enumerate(lines) if line.strip()), (0, ""))
    lines = itertools.chain(itertools.repeat("", above), [first], lines)
    if JSON_START.match(first):
        cells = ((number, normalise(cell)) for number, (cell,) in json_rows(file, lines, [field]))
        yield from ((number, (text,)) for number, text in cells if text)
        return
    numbered = enumerate(map(normalise, lines), 1)
    for has_text, run in itertools.groupby(numbered, lambda pair: bool(pair[1])):
        if has_text and paragraphs:
            numbers, parts = zip(*run, strict=True)
            yield numbers[0], (" ".join(parts),)
        elif has_text:
            yield from ((number, (line,)) for number, line in run)


def coded_texts(
    folder: Path, encoding: str, paragraphs: bool, skipped: Skipped, field: str = "text"
) -> Iterator[Example]:
    """Yield the texts of each subfolder under its name; or, with none, of each file under its."""
    entries = _visible(folder)
    has_folders = any(entry.is_dir() for entry in entries)
    for entry in entries:
        if has_folders and not entry.is_dir():
            skipped.add("a file outside the codes' folders", str(entry))
            continue
        name = as_text(entry.name, f"A name in {folder}")
        code = normalise(name if has_folders else Path(name.removesuffix(".gz")).stem)
        has_text = False
        for file in _files(entry):
            for number, (text,) in texts(file, encoding, paragraphs, field):
                has_text = True
                yield number, (code, text)
        if not has_text:
            raise UserError(f"{entry} holds no text for the code {code}. Add some, or remove it.")


def _visible(folder: Path) -> list[Path]:
    """Return a folder's entries, without hidden files, litter and the folders of models."""
    left_out = (*_LITTER, MODEL, REPORT, UNFINISHED) if is_model_folder(folder) else _LITTER
    entries = []
    for entry in sorted(folder.iterdir(), key=lambda entry: normalise(entry.name)):
        if entry.name.startswith(".") or entry.name.lower() in left_out:
            continue
        if is_model_folder(entry):
            log.warning("%s is a model's folder, and is left out.", entry)
        else:
            entries.append(entry)
    return entries


def _files(path: Path) -> list[Path]:
    return [file for entry in _visible(path) for file in _files(entry)] if path.is_dir() else [path]
