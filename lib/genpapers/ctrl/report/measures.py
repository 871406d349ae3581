"""The quantities that both the tables and the claims read from a record."""

import numpy as np
from numpy.typing import NDArray

from genpapers.metrics import bootstrap
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.runs.records import Record


def kind_of(system: str) -> str:
    """Return the kind of job that judges a row of the control table."""
    return "RealText" if system == "real" else "Control"


def accuracy(record: Record, system: str, verdicts: str = "judged") -> Estimate:
    """Return the per cent of continuations that the judge puts in the domain that was asked for."""
    asked, judged = (record.array(kind_of(system), system, "", f) for f in ("asked", verdicts))
    return ratio(asked == judged, scale=100)


def chance(record: Record, system: str = "ctrl") -> float:
    """Return the accuracy of ignoring the code."""
    return 100 / len(record.data("Control", system)[0]["domains"])


def fluency(record: Record, kind: str, system: str, setting: str = "") -> Estimate | None:
    """Return the perplexity under the other language model, if it was measured."""
    if not record.data(kind, system, setting)[0]["fluency"]:
        return None
    fields = (record.array(kind, system, setting, "fluency", f) for f in ("nats", "tokens"))
    return bootstrap.perplexity(*fields)


def loss(record: Record, code: str, positions: slice = slice(None)) -> Estimate:
    """Return the nats per token of held-out chunks, at these positions."""
    return ratio(record.array("Losses", "", "", code)[..., positions].mean(axis=-1))


def percent(record: Record, kind: str, *path: str) -> Estimate:
    """Return the per cent of a probe's cases that came out true."""
    return ratio(record.array(kind, "", "", *path), scale=100)


def mean(record: Record, kind: str, *path: str) -> Estimate:
    """Return the mean of a probe's values."""
    return ratio(record.array(kind, "", "", *path))


def rep4(record: Record, rule: str, setting: str = "") -> Estimate:
    """Return the mean share of a continuation's 4-grams that are repeats."""
    return ratio(record.array("Repetition", rule, setting, "rep4"))


def ranked(record: Record, texts: str, prior: str = "uniform", rank: int = 0) -> NDArray:
    """Return the index of each text's likeliest domain, or its second, as (seeds, texts)."""
    return record.array("Attribution", "", "", texts, prior)[..., rank]


def attributed(record: Record, texts: str, prior: str) -> Estimate:
    """Return the per cent of texts whose likeliest domain is their own."""
    return ratio(
        ranked(record, texts, prior) == record.array("Attribution", "", "", "true"), scale=100
    )


def to_largest(record: Record, prior: str) -> Estimate:
    """Return the per cent of short texts that are given to the domain with the most data."""
    largest = np.argmax(record.data("Attribution")[0]["priors"]["data_share"])
    return ratio(ranked(record, "short", prior) == largest, scale=100)
