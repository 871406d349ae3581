"""The figures that the manual quotes are those of the records."""

import re

import pandas as pd
import pytest

from genpapers.files import REFERENCE, REFERENCES, ROOT
from genpapers.glat.report.names import METRICS, label


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_quoted_scores_are_the_summarys(page):
    tables = re.findall(r"<!-- scores: (\w+) -->\n((?:\|.*\n)+)", (ROOT / page).read_text("utf-8"))
    assert tables
    for reference, table in tables:
        summary = pd.read_csv(REFERENCES[reference] / "summary.csv", dtype={"setting": str})
        allowed = {}
        for row in summary.fillna({"setting": ""}).query("table == 'glat_main'").itertuples():
            heading, form = METRICS[row.metric]
            value, low, high = (f"{x:{form}}" for x in (row.value, row.low, row.high))
            allowed[label(row.system, row.setting), heading] = [value, f"{value} [{low}, {high}]"]
        headings, _, *rows = (line[2:-2].split(" | ") for line in table.splitlines())
        for system, *cells in rows:
            for heading, cell in zip(headings[1:], cells, strict=True):
                assert cell in allowed.get((system, heading), ["–"]), (system, heading)


def test_quoted_verdicts_are_the_claims_files():
    claims = pd.read_csv(REFERENCE / "claims.csv").groupby("verdict")["number"].agg(list)
    results, readme = (
        (ROOT / page).read_text("utf-8") for page in ("docs/results.md", "README.md")
    )
    for verdict, numbers in claims.items():
        [row] = re.findall(rf"^\| {verdict} \|.*", results, re.MULTILINE)
        assert list(map(int, re.findall(r"\((\d+)\)", row))) == numbers
    holds, fails, undecided = (len(claims[verdict]) for verdict in ("holds", "fails", "undecided"))
    assert f"{holds} hold at this scale, {fails} fail and {undecided} are undecided" in readme
