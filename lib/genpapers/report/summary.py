"""The files that sum up a results folder, to which each notebook adds its own part."""

import os
from collections.abc import Collection
from html import escape
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from filelock import FileLock

from genpapers.errors import UserError
from genpapers.files import NOTEBOOKS, REFERENCE, write_atomically

CLAIM_COLUMNS = ["paper", "number", "claim", "verdict", "evidence"]


def replace_rows(path: Path, rows: pd.DataFrame, column: str, owned: Collection[str]) -> None:
    """Rewrite the rows of a CSV file whose `column` is in `owned`, and keep the others."""
    with FileLock(path.with_name("run.lock")):
        if path.exists():
            others = pd.read_csv(path, dtype=str, keep_default_na=False)
            if list(others.columns) != list(rows.columns):
                raise UserError(f"{path} was saved with other columns. Move it, and run again.")
            rows = pd.concat([others[~others[column].isin(owned)], rows.astype(object)])
        rows = rows.sort_values(column, kind="stable")  # whichever notebook ran last
        write_atomically(path, rows.to_csv(index=False, lineterminator="\n").encode())


def write_index(folder: Path) -> None:
    """Write `index.html`, which links the folder's notebooks, summaries and figures."""
    notebooks = sorted((folder / "notebooks").glob("*.*"))
    if folder.is_relative_to(REFERENCE):  # git keeps the reference's notebooks in one place only
        notebooks = sorted(NOTEBOOKS.glob("*.ipynb"))
    files = [*notebooks, folder / "summary.csv", folder / "claims.csv"]

    def address(path: Path) -> str:
        return quote(Path(os.path.relpath(path, folder)).as_posix())

    links = [f'<li><a href="{address(path)}">{escape(path.name)}</a></li>' for path in files]
    figures = [
        f'<h3>{escape(png.stem)} (<a href="{address(png.with_suffix(".pdf"))}">PDF</a>)</h3>\n'
        f'<img src="{address(png)}" alt="{escape(png.stem)}">'
        for png in sorted((folder / "figures").glob("*.png"))
    ]
    title = f"genpapers: {escape(folder.name)}"
    page = [
        f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<title>{title}</title>',
        "<style>body{font-family:sans-serif;max-width:70em;margin:2em auto;padding:0 1em}"
        "img{max-width:100%;max-height:30em}</style>",
        f"<h1>{title}</h1>\n<ul>",
        *links,
        "</ul>\n<h2>Figures</h2>",
        *figures,
        "</html>\n",
    ]
    write_atomically(folder / "index.html", "\n".join(page).encode())
