"""Rows, metrics and tables, each declared once. What is shown or written follows from them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from genpapers.metrics.bootstrap import Estimate
from genpapers.runs.records import NotRecorded, Record

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLACK, ORANGE, SKY, GREEN = "#000000", "#E69F00", "#56B4E9", "#009E73"
BLUE, RED, PINK, GREY = "#0072B2", "#D55E00", "#CC79A7", "#888888"


@dataclass(frozen=True)
class Row:
    """A system: a row of the tables, and a line or a point of the plots.

    Attributes:
        name: in records and in `summary.csv`.
        label: for a reader.
        method: what its experiment makes its jobs from, such as a rule or a search.
        colour: None keeps it out of the plots.
        at: its label at a setting: a template, or a function of the label and the setting.
    """

    name: str
    label: str
    method: Any = None
    colour: str | None = None
    marker: str = "o"
    size: float = 6
    at: str | Callable[[str, str], str] = "{}, {}"

    def title(self, setting: str = "") -> str:
        """Return the label, with the setting if there is one."""
        if not setting:
            return self.label
        return (self.at.format if isinstance(self.at, str) else self.at)(self.label, setting)


@dataclass(frozen=True, eq=False)
class Metric:
    """A column of the tables. Call it with a record, a system and a setting for its value.

    Attributes:
        name: in `summary.csv`.
        heading: for a reader.
        format: of its numbers, as in an f-string.
        measure: takes a record, a system's name and a setting. Where there is nothing to measure,
            it returns None or raises `NotRecorded`. A metric that is only quoted has none.
        seeds: how many it is measured on, if that is not all of the record's.
    """

    name: str
    heading: str
    format: str = ".1f"
    measure: Callable[[Record, str, str], Estimate | float | None] | None = None
    seeds: int | None = None

    def __call__(self, record: Record, system: Row | str, setting: str = "") -> Any:
        name = system.name if isinstance(system, Row) else system
        if (cell := (self, name, setting)) not in record.measured:  # a bootstrap takes a while
            record.measured[cell] = self.measure and self.measure(record, name, setting)
        return record.measured[cell]


@dataclass(frozen=True, eq=False)
class Table:
    """Some metrics of some systems, read from an experiment's record.

    Attributes:
        name: in `summary.csv`, and in the paper's figures in `data/published`.
        cells: yields each system's name and setting, which get every metric; or with a third
            item, the one metric that they get.
        method: how the scores were made, for the footnote.
        machine: what times were taken on, for a figure's title.
        setting: names a setting where it heads a column.
    """

    name: str
    metrics: Sequence[Metric]
    cells: Callable[[Record], Iterable[tuple[str, str] | tuple[str, str, Metric]]]
    method: str | Callable[[Record], str]
    machine: Callable[[Record], str] | None = None
    setting: Callable[[str], str] = str

    def scores(self, record: Record) -> Iterator[tuple[str, str, Metric, Estimate | float]]:
        """Yield the system, setting, metric and value of each cell that the record can fill."""
        for system, setting, *only in self.cells(record):
            for metric in only or self.metrics:
                with suppress(NotRecorded):
                    if (value := metric(record, system, setting)) is not None:
                        yield system, setting, metric, value
