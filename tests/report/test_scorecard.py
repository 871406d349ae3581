"""The scorecard says what the records and the papers' figures do."""

import functools
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from sacrebleu.metrics import BLEU

from genpapers.cli import notebooks, scorecard
from genpapers.cli.papers import PAPERS
from genpapers.datasets import parallel
from genpapers.files import DATA, REFERENCE
from genpapers.glat.report import lowercased
from genpapers.report.claims import judge
from genpapers.report.scorecard import MARKS, page, published
from genpapers.runs import records
from helpers import REPORTS

CLAIMS = REFERENCE / "claims.csv"


@functools.cache
def load(experiment):
    return records.load(records.path(REFERENCE, experiment))


def committed():
    return scorecard.PAGE.read_text("utf-8")


def section(text, heading):
    found = text.partition(f"\n### {heading}\n")[2].partition("\n#")[0]
    return found.replace("\N{NO-BREAK SPACE}", " ")


def test_the_committed_page_is_what_the_records_give():
    assert committed() == scorecard.page(REFERENCE), "run `./run_all.sh reference`"


@pytest.mark.parametrize("paper", REPORTS)
def test_each_claim_shows_the_estimates_and_verdicts_of_its_record(paper):
    theirs, text = published(paper), committed()
    assert list(theirs["claims"]) == [str(claim.number) for claim in REPORTS[paper].claims]
    assert theirs["settings"].keys() == {claim.experiment for claim in REPORTS[paper].claims}
    for claim in REPORTS[paper].claims:
        assert theirs["claims"][str(claim.number)]["experiment"] == claim.experiment
        own, record = section(text, f"{theirs['title']} {claim.number}"), load(claim.experiment)
        assert f"{claim.text} **{judge(claim, record).verdict.capitalize()}.**\n" in own
        rows = [line for line in own.splitlines() if line.startswith("|")][2:]
        for clause, row in zip(claim.clauses, rows, strict=True):
            estimate = clause.measure(record)
            assert row.startswith(f"| {clause.quantity} |")
            assert f"| {estimate} |".replace("-", "−") in row
            assert row.endswith(f"| {MARKS[clause.judge(estimate)]} |")


@pytest.mark.parametrize("paper", REPORTS)
def test_a_papers_figure_follows_from_its_published_tables(paper):
    known = set(pd.read_csv(DATA / "published" / f"{paper}.csv")["value"])
    for claim in published(paper)["claims"].values():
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
    for paper, entry in scorecard.ENTRIES:
        assert list(entry.findings) == claims[claims["paper"] == paper.name]["number"].tolist()
        assert [number for number, find in entry.findings.items() if not find(load).fits] == []


def test_a_finding_is_withheld_from_a_record_that_does_not_show_it():
    def swapped(experiment):
        record = load(experiment)
        names = {"attention_copy": "uniform_copy", "uniform_copy": "attention_copy"}
        rows = [row | {"system": names.get(row["system"], row["system"])} for row in record.rows]
        return replace(record, rows=rows)

    assert "the tie that the paper reports" in section(committed(), "GLAT 7")
    assert "**Found.** Nothing yet." in section(page(scorecard.ENTRIES, CLAIMS, swapped), "GLAT 7")


def test_every_link_leads_to_a_file_and_a_heading():
    links = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", committed())
    assert len(links) > 57
    for file, anchor in set(links):
        text = (scorecard.PAGE.parent / (file or scorecard.PAGE.name)).read_text("utf-8")
        headings = re.findall(r"^#+ (.+)", text.lower(), re.MULTILINE)
        assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings]


def test_the_lowercased_score_is_sacrebleus_on_the_real_references(real_corpora):
    record, kept = load("glat_main"), json.loads(lowercased.FILE.read_bytes())
    found = lowercased.measure(record)
    assert kept["outputs_sha256"] == found["outputs_sha256"], "run scripts/lowercased_bleu.py"
    assert kept["bleu"] == pytest.approx(found["bleu"], abs=2e-3)
    metric = BLEU(lowercase=True, references=[parallel.load("multi30k")["test"].targets])
    runs = record.data("Evaluation", "at_beam", "5")
    scores = [metric.corpus_score(run["test"]["outputs"], None).score for run in runs]
    assert kept["bleu"]["value"] == pytest.approx(sum(scores) / len(scores), abs=1e-3)


def test_the_lowercased_score_is_kept_for_its_own_outputs_only():
    record = load("glat_main")
    assert lowercased.kept(record), "run scripts/lowercased_bleu.py"
    assert not lowercased.kept(replace(record, rows=[r for r in record.rows if r["seed"] == 1]))


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """A results folder with the reference's verdicts, and a manual that is not the real one."""
    monkeypatch.setattr(scorecard, "PAGE", tmp_path / "docs" / "replication.md")
    (tmp_path / "out").mkdir()
    shutil.copy(CLAIMS, tmp_path / "out")
    return tmp_path / "out"


def test_only_the_references_own_folder_rewrites_the_manual(elsewhere):
    scorecard.write(elsewhere)
    copy = (elsewhere / "replication.md").read_text("utf-8")
    assert not scorecard.PAGE.exists()
    assert not re.search(r"\]\([^#]", copy)
    scorecard.write(REFERENCE)
    assert section(committed(), "GLAT 7") == section(copy, "GLAT 7") != ""


@pytest.mark.parametrize(
    ("given", "pages"),
    [
        ({"profile": "reference"}, 1),
        ({"profile": "reference", "reference": "quick"}, 0),
        ({"profile": "demo"}, 0),
    ],
)
def test_only_a_reference_run_writes_the_page_and_once(given, pages, tmp_path, monkeypatch):
    written = []
    monkeypatch.setattr(notebooks, "_execute", lambda *_: None)
    monkeypatch.setattr(scorecard, "write", written.append)
    for paper in PAPERS:
        notebooks.execute(paper, given | {"out": tmp_path})
    assert written == [tmp_path] * pages


def test_a_wheel_writes_no_page(elsewhere, monkeypatch):
    monkeypatch.setattr(scorecard, "IN_CHECKOUT", False)
    for folder in (elsewhere, REFERENCE):
        scorecard.write(folder)
    assert not list(elsewhere.parent.rglob("*.md"))


def test_a_run_of_some_notebooks_writes_no_page(elsewhere):
    shutil.copy(REFERENCE / "quick" / "claims.csv", elsewhere)
    scorecard.write(elsewhere)
    assert not list(elsewhere.parent.rglob("*.md"))


def test_making_the_page_loads_no_plotting_library():
    code = "import sys, genpapers.cli.scorecard; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
