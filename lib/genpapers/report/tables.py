"""The one renderer of tables: a DataFrame of cells, as HTML or as Markdown."""

import itertools
from collections.abc import Mapping

import pandas as pd

from genpapers.report import pages


def html(cells: pd.DataFrame, notes: Mapping[str, str] | None = None, align: str = "right") -> str:
    """Return a table with its footnotes. A cell is escaped, unless it is `markupsafe.Markup`.

    The index labels the rows. With two levels of columns, the first groups them.
    """
    grouped = cells.columns.nlevels > 1
    pairs = list(cells.columns) if grouped else [(None, heading) for heading in cells.columns]
    groups, columns = [], []
    for group, members in itertools.groupby(pairs, key=lambda pair: pair[0]):
        headings = [heading for _, heading in members]
        groups.append((group, len(headings)))
        for index, heading in enumerate(headings):
            rule = "border-left:1px solid #999;" if grouped and index == 0 else ""
            columns.append((heading, f"{rule}text-align:{align}"))
    return pages.render(
        "table.html",
        corner=cells.index.name or "",
        groups=groups if grouped else [],
        columns=columns,
        rows=zip(cells.index, cells.to_numpy(dtype=object).tolist(), strict=True),
        notes=notes,
    )


def markdown(cells: pd.DataFrame) -> str:
    """Return the columns of a table, without its index."""
    lines = [cells.columns, ["---"] * cells.shape[1], *cells.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
