"""The quantities that both the tables and the claims read from a record."""

import itertools

import numpy as np
from numpy.typing import NDArray

from genpapers.metrics import bleu as sacre
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.runs.records import NotRecorded, Record

LENGTH_EDGES = (0, 12, 16, 20)  # source subwords: Multi30k's captions are short


def per_sentence(
    record: Record, system: str, setting: str, field: str, split: str = "test"
) -> NDArray:
    """Return one statistic as (seeds, sentences, ...)."""
    return record.array("Evaluation", system, setting, split, field)


def bleu(record: Record, system: str, setting: str = "", split: str = "test") -> Estimate:
    """Return BLEU of the outputs as decoded."""
    return sacre.estimate(per_sentence(record, system, setting, "bleu", split))


def best_setting(record: Record, system: str) -> str:
    """Return a system's best setting on the validation split. No glancing is not a setting."""
    rows = [row for row in record.systems("Evaluation") if row != ("fixed", "0.0")]
    if not (settings := [setting for name, setting in rows if name == system]):
        raise NotRecorded(system)
    return max(settings, key=lambda setting: bleu(record, system, setting, "valid").value)


def repetition(record: Record, system: str, setting: str = "") -> Estimate:
    """Return the per cent of output subwords that equal the one before."""
    repeats, lengths = (per_sentence(record, system, setting, f) for f in ("repeats", "lengths"))
    return ratio(repeats, lengths, scale=100)


def seconds(
    record: Record, system: str, setting: str = "", field: str = "single_seconds"
) -> NDArray:
    """Return the time of each timed sentence or batch, as (1, items)."""
    return np.array([record.data("Timing")[0][field][f"{system} {setting}".strip()]])


def speedup(record: Record, system: str, setting: str = "") -> Estimate:
    """Return greedy AT's latency over a system's, at one sentence per batch."""
    return ratio(seconds(record, "at"), seconds(record, system, setting))


def buckets(lengths: NDArray, edges: tuple[int, ...] = LENGTH_EDGES) -> dict[str, NDArray]:
    """Return a named mask for each range of lengths that is not empty.

    >>> list(buckets(np.array([5, 11, 30])))
    ['0–11', '20+']
    """
    masks = {f"{a}–{b - 1}": (a <= lengths) & (lengths < b) for a, b in itertools.pairwise(edges)}
    masks[f"{edges[-1]}+"] = lengths >= edges[-1]
    return {name: mask for name, mask in masks.items() if mask.any()}


def source_buckets(record: Record) -> dict[str, NDArray]:
    """Sort the test sentences by the length of their source."""
    return buckets(per_sentence(record, "at", "", "source_lengths")[0])


def bleu_by_length(record: Record, system: str) -> dict[str, Estimate]:
    """Return BLEU within each bucket of source lengths, shortest first."""
    counts = per_sentence(record, system, "", "bleu")
    return {name: sacre.estimate(counts * m[:, None]) for name, m in source_buckets(record).items()}


def curve(record: Record, system: str, setting: str, field: str) -> NDArray:
    """Return a quantity that was logged in training, as (seeds, points)."""
    runs = record.data("Training", system, setting)
    return np.array([[point[field] for point in run["curve"]] for run in runs])
