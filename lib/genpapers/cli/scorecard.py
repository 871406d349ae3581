"""Writing the scorecard of a reference run."""

import functools
from pathlib import Path

from genpapers.cli.papers import PAPERS
from genpapers.files import IN_CHECKOUT, REFERENCE, ROOT, write_atomically
from genpapers.report import scorecard
from genpapers.runs import records, written

PAGE = ROOT / "docs" / "replication.md"


def page(in_manual: bool = True) -> str:
    """Return the page for the committed records."""
    load = functools.cache(lambda experiment: records.load(records.path(REFERENCE, experiment)))
    return scorecard.page(PAPERS, load, in_manual)


def write(folder: Path) -> None:
    """Rewrite the manual's page for the reference's own folder; any other folder gets a copy."""
    if IN_CHECKOUT and folder.resolve() == REFERENCE.resolve():
        write_atomically(PAGE, page().encode())
    else:
        written.write(folder, PAGE.name, page(in_manual=False).encode())
