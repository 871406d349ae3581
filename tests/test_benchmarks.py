"""The benchmarks' bookkeeping. No timing is asserted here."""

import csv

import pytest
from benchmarks.__main__ import COLUMNS, record
from benchmarks.measure import Row, check_agreement
from benchmarks.page import PAGE, with_current_tables

from genpapers.files import REFERENCE


def test_a_ratio_above_one_favours_us_in_any_unit():
    assert Row("work", "peer", ours=2, theirs=6, unit="s").ratio == 3
    assert Row("work", "peer", ours=6, theirs=2, unit="tokens/s").ratio == 3


def test_a_row_replaces_only_its_own_last_figures(tmp_path):
    path = tmp_path / "table.csv"
    for peer, seconds in (("a", 1.0), ("b", 2.0), ("a", 3.14159)):
        record(path, {"work": "greedy, batch of 1", "peer": peer, "ours": seconds})
    assert path.read_text("utf-8").splitlines() == [
        "work,peer,ours",
        '"greedy, batch of 1",a,3.142',
        '"greedy, batch of 1",b,2',
    ]


def test_a_peer_that_writes_other_tokens_stops_the_race():
    check_agreement({"ours": (1.0, [[5, 6]]), "peer": (2.0, [[5, 6]])})
    with pytest.raises(RuntimeError, match="peer agrees with us on only 0 of 1"):
        check_agreement({"ours": (1.0, [[5, 6]]), "peer": (2.0, [[5, 7]])})


def test_the_manual_shows_every_measured_row():
    page = PAGE.read_text("utf-8")
    assert page == with_current_tables(page)
    rows = csv.DictReader((REFERENCE / "benchmarks.csv").read_text("utf-8").splitlines())
    assert rows.fieldnames == COLUMNS
    for row in rows:
        assert f"| {row['work']} | {row['peer']} |" in page
