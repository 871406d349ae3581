"""Tables as spreadsheets and scripts write them. `csv` splits the rows; we find the columns."""

import csv
import itertools
import json
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from genpapers.errors import UserError
from genpapers.own.lines import MAX_LINE_CHARACTERS, File, as_text, name_of, read_lines
from genpapers.text.subwords import normalise

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma"}
HEADER_LINES = 100  # how far down the header may be
JSON_START = re.compile(r'[\s\[]*\{\s*"|\s*[\[{]\s*$')

Rows = Iterator[tuple[int, list[str]]]  # the line on which each row starts, and its cells


def read_table(file: File, columns: Sequence[str], encoding: str = "utf-8") -> Rows:
    """Yield each row's cells of these columns, which are given by name or by number."""
    if Path(file).expanduser().exists() != Path(file).expanduser().is_file() or file == "-":
        raise UserError(f"{name_of(file)} is no ordinary file, and a table must be one.")
    if len(set(names := _fold(columns))) < len(names) or not all(names):
        raise UserError(f"--columns takes different names; got {' and '.join(columns)}.")
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    head = list(itertools.islice(read_lines(file, encoding), HEADER_LINES))
    if JSON_START.match(next(filter(str.strip, head), "")):
        yield from json_rows(file, read_lines(file, encoding), columns)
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


def json_rows(file: File, lines: Iterable[str], fields: Sequence[str]) -> Rows:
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


def _find_columns(file: File, head: list[str], names: list[str]) -> tuple[int, str, list[int], int]:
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


def _split(file: File, lines: Iterable[str], above: int, separator: str, quoting: Any) -> Rows:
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
