"""Writing the scorecard of a reference run."""

import csv
import functools
import importlib
import re
from pathlib import Path

from genpapers.cli.papers import PAPERS
from genpapers.files import IN_CHECKOUT, REFERENCE, ROOT, write_atomically
from genpapers.glat.report import lowercased
from genpapers.report import scorecard
from genpapers.runs import records, written
from genpapers.runs.records import Record

PAGE = ROOT / "docs" / "replication.md"
ENTRIES = [
    (paper, importlib.import_module(f"genpapers.{paper.name}.report.findings").ENTRY)
    for paper in PAPERS
]


def page(folder: Path) -> str:
    """Return the page for a folder in which the notebooks have judged the committed records."""

    @functools.cache
    def load(experiment: str) -> Record:
        return records.load(records.path(REFERENCE, experiment))

    return scorecard.page(ENTRIES, folder / "claims.csv", load, lowercased.NOTE)


def write(folder: Path) -> None:
    """Rewrite the manual's page for the reference's own folder; any other folder gets a copy.

    The page belongs to a checkout's manual, and needs the verdicts of all the notebooks.
    """
    with (folder / "claims.csv").open(encoding="utf-8", newline="") as file:
        judged = {row["paper"] for row in csv.DictReader(file)}
    if not IN_CHECKOUT or any(paper.name not in judged for paper in PAPERS):
        return
    if folder.resolve() == REFERENCE.resolve():
        write_atomically(PAGE, page(folder).encode())
    else:  # the manual's other pages are not beside it
        unlinked = re.sub(r"\[([^][]+)\]\([^#][^)]*\)", r"\1", page(folder))
        written.write(folder, PAGE.name, unlinked.encode())
