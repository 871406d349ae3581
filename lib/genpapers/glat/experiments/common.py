"""The rows and metrics that GLAT's experiments share, and how their claims are worded.

An ordering holds when the interval of the paired difference lies above zero, whatever its size.
Where a claim says "far" or "much" of BLEU, the difference must reach about half the paper's. A tie
holds when the interval lies within `TIE` BLEU of zero.
"""

import numpy as np
from numpy.typing import NDArray

from genpapers.glat import methods
from genpapers.glat.decoding import NPD_CANDIDATES, Decoding
from genpapers.metrics import bleu
from genpapers.metrics.bootstrap import Estimate
from genpapers.runs.claims import Clause
from genpapers.runs.records import Record
from genpapers.runs.scores import BLACK, BLUE, GREEN, ORANGE, PINK, SKY, Metric, Row

TIE = 1.0
NPD = Decoding(candidates=NPD_CANDIDATES)


def variant(label: str, setting: str) -> str:
    """Name a row at a setting, which may be "npd" or a number of passes."""
    if setting.isdecimal():
        return f"{label}, {setting} pass{'es' * (setting != '1')}"
    return f"{label} + NPD" if setting == "npd" else f"{label}, {setting}"


AT = Row("at", "AT, greedy", methods.AT, BLACK)
MASK_PREDICT = Row("mask_predict", "Mask-Predict", methods.MASK_PREDICT, PINK, "X", at=variant)
NAT = Row("nat", "NAT", methods.NAT, ORANGE, "v")
GLAT = Row("glat", "GLAT", methods.GLAT, BLUE, at=variant)
GLAT_CTC = Row("glat_ctc", "GLAT + CTC", methods.GLAT_CTC, GREEN, "D")
GLAT_NPD = Row("glat_npd", "GLAT + NPD", methods.GLAT, SKY, "s", at=variant)


def per_sentence(
    record: Record, system: str, setting: str, field: str, split: str = "test"
) -> NDArray:
    """Return one statistic of a system's outputs, as (seeds, sentences, ...)."""
    return record.array("Evaluation", system, setting, split, field)


def bleu_on(name: str, heading: str, split: str = "test", field: str = "bleu") -> Metric:
    """Return the metric of BLEU on one split."""

    def measure(record: Record, system: str, setting: str) -> Estimate:
        return bleu.estimate(per_sentence(record, system, setting, field, split))

    return Metric(name, heading, ".1f", measure)


BLEU = bleu_on("bleu", "BLEU")
VALIDATION_BLEU = bleu_on("bleu_valid", "validation BLEU", "valid")


def curve(record: Record, system: str, setting: str, field: str) -> NDArray:
    """Return a quantity that was logged in training, as (seeds, points)."""
    runs = record.data("Training", system, setting)
    return np.array([[point[field] for point in run["curve"]] for run in runs])


def signature(record: Record) -> str:
    """Say how BLEU was computed."""
    [scored, *_] = record.data("Evaluation", *record.systems("Evaluation")[0])
    return f"sacreBLEU {scored['signature']}"


def gap(first: Row | tuple[Row, str], second: Row | tuple[Row, str], **bounds: float) -> Clause:
    """Return a clause about two rows' difference in BLEU; by default, that it is above zero."""
    (a, at_a), (b, at_b) = ((row, "") if isinstance(row, Row) else row for row in (first, second))
    return Clause(
        f"BLEU of {a.title(at_a)} minus {b.title(at_b)}",
        lambda record: BLEU(record, a, at_a) - BLEU(record, b, at_b),
        **(bounds or {"above": 0}),
    )


def tie(first: Row, second: Row) -> Clause:
    """Return the clause that two rows are about as good."""
    return gap(first, second, above=-TIE, below=TIE)
