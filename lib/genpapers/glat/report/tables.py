"""The scores of each table."""

from collections.abc import Iterator

import numpy as np

from genpapers.glat.report import measures
from genpapers.glat.report.measures import bleu, per_sentence, seconds
from genpapers.metrics import bleu as sacre
from genpapers.metrics.bootstrap import ratio
from genpapers.report.scores import Score, Table
from genpapers.runs.records import Record


def main(record: Record) -> Iterator[Score]:
    """Quality, repetition and speed of every system."""
    nat, at = bleu(record, "nat"), bleu(record, "at")
    for row in _main_rows(record):
        data, score = record.data("Evaluation", *row)[0], bleu(record, *row)
        yield Score(*row, "bleu", score)
        cleaned = per_sentence(record, *row, "bleu_without_repeats")
        yield Score(*row, "bleu_without_repeats", sacre.estimate(cleaned))
        if row[0] != "nat":
            yield Score(*row, "bleu_over_nat", score - nat)
        if row[0] != "at":
            yield Score(*row, "bleu_over_at", score - at)
        if "test2017" in data:
            yield Score(*row, "bleu_2017", bleu(record, *row, "test2017"))
        if "grammatical" in data["test"]:
            right = per_sentence(record, *row, "grammatical")
            yield Score(*row, "grammatical", ratio(right, scale=100))
        yield Score(*row, "repetition", measures.repetition(record, *row))
        yield from _speed(record, *row)


def _main_rows(record: Record) -> list[tuple[str, str]]:
    rows = record.systems("Evaluation")
    return [row for row in rows if row[1] not in ("true_length", "no_penalty")]


def _speed(record: Record, system: str, setting: str) -> Iterator[Score]:
    at, own = (
        seconds(record, *row, "batch_seconds").sum() for row in (("at", ""), (system, setting))
    )
    for metric, value in {
        "latency_ms": ratio(seconds(record, system, setting), scale=1000),
        "speedup": measures.speedup(record, system, setting),
        "throughput": sum(record.data("Timing")[0]["batch_sizes"]) / own,
        "batched_speedup": at / own,
    }.items():
        yield Score(system, setting, metric, value, seeds=1)


def lengths(record: Record) -> Iterator[Score]:
    """How often the length is right, and what the true length would be worth."""
    for system in ("nat", "glat"):
        predicted, true = (per_sentence(record, system, "", f) for f in ("lengths", "true_lengths"))
        yield Score(system, "", "length_exact", ratio(predicted == true, scale=100))
        yield Score(system, "", "length_within_2", ratio(abs(predicted - true) <= 2, scale=100))
        yield Score(system, "", "bleu", bleu(record, system))
        yield Score(system, "", "bleu_true_length", bleu(record, system, "true_length"))


def blank_penalty(record: Record) -> Iterator[Score]:
    """The penalty that validation chose for each CTC model, and what it is worth."""
    for system, _ in record.systems("BlankPenalty"):
        chosen = [data["penalty"] for data in record.data("BlankPenalty", system)]
        yield Score(system, "", "blank_penalty", sum(chosen) / len(chosen))
        yield Score(system, "", "bleu_no_penalty", bleu(record, system, "no_penalty"))
        yield Score(system, "", "bleu", bleu(record, system))


def source_length(record: Record) -> Iterator[Score]:
    """BLEU in each bucket of source lengths."""
    found = {
        name: measures.bleu_by_length(record, name) for name in ("at", "nat", "glat", "glat_ctc")
    }
    for system, scores in found.items():
        for bucket, mask in measures.source_buckets(record).items():
            yield Score(system, bucket, "bleu", scores[bucket])
            yield Score(system, bucket, "sentences", mask.sum())
            for other in {"glat": ("nat", "at")}.get(system, ()):
                gain = scores[bucket] - found[other][bucket]
                yield Score(system, bucket, f"bleu_over_{other}", gain)


def latency(record: Record) -> Iterator[Score]:
    """Milliseconds for one sentence, by the length of its source."""
    timed = np.array(record.data("Timing")[0]["source_lengths"])
    for system, setting in _main_rows(record):
        if system in ("at", "at_shallow", "nat", "glat", "glat_ctc", "glat_npd"):
            for bucket, mask in measures.buckets(timed, (0, 10, 15, 20, 25)).items():
                mean = ratio(seconds(record, system, setting)[:, mask], scale=1000)
                yield Score(system, bucket, "latency_ms", mean, seeds=1)


def glanced(record: Record) -> Iterator[Score]:
    """The per cent of slots that the first pass got wrong, and that were shown, over training."""
    for system, setting in record.systems("Training"):
        progress = measures.curve(record, system, setting, "progress")[0]
        for metric in ("wrong", "glanced"):
            shares = 100 * measures.curve(record, system, setting, metric).mean(axis=0)
            for done, share in zip(progress, shares, strict=True):
                yield Score(system, f"{done:.3f}", metric, share)


def _ablation(name: str, baseline: tuple[str | None, str | None]) -> Table:
    """BLEU, and the paired difference from a baseline row. None stands for the row's own name."""

    def scores(record: Record) -> Iterator[Score]:
        for row in record.systems("Evaluation"):
            yield Score(*row, "bleu", bleu(record, *row))
            yield Score(*row, "bleu_valid", bleu(record, *row, "valid").value)
            system, setting = (
                own if b is None else b for own, b in zip(row, baseline, strict=True)
            )
            if (system, setting) != row:
                yield Score(*row, "difference", bleu(record, *row) - bleu(record, system, setting))

    return Table(name, name, scores, _signature)


def _signature(record: Record) -> str:
    return (
        f"sacreBLEU {record.data('Evaluation', *record.systems('Evaluation')[0])[0]['signature']}"
    )


def _timing(record: Record) -> str:
    machine = record.data("Timing")[0]["machine"]
    return f"first seed timed in float32 on {machine}; single sentences use one CPU thread"


def _machine(record: Record) -> str:
    return f"timed on {record.data('Timing')[0]['machine'].split(',')[0]}"


MAIN = Table("glat_main", "glat_main", main, lambda r: f"{_signature(r)}; {_timing(r)}", _machine)
LENGTHS = Table("glat_lengths", "glat_main", lengths, _signature)
BLANK_PENALTY = Table("glat_blank_penalty", "glat_main", blank_penalty, _signature)
SOURCE_LENGTH = Table("glat_source_length", "glat_main", source_length, _signature)
LATENCY = Table("glat_latency", "glat_main", latency, _timing, _machine)
GLANCED = Table("glat_glanced", "glat_main", glanced, lambda _: "training batches")
RATIO = _ablation("glat_ratio", ("adaptive", "0.3"))
SELECTION = _ablation("glat_selection", ("random", None))
DISTANCE = _ablation("glat_distance", ("hamming", None))
MASKING = _ablation("glat_masking", ("glat", None))
COPYING = _ablation("glat_copying", ("uniform_copy", None))
DISTILLATION = _ablation("glat_distillation", (None, "raw"))
PASSES = _ablation("glat_passes", (None, "1"))

ALL = [
    MAIN, LENGTHS, BLANK_PENALTY, SOURCE_LENGTH, LATENCY, GLANCED,
    RATIO, SELECTION, DISTANCE, MASKING, COPYING, DISTILLATION, PASSES,
]  # fmt: skip
