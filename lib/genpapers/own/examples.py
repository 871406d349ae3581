"""Training examples from a user's files: aligned lines, a table's rows, texts, coded folders."""

import csv
import itertools
import json
import logging
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from genpapers.errors import UserError
from genpapers.own.folder import MODEL, REPORT, UNFINISHED, is_model_folder
from genpapers.own.lines import MAX_LINE_CHARACTERS, FileName, as_text, name_of, read_lines
from genpapers.text.subwords import normalise

# The line on which it starts, and its normalised texts: (source, target), (text,) or (code, text).
Example = tuple[int, tuple[str, ...]]

_LITTER = ("__macosx", "thumbs.db", "desktop.ini")  # what file managers leave in folders

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma"}
HEADER_LINES = 100  # how far down the header may be
JSON_START = re.compile(r'[\s\[]*\{\s*"|\s*[\[{]\s*$')

Cells = Iterator[tuple[int, list[str]]]  # the line on which each row starts, and its cells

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


def aligned(
    source: FileName, target: FileName, encoding: str, skipped: Skipped
) -> Iterator[Example]:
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


def rows(
    table: FileName, columns: Sequence[str], encoding: str, skipped: Skipped
) -> Iterator[Example]:
    """Yield the rows of a table that have text in all of these columns."""
    for number, cells in _read_table(table, columns, encoding):
        texts = tuple(map(normalise, cells))
        if all(texts):
            yield number, texts
        elif any(texts):
            skipped.add("an empty cell", f"{table}, line {number}")


def texts(
    file: FileName, encoding: str, paragraphs: bool, field: str = "text"
) -> Iterator[Example]:
    """Yield each line that is not blank; or, as `paragraphs`, each run of such lines.

    Of JSON lines, the texts are those in `field`.
    """
    lines = read_lines(file, encoding)
    above, first = next(((n, line) for n, line in enumerate(lines) if line.strip()), (0, ""))
    lines = itertools.chain(itertools.repeat("", above), [first], lines)
    if JSON_START.match(first):
        cells = ((number, normalise(cell)) for number, (cell,) in _json_rows(file, lines, [field]))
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


def _read_table(file: FileName, columns: Sequence[str], encoding: str = "utf-8") -> Cells:
    """Yield each row's cells of these columns, which are given by name or by number.

    `csv` splits the rows, once the header, the separator and the kind of quoting are known.
    """
    if Path(file).expanduser().exists() != Path(file).expanduser().is_file() or file == "-":
        raise UserError(f"{name_of(file)} is no ordinary file, and a table must be one.")
    if len(set(names := _fold(columns))) < len(names) or not all(names):
        raise UserError(f"--columns takes different names; got {' and '.join(columns)}.")
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    head = list(itertools.islice(read_lines(file, encoding), HEADER_LINES))
    if JSON_START.match(next(filter(str.strip, head), "")):
        yield from _json_rows(file, read_lines(file, encoding), columns)
        return
    above, separator, places, width = _find_columns(file, head, names)

    def body() -> Iterator[str]:
        return itertools.islice(read_lines(file, encoding), above, None)

    rows = _split(file, body(), above, separator, csv.QUOTE_MINIMAL)
    if separator == "\t":  # scripts often join cells by tabs and quote nothing: quotes are text
        try:
            sum(1 for _ in _split(file, body(), above, separator, csv.QUOTE_MINIMAL))
        except UserError:
            if all(line.count("\t") >= max(places) for line in body() if line.strip()):
                rows = _split(file, body(), above, separator, csv.QUOTE_NONE)
    for number, row in rows:
        if "".join(row[width:]).strip():
            raise UserError(
                f"{file}, line {number}: more cells than the table's {width}. Put double quotes "
                f"around a cell that holds a {SEPARATORS[separator]}."
            )
        if _fold(cells := [row[at] if at < len(row) else "" for at in places]) != names:
            yield number, cells  # all but the header, which joined tables repeat


def _json_rows(file: FileName, lines: Iterable[str], fields: Sequence[str]) -> Cells:
    """Yield these fields of each line's JSON object, or of the objects directly inside it."""
    for number, line in ((n, line) for n, line in enumerate(lines, 1) if line.strip()):
        place = f"{name_of(file)}, line {number}"
        try:
            outer = json.loads(line, parse_int=str, parse_float=str)
            objects = [each for each in (*outer.values(), outer) if isinstance(each, dict)]
        except (ValueError, AttributeError, RecursionError):
            raise UserError(f"{place}: JSON must have one whole object on each line.") from None
        record = {name.casefold(): value for each in objects for name, value in each.items()}
        cells = [record.get(field.casefold()) for field in fields]
        missing = any(field.casefold() not in record for field in fields)
        if any(isinstance(c, list | dict) for c in cells) or (number == 1 and missing):
            raise UserError(f"{place}: --columns must name texts among: {', '.join(record)}.")
        yield number, [as_text("" if cell is None else str(cell), place) for cell in cells]


def _find_columns(
    file: FileName, head: list[str], names: list[str]
) -> tuple[int, str, list[int], int]:
    """Return the number of title lines, the separator, the columns' places and the width."""
    tables = {
        separator: [
            _fold(*csv.reader([x], delimiter=separator, skipinitialspace=True)) for x in head
        ]
        for separator in SEPARATORS
    }
    numbers = [int(name) for name in names if re.fullmatch("[1-9][0-9]{0,5}", name)]
    numbered = len(numbers) == len(names)
    for above, separator in itertools.product(range(len(head))[: 1 if numbered else None], tables):
        if set(names) <= set(header := tables[separator][above]):
            if twice := [name for name in names if header.count(name) > 1]:
                raise UserError(f"{file}, line {above + 1}: two columns are named {twice[0]}.")
            width = max(place for place, name in enumerate(header, 1) if name)
            return above, separator, [header.index(name) for name in names], width
    if numbered:  # no header: the separator is the one that gives the most rows these columns
        least = max(*numbers, 2)
        widths = {s: [len(row) for row in rows if len(row) >= least] for s, rows in tables.items()}
        if widths[separator := max(widths, key=lambda each: len(widths[each]))]:
            return 0, separator, [n - 1 for n in numbers], statistics.mode(widths[separator])
    raise UserError(
        f"{file}, lines 1 to {HEADER_LINES}: no header names the columns {' and '.join(names)}, "
        f"split by a comma, semicolon or tab. Give --columns your own names; or, for a table "
        f"without a header, the columns' numbers, from 1."
    )


def _split(file: FileName, lines: Iterable[str], above: int, separator: str, quoting: Any) -> Cells:
    ended, start = (f"{line}\n" for line in lines), above + 1
    reader = csv.reader(
        ended, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
    )
    try:
        for row in reader:
            if separator == "\t" and any("\t" in cell and "\n" in cell for cell in row):
                raise csv.Error  # more likely rows between two stray quotes than one cell
            yield start, row
            start = above + reader.line_num + 1
    except csv.Error:
        raise UserError(
            f"{file}, line {start}: a cell that starts with a double quote must end with one "
            f'before the next row, and have "" for each quote inside it.'
        ) from None


def _fold(names: Iterable[str]) -> list[str]:
    return [normalise(name).casefold() for name in names]
