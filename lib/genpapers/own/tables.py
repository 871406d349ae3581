"""Tables as spreadsheets and scripts write them. pandas reads the rows; we find the header."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from genpapers.errors import UserError
from genpapers.own.lines import MAX_LINE_CHARACTERS, File, name_of, read_lines
from genpapers.text.subwords import normalise

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab"}
HEADER_LINES = 100  # how far down the header may be
CHUNK_ROWS = 4096

_QUOTED = re.compile(r' *"(?:[^"]|"")*"')


def read_table(
    file: File, columns: Sequence[str], encoding: str = "utf-8"
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Yield the line on which each row starts, and its cells of these columns, all as text."""
    if Path(file).expanduser().exists() != Path(file).expanduser().is_file() or file == "-":
        raise UserError(f"{name_of(file)} is no ordinary file, and a table must be one.")
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    title_lines, separator, header = _find_header(file, columns, encoding)
    wanted = [header.index(_fold(column)) for column in columns]
    width = max(place for place, name in enumerate(header) if name) + 1

    def body() -> Iterator[str]:
        return itertools.islice(read_lines(file, encoding), title_lines, None)

    quoted = not (separator == "\t" and _quotes_are_text(body(), len(header)))
    source, line = _Source(body()), title_lines + 1
    try:
        for row in _rows(source, separator, quoted, len(header)):
            if "".join(row[width:]).strip():
                raise UserError(
                    f"{file}, line {line}: more cells than the header's {width}. Put double quotes "
                    f"around a cell that holds a {SEPARATORS[separator]}."
                )
            if any(_fold(row[place]) != header[place] for place in wanted):  # no header again
                yield line, tuple(row[place] for place in wanted)
            line += 1 + "".join(row).count("\n")
        if line - 1 != title_lines + source.count:  # pandas has passed over a row
            raise csv.Error
    except csv.Error:
        raise UserError(
            f"{file}, line {title_lines + _first_bad_row(body(), separator)}: a cell that starts "
            f'with a double quote must end with one, and have "" for each quote inside it.'
        ) from None


def _find_header(file: File, columns: Sequence[str], encoding: str) -> tuple[int, str, list[str]]:
    """Return how many lines stand above the header, its separator, and its folded names."""
    wanted = [_fold(column) for column in columns]
    if len(set(wanted)) < len(wanted) or not all(wanted):
        raise UserError(f"--columns takes two different names; got {' and '.join(columns)}.")
    for above, line in enumerate(itertools.islice(read_lines(file, encoding), HEADER_LINES)):
        for separator in SEPARATORS:
            [cells] = csv.reader([line], delimiter=separator, skipinitialspace=True)
            names = [_fold(cell) for cell in cells]
            if set(wanted) <= set(names):
                if twice := [name for name in wanted if names.count(name) > 1]:
                    raise UserError(f"{file}, line {above + 1}: two columns are named {twice[0]}.")
                return above, separator, names
    raise UserError(
        f"{file}, lines 1 to {HEADER_LINES}: no header names the columns {' and '.join(columns)}, "
        f"split by a comma, semicolon or tab. Add one, or give your own names with --columns."
    )


def _fold(name: str) -> str:
    return normalise(name).casefold()


def _quotes_are_text(lines: Iterator[str], width: int) -> bool:
    """Say whether a script wrote these tab-separated lines without quoting anything.

    Then every line is a whole row, and some cell starts with a quote as no spreadsheet's does.
    """
    found = False
    for cells in (line.split("\t") for line in lines if line.strip()):
        if len(cells) < width or "".join(cells[width:]).strip():
            return False
        found = found or any(
            cell.lstrip(" ").startswith('"') and not _QUOTED.fullmatch(cell) for cell in cells
        )
    return found


class _Source(io.TextIOBase):
    """Lines as the file that pandas wants, and how many it has taken."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines, self.count = lines, 0

    def __next__(self) -> str:  # type: ignore[override]
        line = next(self._lines)
        self.count += 1
        return f"{line}\n"


def _rows(source: _Source, separator: str, quoted: bool, width: int) -> Iterator[list[str]]:
    """Yield every row, blank ones too, with one more cell that holds whatever is past `width`."""
    import pandas as pd  # not at the top: it takes half a second, and most commands read no table

    with (
        pd.read_csv(
            source,
            sep=separator,
            engine="python",  # the C engine drops misplaced quotes without a word
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            header=None,
            names=range(width + 1),
            on_bad_lines=lambda cells: [*cells[:width], "".join(cells[width:])],
            skip_blank_lines=False,
            dtype=object,
            na_filter=False,
            chunksize=CHUNK_ROWS,
        ) as chunks
    ):
        for chunk in chunks:
            yield from ([cell or "" for cell in row] for row in chunk.to_numpy().tolist())


def _first_bad_row(lines: Iterator[str], separator: str) -> int:
    """Return the line on which the first wrongly quoted row starts, which pandas does not say."""
    reader = csv.reader(_Source(lines), delimiter=separator, skipinitialspace=True, strict=True)
    finished = 0
    try:
        for _ in reader:
            finished = reader.line_num
    except csv.Error:
        pass
    return finished + 1
