"""The tables of docs/performance.md, made from the reference's CSV files."""

import csv
import re

import pandas as pd

from genpapers.files import REFERENCE, ROOT
from genpapers.report import tables

PAGE = ROOT / "docs" / "performance.md"

# The comment before a table names its file, and gives a pattern for the rows that it shows.
_TABLE = re.compile(r"(<!-- (benchmarks|scaling): (.+) -->\n)(?:\|.*\n)*")


def with_current_tables(page: str) -> str:
    """Return the page with each marked table written anew."""

    def table(marker: re.Match) -> str:
        rows = csv.DictReader((REFERENCE / f"{marker[2]}.csv").read_text("utf-8").splitlines())
        cells = _comparison if marker[2] == "benchmarks" else _growth
        shown = [cells(row) for row in rows if re.search(marker[3], row["work"])]
        return f"{marker[1]}{tables.markdown(pd.DataFrame(shown))}\n"

    return _TABLE.sub(table, page)


def _comparison(row: dict[str, str]) -> dict[str, str]:
    missed = row["required"] and float(row["ratio"]) < float(row["required"])
    return {
        "Work": row["work"],
        "Against": row["peer"],
        "Ours": _rounded(row["ours"]),
        "Theirs": _rounded(row["theirs"]),
        "Unit": row["unit"],
        "Ratio": f"{float(row['ratio']):.2f}",
        "Required": f"**{row['required']}, missed**" if missed else row["required"] or "–",
    }


def _growth(row: dict[str, str]) -> dict[str, str]:
    size, columns = int(row["size"]), ("megabytes", "megabytes_at_tenfold")
    return {
        "Work, and what is counted": row["work"],
        "Through": row["interface"],
        "Size": f"{size:,} → {10 * size:,}",
        "Seconds": f"{_rounded(row['seconds'])} → {_rounded(row['seconds_at_tenfold'])}",
        "MB": " → ".join(f"{float(row[name]):,.0f}" for name in columns),
    }


def _rounded(number: str) -> str:
    return f"{float(f'{float(number):.3g}'):,g}"
