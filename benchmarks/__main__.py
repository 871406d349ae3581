"""Run the benchmarks, or some of them, and write their rows into the reference."""

import argparse
import csv
import importlib
import io
import os
import tempfile
from dataclasses import asdict
from pathlib import Path

from benchmarks.measure import Row
from benchmarks.page import PAGE, with_current_tables
from genpapers.backend.device import Hardware
from genpapers.files import REFERENCE, write_atomically
from genpapers.messages import show_messages

# `quick` goes before the two that use its models.
BENCHMARKS = {
    "training": "training.rows",
    "steps": "steps.rows",
    "translator": "translator.rows",
    "gpt2": "gpt2.rows",
    "metrics": "metrics.rows",
    "demo": "budgets.demo",
    "quick": "budgets.quick",
    "filling": "filling.rows",
    "scaling": "scaling.rows",
}
COLUMNS = ["work", "peer", "ours", "theirs", "unit", "ratio", "required"]


def main() -> None:
    parser = argparse.ArgumentParser("./run_benchmarks.sh", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--out", type=Path, default=REFERENCE, help="the folder of the CSV files")
    parser.add_argument("--keep", type=Path, help="a folder to keep models in for the next run")
    given = parser.parse_args()
    if unknown := set(given.names) - set(BENCHMARKS):
        parser.error(f"Unknown benchmark {min(unknown)!r}. Choose from: {', '.join(BENCHMARKS)}.")
    show_messages()
    os.environ["TQDM_DISABLE"] = "1"
    print(Hardware().describe(), flush=True)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (given.keep or Path(temporary)).resolve() / "benchmarks"
        scratch.mkdir(parents=True, exist_ok=True)
        for name in (name for name in BENCHMARKS if name in (given.names or BENCHMARKS)):
            module, function = BENCHMARKS[name].split(".")
            for row in getattr(importlib.import_module(f"benchmarks.{module}"), function)(scratch):
                is_row = isinstance(row, Row)
                cells = {c: getattr(row, c) for c in COLUMNS} if is_row else asdict(row)
                record(given.out / ("benchmarks.csv" if is_row else "scaling.csv"), cells)
    if given.out == REFERENCE:
        write_atomically(PAGE, with_current_tables(PAGE.read_text("utf-8")).encode())


def record(path: Path, cells: dict) -> None:
    """Print a row, and put it in its table. The first two columns say which row it replaces."""
    row = {name: f"{x:.4g}" if isinstance(x, float) else x for name, x in cells.items()}
    print(*(x for x in row.values() if x is not None), sep=" | ", flush=True)
    old = csv.DictReader(path.read_text("utf-8").splitlines()) if path.exists() else []
    rows = {tuple(own.values())[:2]: own for own in (*old, row)}
    table = io.StringIO()
    writer = csv.DictWriter(table, list(row), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows.values())
    write_atomically(path, table.getvalue().encode())


if __name__ == "__main__":
    main()
