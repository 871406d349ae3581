"""The main experiment: quality, repetition and speed. The paper's Tables 1, 2 and Figures 3, 4."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from genpapers.glat import methods
from genpapers.glat.decoding import Decoding
from genpapers.glat.experiments.common import (
    AT,
    BLEU,
    GLAT,
    GLAT_CTC,
    GLAT_NPD,
    MASK_PREDICT,
    NAT,
    NPD,
    TIE,
    VALIDATION_BLEU,
    bleu_on,
    curve,
    gap,
    per_sentence,
    signature,
    tie,
)
from genpapers.glat.jobs import BlankPenalty, Evaluation
from genpapers.glat.probes import Timing, Traces
from genpapers.glat.profiles import GlatContext, evaluate
from genpapers.metrics import bleu
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.runs.claims import Claim, Clause, Finding, Load, Measure, Result
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.records import Record
from genpapers.runs.scores import BLACK, BLUE, GREEN, GREY, RED, SKY, Metric, Row, Table

AT_BEAM = Row("at_beam", "AT, beam", methods.AT, BLACK, "s", at="{} {}")
AT_SHALLOW = Row("at_shallow", "AT, one-layer decoder", methods.AT, GREY, "P")
CTC = Row("ctc", "CTC", methods.CTC, RED, "^")
SELF_RANKED = Row("glat_npd_self", "GLAT + NPD, self-ranked", methods.GLAT, SKY, "h")
DISTILLED = Row("glat_distilled", "GLAT, distilled", methods.GLAT, BLUE, "*", 11)
CTC_DISTILLED = Row("glat_ctc_distilled", "GLAT + CTC, distilled", methods.GLAT_CTC, GREEN, "*", 11)


def jobs(context: GlatContext) -> Jobs:
    """Score and time every system; then diagnose some, in jobs that are no rows of the table."""
    at, nat, glat, glat_ctc = (context.train(r.name, r.method) for r in (AT, NAT, GLAT, GLAT_CTC))
    systems = {(AT, ""): Evaluation(at)}
    for width in context.sweep("beam_widths", (5,)):
        systems[AT_BEAM, str(width)] = Evaluation(at, Decoding(beam=width))
    if context.whole:
        # About as many weights: an encoder layer is smaller, so there is one more layer in all.
        layers = at.size.encoder_layers + at.size.decoder_layers
        size = replace(at.size, encoder_layers=layers, decoder_layers=1)
        systems[AT_SHALLOW, ""] = Evaluation(replace(at, size=size, name=AT_SHALLOW.name))
        masked = context.train(MASK_PREDICT.name, MASK_PREDICT.method)
        for passes in (1, 4, 10):
            systems[MASK_PREDICT, str(passes)] = Evaluation(masked, Decoding(passes=passes))
        systems[CTC, ""] = evaluate(context.train(CTC.name, CTC.method))
    systems[NAT, ""] = evaluate(nat)
    systems[GLAT, ""] = evaluate(glat)
    systems[GLAT_CTC, ""] = evaluate(glat_ctc)
    systems[GLAT_NPD, ""] = Evaluation(glat, NPD, reranker=at)
    systems[SELF_RANKED, ""] = Evaluation(glat, NPD)
    if context.whole:
        for row, student in ((DISTILLED, GLAT), (CTC_DISTILLED, GLAT_CTC)):
            systems[row, ""] = evaluate(context.distil(student.name, row.method))

    systems = {place: replace(job, in_full=True) for place, job in systems.items()}
    yield from ((row, setting, job) for (row, setting), job in systems.items())
    for (row, _), job in systems.items():
        if row in (NAT, GLAT):
            yield row, "true_length", Evaluation(job.model, true_length=True)
        if job.blank_penalty:
            yield row, "no_penalty", Evaluation(job.model)
            yield row, "", job.blank_penalty
    yield GLAT, "", glat
    yield GLAT_CTC, "", glat_ctc
    if context.first:
        names = tuple(f"{row.name} {setting}".strip() for row, setting in systems)
        timed = context.setup.timed_sentences
        yield "", "", Timing(names, tuple(systems.values()), timed, context.machine)
        yield "", "", Traces(at, glat, BlankPenalty(glat_ctc))


# Quality and speed


def _systems(record: Record) -> list[tuple[str, str]]:
    rows = record.systems("Evaluation")
    return [row for row in rows if row[1] not in ("true_length", "no_penalty")]


def _over(other: Row, heading: str) -> Metric:
    def measure(record: Record, system: str, setting: str) -> Estimate | None:
        return None if system == other.name else BLEU(record, system, setting) - BLEU(record, other)

    return Metric(f"bleu_over_{other.name}", heading, "+.1f", measure)


def _grammatical(record: Record, system: str, setting: str) -> Estimate:
    return ratio(per_sentence(record, system, setting, "grammatical"), scale=100)


def _repetition(record: Record, system: str, setting: str) -> Estimate:
    """The per cent of output subwords that equal the one before."""
    repeats, lengths = (per_sentence(record, system, setting, f) for f in ("repeats", "lengths"))
    return ratio(repeats, lengths, scale=100)


def _seconds(record: Record, system: str, setting: str = "", of: str = "single") -> NDArray:
    """The time of each "single" sentence or each "batch", as (1, items)."""
    return np.array([record.data("Timing")[0][f"{of}_seconds"][f"{system} {setting}".strip()]])


def _latency(record: Record, system: str, setting: str) -> Estimate:
    return ratio(_seconds(record, system, setting), scale=1000)


def _speedup(record: Record, system: str, setting: str) -> Estimate:
    return ratio(_seconds(record, "at"), _seconds(record, system, setting))


def _throughput(record: Record, system: str, setting: str) -> float:
    sentences = sum(record.data("Timing")[0]["batch_sizes"])
    return sentences / _seconds(record, system, setting, "batch").sum()


def _batched_speedup(record: Record, system: str, setting: str) -> float:
    return _throughput(record, system, setting) / _throughput(record, "at", "")


def _timing(record: Record) -> str:
    machine = record.data("Timing")[0]["machine"]
    return f"first seed timed in float32 on {machine}; single sentences use one CPU thread"


def _machine(record: Record) -> str:
    return f"timed on {record.data('Timing')[0]['machine'].split(',')[0]}"


OVER_NAT, OVER_AT = _over(NAT, "over NAT"), _over(AT, "over greedy AT")
REPETITION = Metric("repetition", "repeats, %", ".1f", _repetition)
LATENCY_MS = Metric("latency_ms", "latency, ms", ".1f", _latency, seeds=1)
SPEEDUP = Metric("speedup", "speed-up", ".1f", _speedup, seeds=1)
TABLE = Table(
    "glat_main",
    [
        BLEU,
        bleu_on("bleu_without_repeats", "BLEU, repeats removed", field="bleu_without_repeats"),
        OVER_NAT,
        OVER_AT,
        bleu_on("bleu_2017", "BLEU, test 2017", "test2017"),
        Metric("grammatical", "wholly right, %", ".0f", _grammatical),
        REPETITION,
        LATENCY_MS,
        SPEEDUP,
        Metric("throughput", "batched, sentences/s", ",.0f", _throughput, seeds=1),
        Metric("batched_speedup", "batched speed-up", ".1f", _batched_speedup, seeds=1),
    ],
    _systems,
    lambda record: f"{signature(record)}; {_timing(record)}",
    _machine,
)


# Diagnoses: the predicted length, CTC's blank penalty, and how much is glanced at


def _length_within(name: str, heading: str, tokens: int) -> Metric:
    def measure(record: Record, system: str, setting: str) -> Estimate:
        predicted, true = (per_sentence(record, system, "", f) for f in ("lengths", "true_lengths"))
        return ratio(abs(predicted - true) <= tokens, scale=100)

    return Metric(name, heading, ".0f", measure)


def _bleu_with(setting: str, heading: str) -> Metric:
    return Metric(f"bleu_{setting}", heading, ".1f", lambda r, name, _: BLEU(r, name, setting))


def _mean_penalty(record: Record, system: str, setting: str) -> float:
    return record.array("BlankPenalty", system, setting, "penalty").mean()


def _logged(field: str) -> Metric:
    """The per cent of slots that were "wrong" or "glanced"; the setting says when."""

    def measure(record: Record, system: str, setting: str) -> float:
        point = _progress(record, system).index(setting)
        return 100 * curve(record, system, "", field).mean(axis=0)[point]

    return Metric(field, f"{field}, %", ".1f", measure)


def _progress(record: Record, system: str) -> list[str]:
    return [f"{done:.3f}" for done in curve(record, system, "", "progress")[0]]


def _curves(record: Record) -> Iterator[tuple[str, str, Metric]]:
    for (system, _), metric in itertools.product(record.systems("Training"), GLANCED.metrics):
        yield from ((system, done, metric) for done in _progress(record, system))


LENGTHS = Table(
    "glat_lengths",
    [
        _length_within("length_exact", "length right, %", 0),
        _length_within("length_within_2", "within 2, %", 2),
        BLEU,
        _bleu_with("true_length", "BLEU at the true length"),
    ],
    lambda _: [("nat", ""), ("glat", "")],
    signature,
)
BLANK_PENALTY = Table(
    "glat_blank_penalty",
    [
        Metric("blank_penalty", "mean penalty", ".1f", _mean_penalty),
        _bleu_with("no_penalty", "BLEU with no penalty"),
        BLEU,
    ],
    lambda record: record.systems("BlankPenalty"),
    signature,
)
GLANCED: Table = Table(
    "glat_glanced", [_logged("wrong"), _logged("glanced")], _curves, "training batches"
)


# By the length of the source. A setting is a range of lengths, in subwords.


def buckets(lengths: NDArray, edges: tuple[int, ...]) -> dict[str, NDArray]:
    """Return a named mask for each range of lengths that is not empty.

    >>> list(buckets(np.array([5, 11, 30]), (0, 12, 16, 20)))
    ['0–11', '20+']
    """
    masks = {f"{a}–{b - 1}": (a <= lengths) & (lengths < b) for a, b in itertools.pairwise(edges)}
    masks[f"{edges[-1]}+"] = lengths >= edges[-1]
    return {name: mask for name, mask in masks.items() if mask.any()}


def _test_buckets(record: Record) -> dict[str, NDArray]:
    return buckets(per_sentence(record, "at", "", "source_lengths")[0], (0, 12, 16, 20))


def _timed_buckets(record: Record) -> dict[str, NDArray]:
    return buckets(np.array(record.data("Timing")[0]["source_lengths"]), (0, 10, 15, 20, 25))


def _bleu_within(record: Record, system: str, bucket: str) -> Estimate:
    within = _test_buckets(record)[bucket]
    return bleu.estimate(per_sentence(record, system, "", "bleu") * within[:, None])


def _glat_over(other: Row, like: Metric) -> Metric:
    def measure(record: Record, system: str, bucket: str) -> Estimate | None:
        if system != GLAT.name:
            return None
        return BLEU_WITHIN(record, GLAT, bucket) - BLEU_WITHIN(record, other, bucket)

    return replace(like, measure=measure)


def _latency_within(record: Record, system: str, bucket: str) -> Estimate:
    return ratio(_seconds(record, system)[:, _timed_buckets(record)[bucket]], scale=1000)


def _timed(record: Record) -> Iterator[tuple[str, str]]:
    shown = [row.name for row in (AT, AT_SHALLOW, NAT, GLAT, GLAT_CTC, GLAT_NPD)]
    systems = (system for system, _ in _systems(record) if system in shown)
    return itertools.product(systems, _timed_buckets(record))


BLEU_WITHIN = replace(BLEU, measure=_bleu_within)
SOURCE_LENGTH = Table(
    "glat_source_length",
    [
        BLEU_WITHIN,
        Metric(
            "sentences", "sentences", ".0f", lambda r, _, bucket: _test_buckets(r)[bucket].sum()
        ),
        _glat_over(NAT, OVER_NAT),
        _glat_over(AT, OVER_AT),
    ],
    lambda record: itertools.product(("at", "nat", "glat", "glat_ctc"), _test_buckets(record)),
    signature,
)
LATENCY = Table(
    "glat_latency", [replace(LATENCY_MS, measure=_latency_within)], _timed, _timing, _machine
)


# The claims


def _by_length(record: Record, row: Row) -> list[Estimate]:
    """BLEU in each bucket, from the shortest sources to the longest."""
    return [BLEU_WITHIN(record, row, bucket) for bucket in _test_buckets(record)]


def _lead(first: Row, second: Row, bucket: int) -> Measure:
    return lambda r: _by_length(r, first)[bucket] - _by_length(r, second)[bucket]


def _widening(row: Row) -> Measure:
    """How much further a system trails AT on the longest sources than on the shortest."""
    return lambda r: _lead(AT, row, -1)(r) - _lead(AT, row, 0)(r)


def _speed_over(first: Row, second: Row) -> Measure:
    return lambda r: SPEEDUP(r, first) / SPEEDUP(r, second)


def _more_repeats(first: Row, second: Row) -> Clause:
    name = f"per cent repeats of {first.label} minus {second.label}"
    return Clause(name, lambda r: REPETITION(r, first) - REPETITION(r, second), above=0)


def _why_glancing_helps_ctc(load: Load) -> Finding:
    record = load("glat_main")
    plain = BLEU(record, GLAT_CTC, "no_penalty") - BLEU(record, CTC, "no_penalty")
    valid = VALIDATION_BLEU(record, GLAT_CTC) - VALIDATION_BLEU(record, CTC)
    unfit = 100 * curve(record, "glat_ctc", "", "unfit").mean()
    values = {"plain": plain, "valid": valid, "unfit": unfit}
    return Finding(values, fits=min(plain.low, valid.low) > 1 and unfit < 1)


def _why_no_length_is_won(load: Load) -> Finding:
    rows = (AT, NAT, GLAT, GLAT_NPD, DISTILLED)
    at, nat, glat, npd, distilled = (_by_length(load("glat_main"), row) for row in rows)
    gaps = {"npd": npd[0] - at[0], "distilled": distilled[0] - at[0]}
    shares = {
        f"{name}_{which}": 100 * (scores[end] / at[end]).value
        for name, scores in (("nat", nat), ("glat", glat))
        for which, end in (("short", 0), ("long", -1))
    }
    far_behind = all((ours - theirs).high < -3 for ours, theirs in zip(glat, at, strict=True))
    narrowed = all(each.value > (glat[0] - at[0]).value for each in gaps.values())
    return Finding(gaps | shares, fits=far_behind and narrowed)


CLAIMS = [
    Claim(1, [gap(AT, GLAT), gap(GLAT, NAT)]),
    Claim(
        2,
        [
            Clause("GLAT's speed over NAT's", _speed_over(GLAT, NAT), above=0.9, below=1.1),
            Clause("GLAT's speed over greedy AT's", lambda r: SPEEDUP(r, GLAT), above=5),
        ],
    ),
    Claim(8, [_more_repeats(NAT, GLAT), _more_repeats(GLAT, GLAT_NPD)]),
    Claim(
        9,
        [
            gap(GLAT_NPD, GLAT),
            Clause("NPD's speed over GLAT's", _speed_over(GLAT_NPD, GLAT), above=0.25, below=0.75),
        ],
    ),
    Claim(10, [gap(CTC, NAT, above=2), tie(GLAT_CTC, CTC)], _why_glancing_helps_ctc),
    Claim(
        11,
        [
            Clause("growth of NAT's gap to AT, shortest to longest", _widening(NAT), above=0),
            Clause("growth of GLAT's gap to AT, shortest to longest", _widening(GLAT), below=TIE),
            Clause("BLEU of GLAT minus AT on the shortest", _lead(GLAT, AT, 0), above=0),
        ],
        _why_no_length_is_won,
    ),
]


def results(load: Load) -> list[Result]:
    """Return the paper's main results, for the scorecard."""
    record = load("glat_main")
    one_pass = (CTC, GLAT, GLAT_CTC, GLAT_NPD, DISTILLED, CTC_DISTILLED)
    best = max(one_pass, key=lambda row: VALIDATION_BLEU(record, row).value)
    beam, gain = BLEU(record, AT_BEAM, "5"), OVER_NAT(record, GLAT)
    name = f"The best one-pass system ({best.label}) over greedy AT"
    return [
        Result("cased", "Multi30k AT, beam 5: cased sacreBLEU", record, beam),
        Result("over_nat", "BLEU of GLAT over NAT, on human targets", record, gain, "+.1f"),
        Result("over_at", name, record, OVER_AT(record, best), "+.1f"),
        Result(
            "over_at",
            "The same over AT with a beam of 5",
            record,
            BLEU(record, best) - beam,
            "+.1f",
        ),
    ]


EXPERIMENT = Experiment(
    "glat_main",
    GlatContext,
    jobs,
    GlatContext.about,
    rows=[
        *(AT, AT_BEAM, AT_SHALLOW, MASK_PREDICT, CTC, NAT),
        *(GLAT, GLAT_CTC, GLAT_NPD, SELF_RANKED, DISTILLED, CTC_DISTILLED),
    ],
    tables=[TABLE, LENGTHS, BLANK_PENALTY, SOURCE_LENGTH, LATENCY, GLANCED],
    claims=CLAIMS,
    headline=True,
)
