"""The scorecard says what the records and the papers' figures do."""

import functools
import re
from dataclasses import replace

import pandas as pd
import pytest

from genpapers.cli import notebooks
from genpapers.cli.papers import PAPERS
from genpapers.files import DATA, REFERENCE
from genpapers.report.scorecard import MARKS, page
from genpapers.runs import records
from genpapers.runs.claims import judge

CLAIMS = REFERENCE / "claims.csv"


@functools.cache
def load(experiment):
    return records.load(records.path(REFERENCE, experiment))


def committed():
    return notebooks.SCORECARD.read_text("utf-8")


def section(text, heading):
    found = text.partition(f"\n### {heading}\n")[2].partition("\n#")[0]
    return found.replace("\N{NO-BREAK SPACE}", " ")


def test_the_committed_page_is_what_the_records_give():
    assert committed() == notebooks.scorecard_page(), "run `./run_all.sh reference`"


@pytest.mark.parametrize("paper", PAPERS, ids=lambda paper: paper.name)
def test_each_claim_shows_the_estimates_and_verdicts_of_its_record(paper):
    prose, text = paper.prose, committed()
    assert list(prose["claims"]) == [str(claim.number) for _, claim in paper.claims]
    assert prose["settings"].keys() == {experiment.name for experiment, _ in paper.claims}
    for experiment, claim in paper.claims:
        shown, record = section(text, f"{prose['title']} {claim.number}"), load(experiment.name)
        verdict = judge(claim, experiment.name, record).verdict.capitalize()
        assert f"{prose['claims'][str(claim.number)]['text']} **{verdict}.**\n" in shown
        rows = [line for line in shown.splitlines() if line.startswith("|")][2:]
        for clause, row in zip(claim.clauses, rows, strict=True):
            estimate = clause.measure(record)
            assert row.startswith(f"| {clause.quantity} |")
            assert f"| {estimate} |".replace("-", "−") in row
            assert row.endswith(f"| {MARKS[clause.judge(estimate)]} |")


@pytest.mark.parametrize("paper", PAPERS, ids=lambda paper: paper.name)
def test_a_papers_figure_follows_from_its_published_tables(paper):
    known = set(pd.read_csv(DATA / "published" / f"{paper.name}.csv")["value"])
    for claim in paper.prose["claims"].values():
        assert any(claim.get("figures", [])) != claim["source"].startswith("no figure")
        for figure in filter(None, claim.get("figures", [])):
            if figure.startswith("about"):  # from the paper's prose
                continue
            value, _, working = figure.replace("−", "-").partition(" = ")
            assert set(map(float, re.findall(r"[\d.]+", working or value))) <= known, figure
            decimals = len(value.partition(".")[2])
            assert f"{eval(working or value):.{decimals}f}" == value, figure


def test_every_failure_has_a_finding_that_fits_its_record():
    claims = pd.read_csv(CLAIMS).query("verdict == 'fails'")
    for paper in PAPERS:
        findings = {claim.number: claim.finding for _, claim in paper.claims if claim.finding}
        assert list(findings) == claims[claims["paper"] == paper.name]["number"].tolist()
        assert [number for number, finding in findings.items() if not finding(load).fits] == []


def test_a_finding_is_withheld_from_a_record_that_does_not_show_it():
    def swapped(experiment):
        record = load(experiment)
        names = {"attention_copy": "uniform_copy", "uniform_copy": "attention_copy"}
        rows = [row | {"system": names.get(row["system"], row["system"])} for row in record.rows]
        return replace(record, rows=rows)

    assert "the tie that the paper reports" in section(committed(), "GLAT 7")
    assert "**Found.** Nothing yet." in section(page(PAPERS[1:2], swapped), "GLAT 7")


def test_every_link_leads_to_a_file_and_a_heading():
    links = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", committed())
    assert len(links) > 57
    for file, anchor in set(links):
        text = (notebooks.SCORECARD.parent / (file or notebooks.SCORECARD.name)).read_text("utf-8")
        headings = re.findall(r"^#+ (.+)", text.lower(), re.MULTILINE)
        assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings]


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """A results folder, and a manual that is not the real one."""
    monkeypatch.setattr(notebooks, "SCORECARD", tmp_path / "docs" / "replication.md")
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def test_only_the_references_own_folder_rewrites_the_manual(elsewhere):
    notebooks.write_scorecard(elsewhere)
    copy = (elsewhere / "replication.md").read_text("utf-8")
    assert not notebooks.SCORECARD.exists()
    assert not re.search(r"\]\([^#]", copy)
    notebooks.write_scorecard(REFERENCE)
    assert section(committed(), "GLAT 7") == section(copy, "GLAT 7") != ""


@pytest.mark.parametrize(
    ("given", "papers", "pages"),
    [
        ({"profile": "reference"}, 4, 1),
        ({"profile": "reference"}, 3, 0),
        ({"profile": "reference", "reference": "quick"}, 4, 0),
        ({"profile": "demo"}, 4, 0),
    ],
)
def test_only_a_whole_reference_run_writes_the_page(given, papers, pages, tmp_path, monkeypatch):
    written = []
    monkeypatch.setattr(notebooks, "_execute", lambda *_: None)
    monkeypatch.setattr(notebooks, "write_scorecard", written.append)
    notebooks.execute_all([(paper, given | {"out": tmp_path}) for paper in PAPERS[-papers:]])
    assert written == [tmp_path] * pages
