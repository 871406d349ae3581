"""The decoders and the metrics that several experiments share.

In every claim, an ordering holds when the interval of the paired difference lies above zero.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from genpapers.decoding.profiles import DecodingContext
from genpapers.metrics import bleu
from genpapers.metrics.bootstrap import Estimate
from genpapers.runs.records import NotRecorded, Record
from genpapers.runs.scores import BLUE, GREEN, GREY, ORANGE, PINK, RED, Metric, Row
from genpapers.search.strategy import Strategy

NUCLEUS_P = 0.95  # Holtzman et al.'s choice

Values = Sequence | Callable[[DecodingContext], Sequence]


@dataclass(frozen=True)
class Dial:
    """A strategy that depends on a number, with the numbers to try: each is a row's setting."""

    strategy: Callable[[Any], Strategy]
    values: Values = ()


def at(row: Row, values: Values) -> Row:
    """Return a row whose dial is set to these values, or to those that a context gives."""
    return replace(row, method=replace(row.method, values=values))


def strategies(rows: Sequence[Row], context: DecodingContext) -> Iterator[tuple[Row, str, Any]]:
    """Yield each row with a setting and its strategy. A method is a `Dial`, or else a strategy."""
    for row in rows:
        if isinstance(dial := row.method, Dial):
            values = dial.values(context) if callable(dial.values) else dial.values
            yield from ((row, str(value), dial.strategy(value)) for value in values)
        else:
            yield row, "", row.method


def beam(alpha: float) -> Dial:
    """Return beam search of any width, with this length normalisation."""
    return Dial(lambda width: Strategy(width, alpha) if width > 1 else Strategy())


GREEDY = Row("greedy", "greedy", Strategy(), RED)
BEAM = Row("beam", "beam", beam(alpha=1.0), ORANGE, "s", at="{} {}")
PURE = Row("pure", "pure sampling", Strategy(temperature=1.0), GREY, "X")
TEMPERATURE = Row(
    "temperature", "temperature", Dial(lambda t: Strategy(temperature=t)), PINK, "^", at="{} {}"
)
TOP_K = Row("top_k", "top-k", Dial(lambda k: Strategy(top_k=k)), GREEN, "D", at="{} {}")
NUCLEUS = Row("nucleus", "nucleus", Dial(lambda p: Strategy(nucleus=p)), BLUE, at="{} {}")


def settings(record: Record, kind: str, system: str) -> list[str]:
    """Return the numeric settings at which a record has a system, lowest first."""
    if recorded := [setting for name, setting in record.systems(kind) if name == system]:
        return sorted(recorded, key=float)
    raise NotRecorded(system)


def ends(record: Record, kind: str, system: str) -> tuple[str, str]:
    """Return a system's lowest setting and its highest, which must differ."""
    if len(recorded := settings(record, kind, system)) < 2:
        raise NotRecorded("a second setting")
    return recorded[0], recorded[-1]


def _bleu(record: Record, system: str, setting: str) -> Estimate:
    return bleu.estimate(record.array("Translations", system, setting, "bleu"))


BLEU = Metric("bleu", "BLEU", ".1f", _bleu)


def signature(record: Record) -> str:
    """Say how BLEU was computed."""
    [scored, *_] = record.data("Translations", *record.systems("Translations")[0])
    return f"sacreBLEU {scored['signature']}"


def timed_on(kind: str) -> Callable[[Record], str]:
    """Return a function that says on what machine a record's job of this kind ran."""
    return lambda record: f"timed on {record.data(kind, *record.systems(kind)[0])[0]['machine']}"
