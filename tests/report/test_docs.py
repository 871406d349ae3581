"""The figures that the manual quotes are those of the records."""

import re

import pandas as pd
import pytest

from genpapers.cli.papers import PAPERS
from genpapers.files import REFERENCE, REFERENCES, ROOT

NAMES = [paper.name for paper in PAPERS]

PAGES = ["README.md", *(f"docs/{paper}.md" for paper in NAMES)]


def cells(reference, table, metric=None):
    """Return what a page may print for each row and column. With a metric, columns are settings."""
    declared = [pair for paper in PAPERS for pair in paper.tables if pair[1].name == table]
    metrics = {each.name: each for _, one in declared for each in one.metrics}
    rows = {each.name: each for experiment, _ in declared for each in experiment.rows}
    summary = pd.read_csv(REFERENCES[reference] / "summary.csv", dtype={"setting": str})
    allowed = {}
    for row in summary.fillna({"setting": ""}).query("table == @table").itertuples():
        if row.metric == (metric or row.metric):
            heading, form = metrics[row.metric].heading, metrics[row.metric].format
            value, low, high = (f"{x:{form}}" for x in (row.value, row.low, row.high))
            name = rows[row.system].title("" if metric else row.setting)
            allowed[name, declared[0][1].setting(row.setting) if metric else heading] = [
                value,
                f"{value} [{low}, {high}]",
            ]
    return allowed


@pytest.mark.parametrize("page", PAGES)
def test_quoted_scores_are_the_summarys(page):
    tables = re.findall(r"<!-- scores: (.+) -->\n((?:\|.*\n)+)", (ROOT / page).read_text("utf-8"))
    assert tables
    for source, table in tables:
        allowed = cells(*source.split())
        headings, _, *rows = (line[2:-2].split(" | ") for line in table.splitlines())
        for system, *row in rows:
            for heading, cell in zip(headings[1:], row, strict=True):
                assert cell in allowed.get((system, heading), ["–"]), (system, heading)


@pytest.mark.parametrize("paper", NAMES)
def test_quoted_verdicts_are_the_claims_files(paper):
    claims = pd.read_csv(REFERENCE / "claims.csv").query("paper == @paper")
    by_verdict = claims.groupby("verdict")["number"].agg(list)
    page, readme = ((ROOT / name).read_text("utf-8") for name in (f"docs/{paper}.md", "README.md"))
    for verdict, numbers in by_verdict.items():
        [row] = re.findall(rf"^\| {verdict} \|.*", page, re.MULTILINE)
        assert list(map(int, re.findall(r"\((\d+)\)", row))) == numbers
    counts = " | ".join(str(len(by_verdict.get(v, []))) for v in ("holds", "fails", "undecided"))
    assert re.search(rf"_{paper}\.ipynb.*\| {re.escape(counts)} \|$", readme, re.MULTILINE)
