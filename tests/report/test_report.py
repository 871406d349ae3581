import io
import re

import numpy as np
import pandas as pd
import pytest

from genpapers.errors import UserError
from genpapers.glat.experiments import ablations
from genpapers.metrics.bootstrap import Estimate
from genpapers.report import scores, summary, tables, views
from genpapers.runs.claims import Claim, Clause, judge
from genpapers.runs.experiment import Experiment
from genpapers.runs.records import Record
from genpapers.runs.scores import Metric, Table


def record(profile="quick", rows=(), jobs=None):
    return Record("toy", profile, "a corpus", list(rows) or [{"seed": 1}], jobs or {})


def between(low, high):
    return lambda record: Estimate((low + high) / 2, np.array([low] * 50 + [high] * 50))


def verdict(*clauses, profile="quick"):
    return judge(Claim(1, clauses), "toy", record(profile))


@pytest.mark.parametrize(
    ("interval", "ordering", "tie"),
    [
        ((0.1, 0.9), "holds", "holds"),
        ((-0.5, 0.5), "undecided", "holds"),
        ((0.5, 1.5), "holds", "undecided"),
        ((1.1, 2.0), "holds", "fails"),
        ((-3.0, -1.5), "fails", "fails"),
        ((0.0, 0.0), "fails", "holds"),
    ],
)
def test_a_verdict_follows_the_whole_interval(interval, ordering, tie):
    assert verdict(Clause("", between(*interval), above=0)).verdict == ordering
    assert verdict(Clause("", between(*interval), above=-1, below=1)).verdict == tie


def test_a_claim_is_as_weak_as_its_weakest_tested_clause():
    holds, open_, fails = (Clause("", between(*i), above=0) for i in ((1, 2), (-1, 1), (-2, -1)))
    missing = Clause(
        "gain", lambda _: record(rows=[{"system": "", "setting": ""}]).data("X", "ctc")
    )
    assert verdict(holds, open_).verdict == "undecided"
    assert verdict(holds, open_, fails).verdict == "fails"
    assert verdict(missing).verdict == verdict(holds, profile="demo").verdict == "not run"
    assert verdict(fails, missing).verdict == "fails"
    partial = verdict(holds, missing)
    assert (partial.verdict, partial.lines()[1]) == (
        "undecided",
        "gain: not tested, as ctc was not run",
    )


def test_a_measure_that_a_record_lacks_leaves_its_clause_untested():
    rows, job = [{"system": "", "setting": "", "key": "k"}], {"kind": "X", "data": {"old": [1]}}
    clause = Clause("gain", lambda found: found.array("X", "", "", "new"))
    found = judge(Claim(1, [clause]), "toy", record(rows=rows, jobs={"k": job}))
    assert found.lines() == ["gain: not tested, as the measure new was not run"]


def test_the_best_setting_is_chosen_on_validation_data():
    good, bad = [[4, 3, 2, 1, 4, 4]], [[1, 0, 0, 0, 4, 4]]
    splits = {"0.0": (good, good), "0.1": (bad, good), "0.2": (good, bad)}
    rows = [{"system": "fixed", "setting": s, "seed": 1, "key": s} for s in splits]
    jobs = {
        setting: {"kind": "Evaluation", "data": {"valid": {"bleu": valid}, "test": {"bleu": test}}}
        for setting, (valid, test) in splits.items()
    }
    tried = record(rows=rows, jobs=jobs)
    assert (
        ablations.best(ablations.FIXED)(tried).value == ablations.BLEU(tried, "fixed", "0.2").value
    )
    assert ablations.BLEU(tried, "fixed", "0.2").value < ablations.BLEU(tried, "fixed", "0.1").value


def test_a_table_keeps_its_sources_apart_and_dashes_what_is_missing():
    def source(name, values):
        metric = Metric("m", "M", ".1f", lambda _, system, setting: values[system])
        declared = Table("t", [metric], lambda _: [(each, "") for each in values], "a signature")
        return scores.measured(name, Experiment("toy", None, None, None), declared, record())

    sources = [
        source("reference", {"a": 1.0, "<b>": 2.0}),
        source("this run", {"a": between(2, 4)(None), "<b>": None}),
    ]
    notes = {each.name: each.note for each in sources}
    html = tables.html(scores.side_by_side(sources, [Metric("m", "M")]), notes)
    table = pd.read_html(io.StringIO(html))[0]
    assert [source for source, _ in table.columns[1:]] == ["paper", "reference", "this run"]
    cells = [[re.sub(r"\s", " ", str(cell)) for cell in row] for row in table.to_numpy()]
    assert cells == [["a", "–", "1.0", "3.0 [2.0, 4.0]"], ["<b>", "–", "2.0", "–"]]
    assert "profile quick; a corpus; 1 seed; a signature" in html


def test_a_sentence_stays_text_in_a_view():
    html = views.grid([("<i>", ["<script>", ("<pad>", "faint")])]) + views.caption("<img>")
    assert not re.search("<(i|script|pad|img)>", html)


def test_a_notebook_replaces_only_its_own_rows_of_a_summary(tmp_path):
    path = tmp_path / "summary.csv"
    for table, setting in [("a", "0.10"), ("b", "NA"), ("a", "0.20"), ("c", "")]:
        summary.replace_rows(
            path, pd.DataFrame({"table": [table], "setting": [setting]}), "table", [table]
        )
    assert path.read_text() == "table,setting\na,0.20\nb,NA\nc,\n"
    path.write_text("table;setting\nb;NA\n")  # as some spreadsheets save it
    with pytest.raises(UserError, match="other columns"):
        summary.replace_rows(path, pd.DataFrame({"table": [], "setting": []}), "table", ["a"])
