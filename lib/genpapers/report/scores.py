"""Scores as a DataFrame: the one form that tables, figures and `summary.csv` are made from."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd
from markupsafe import Markup

from genpapers.files import DATA
from genpapers.metrics.bootstrap import Estimate
from genpapers.runs.experiment import Experiment
from genpapers.runs.records import Record
from genpapers.runs.scores import Metric, Table

COLUMNS = ["table", "system", "setting", "metric", "value", "low", "high", "seeds", "profile"]
SOURCES = PAPER, REFERENCE, THIS_RUN = "paper", "reference", "this run"
DASH = "–"


@dataclass(frozen=True)
class Source:
    """A table's scores from one place: the paper, the reference or this run.

    `scores` has `COLUMNS`, and in the column `row` the `Row` that declares each system.
    """

    name: str
    scores: pd.DataFrame
    title: str
    note: str


def frame(table: Table, record: Record) -> pd.DataFrame:
    """Return a record's scores as rows of `summary.csv`."""
    rows = []
    for system, setting, metric, x in table.scores(record):
        numbers = (x.value, x.low, x.high) if isinstance(x, Estimate) else (x, math.nan, math.nan)
        seeds = metric.seeds or record.seeds
        rows.append((table.name, system, setting, metric.name, *numbers, seeds, record.profile))
    return pd.DataFrame(rows, columns=COLUMNS).round(3)


def measured(name: str, experiment: Experiment, table: Table, record: Record) -> Source:
    """Return a record's scores, with all that a reader needs to judge them."""
    method = table.method if isinstance(table.method, str) else table.method(record)
    note = f"profile {record.profile}; {record.about}; {seeds(record)}; {method}"
    heading = title(name, record) + (f"\n{table.machine(record)}" if table.machine else "")
    return Source(name, _with_rows(frame(table, record), experiment), heading, note)


def published(paper: str, experiment: Experiment, table: Table) -> Source:
    """Return the paper's own figures for a table, which may be none."""
    rows = _published(paper).query("table == @table.name").reindex(columns=[*COLUMNS, "source"])
    note = "; ".join(filter(None, rows["source"]))
    heading = f"{PAPER}\n{note.split(',')[0]}"
    return Source(PAPER, _with_rows(rows[COLUMNS], experiment), heading, note)


def title(name: str, record: Record) -> str:
    """Return what a figure says above a record's panel."""
    return f"{name}: {record.profile}, {seeds(record)}\n{record.about.split(';')[0]}"


def seeds(record: Record) -> str:
    """Say how many seeds a record has."""
    return f"{record.seeds} seed{'s' * (record.seeds > 1)}"


def select(source: Source, metrics: Sequence[str], systems: Sequence[str] | None) -> Source:
    """Keep these metrics, of these systems or all."""
    kept = source.scores[source.scores["metric"].isin(metrics)]
    return replace(source, scores=kept if systems is None else kept[kept["system"].isin(systems)])


def by_setting(source: Source) -> Source:
    """Return one metric's scores, with each setting in the place of a metric.

    A table of many settings has no room for intervals, so those are left to the plots.
    """
    rows = source.scores
    crowded = {"low": math.nan} if rows["setting"].nunique() > 2 else {}
    return replace(source, scores=rows.assign(metric=rows["setting"], setting="", **crowded))


def side_by_side(sources: Sequence[Source], metrics: Sequence[Metric]) -> pd.DataFrame:
    """Lay scores out as cells, with a row for each system and columns for each source."""
    formats = {metric.name: metric.format for metric in metrics}
    cells: dict[tuple[str, str], dict[tuple[str, str], str]] = {}
    labels = {}
    for source in sorted(sources, key=lambda source: source.name == PAPER):  # our order first
        for score in source.scores.itertuples():
            place = score.system, score.setting
            labels[place] = score.row.title(score.setting)
            cell = _cell(score.value, score.low, score.high, formats[score.metric])
            cells.setdefault(place, {})[source.name, score.metric] = cell
    systems = list(dict.fromkeys(system for system, _ in cells))
    places = sorted(cells, key=lambda place: systems.index(place[0]))
    filled = {column for row in cells.values() for column in row}
    columns = []  # each source's name, a metric's name, and its heading
    for name in SOURCES:
        present = [(name, m.name, m.heading) for m in metrics if (name, m.name) in filled]
        columns += present or [(name, "", "")]  # a source with nothing keeps a column of dashes
    return pd.DataFrame(
        [[cells[place].get(column[:2], DASH) for column in columns] for place in places],
        index=[labels[place] for place in places],
        columns=pd.MultiIndex.from_tuples([(name, heading) for name, _, heading in columns]),
        dtype=object,
    )


def labelled(sources: Sequence[Source]) -> pd.DataFrame:
    """Return the scores of all sources, one a row, with its `source` and its system's `label`."""
    rows = [
        (source.name, score.row.title(score.setting), *score[1 : len(COLUMNS)])
        for source in sources
        for score in source.scores.itertuples(index=False)
    ]
    return pd.DataFrame(rows, columns=["source", "label", *COLUMNS[1:]])


def _cell(value: float, low: float, high: float, number: str) -> str:
    if math.isnan(low):
        return f"{value:{number}}"
    with_interval = Markup('{} <small style="opacity:.65">[{},&nbsp;{}]</small>')
    return with_interval.format(*(f"{x:{number}}" for x in (value, low, high)))


def _with_rows(scores: pd.DataFrame, experiment: Experiment) -> pd.DataFrame:
    return scores.assign(row=[experiment.row(system) for system in scores["system"]])


@functools.cache
def _published(paper: str) -> pd.DataFrame:
    """Read `data/published/<paper>.csv`. A table's first row says where its figures come from."""
    path = DATA / "published" / f"{paper}.csv"
    return pd.read_csv(path, dtype={"setting": str}, keep_default_na=False)
