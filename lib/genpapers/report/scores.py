"""Scores: the one form that tables, figures and `summary.csv` are all made from."""

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import pandas as pd

from genpapers.files import DATA
from genpapers.metrics.bootstrap import Estimate
from genpapers.runs.records import Record

COLUMNS = ["table", "system", "setting", "metric", "value", "low", "high", "seeds", "profile"]
SOURCES = PAPER, REFERENCE, THIS_RUN = "paper", "reference", "this run"


@dataclass(frozen=True)
class Score:
    """One number of a table. `seeds` is given only where it is not the record's."""

    system: str
    setting: str
    metric: str
    value: Estimate | float
    seeds: int | None = None


@dataclass(frozen=True)
class Table:
    """How to get a table's scores from an experiment's record, and what to say of their making."""

    name: str
    experiment: str
    scores: Callable[[Record], Iterable[Score]]
    method: Callable[[Record], str]  # for the footnote
    machine: Callable[[Record], str] | None = None  # for a figure's title, if it shows times

    def frame(self, record: Record) -> pd.DataFrame:
        """Return the scores as rows of `summary.csv`."""
        rows = []
        for score in self.scores(record):
            x = score.value
            numbers = (
                (x.value, x.low, x.high) if isinstance(x, Estimate) else (x, math.nan, math.nan)
            )
            names = (self.name, score.system, score.setting, score.metric)
            rows.append((*names, *numbers, score.seeds or record.seeds, record.profile))
        return pd.DataFrame(rows, columns=COLUMNS).round(3)


@dataclass(frozen=True)
class Source:
    """A table's scores from one place: the paper, the reference or this run."""

    name: str
    scores: pd.DataFrame
    title: str
    note: str


def measured(name: str, table: Table, record: Record) -> Source:
    """Return a record's scores, with all that a reader needs to judge them."""
    note = f"profile {record.profile}; {record.about}; {_seeds(record)}; {table.method(record)}"
    heading = title(name, record) + (f"\n{table.machine(record)}" if table.machine else "")
    return Source(name, table.frame(record), heading, note)


def title(name: str, record: Record) -> str:
    """Return what a figure says above a record's panel."""
    return f"{name}: {record.profile}, {_seeds(record)}\n{record.about.split(';')[0]}"


def _seeds(record: Record) -> str:
    return f"{record.seeds} seed{'s' * (record.seeds > 1)}"


def by_setting(source: Source, metric: str) -> Source:
    """Return one metric's scores, with each setting in the place of a metric.

    A table of many settings has no room for intervals, so those are left to the plots.
    """
    rows = source.scores[source.scores["metric"] == metric]
    crowded = {"low": math.nan} if rows["setting"].nunique() > 2 else {}
    return replace(source, scores=rows.assign(metric=rows["setting"], setting="", **crowded))


def published(paper: str, table: Table) -> Source:
    """Return the paper's own figures for a table, which may be none."""
    rows = _published(paper).query("table == @table.name").reindex(columns=[*COLUMNS, "source"])
    note = "; ".join(filter(None, rows["source"]))
    return Source(PAPER, rows[COLUMNS], f"{PAPER}\n{note.split(',')[0]}", note)


@functools.cache
def _published(paper: str) -> pd.DataFrame:
    """Read `data/published/<paper>.csv`. A table's first row says where its figures come from."""
    path = DATA / "published" / f"{paper}.csv"
    return pd.read_csv(path, dtype={"setting": str}, keep_default_na=False)
