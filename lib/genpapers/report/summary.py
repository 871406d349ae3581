"""The files that sum up a results folder, to which each notebook adds its own part."""

import csv
import os
from collections.abc import Collection
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from genpapers.errors import UserError
from genpapers.files import NOTEBOOKS, REFERENCE
from genpapers.report import pages, scores
from genpapers.runs import written

CLAIM_COLUMNS = ["paper", "number", "claim", "verdict", "evidence"]
COLUMNS = {"summary.csv": scores.COLUMNS, "claims.csv": CLAIM_COLUMNS}


def check(folder: Path) -> None:
    """Raise now, before any work, if a notebook could not update these files when it ends."""
    written.check(folder, ["index.html", *COLUMNS])
    for name, columns in COLUMNS.items():
        _read(folder / name, columns)


def replace_rows(path: Path, rows: pd.DataFrame, column: str, owned: Collection[str]) -> None:
    """Rewrite the rows of a CSV file whose `column` is in `owned`, and keep the others."""
    with written.lock(path.parent):
        earlier = _read(path, list(rows.columns))
        rows = pd.concat([earlier[~earlier[column].isin(owned)], rows.astype(object)])
        rows = rows.sort_values(column, kind="stable")  # whichever notebook ran last
        content = rows.to_csv(index=False, lineterminator="\n")
        written.write(path.parent, path.name, content.encode())


def _read(path: Path, columns: list[str]) -> pd.DataFrame:
    """Return a summary's rows as text; none, if there is no such file yet."""
    if not path.exists():
        return pd.DataFrame(columns=columns)
    try:
        with path.open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file, strict=True)
        if header != columns or any(len(row) != len(columns) for row in rows):
            raise ValueError("other columns")
    except (ValueError, csv.Error) as error:
        raise UserError(
            f"{path} is damaged, or was saved with other columns. Move it, and run again."
        ) from error
    return pd.DataFrame(rows, columns=columns)


def write_index(folder: Path) -> None:
    """Write `index.html`, which links the folder's notebooks, summaries and figures."""
    notebooks = sorted((folder / "notebooks").glob("*.*"))
    if folder.is_relative_to(REFERENCE):  # git keeps the reference's notebooks in one place only
        notebooks = sorted(NOTEBOOKS.glob("*.ipynb"))
    files = [*notebooks, folder / "summary.csv", folder / "claims.csv"]

    def address(path: Path) -> str:
        return quote(Path(os.path.relpath(path, folder)).as_posix())

    figures = sorted((folder / "figures").glob("*.png"))
    page = pages.render(
        "index.html", name=folder.name, files=files, figures=figures, address=address
    )
    written.write(folder, "index.html", page.encode())
