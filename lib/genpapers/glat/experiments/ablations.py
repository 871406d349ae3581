"""The ablations. Each changes one thing, and its table gives the difference in BLEU."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from genpapers.glat import glancing, inputs, methods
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
    curve,
    gap,
    signature,
    tie,
    variant,
)
from genpapers.glat.glancing import Glancing, Linear, Masking
from genpapers.glat.jobs import Evaluation
from genpapers.glat.methods import Method
from genpapers.glat.profiles import GlatContext, evaluate
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.runs.claims import Claim, Clause, Finding, Load, Measure, difference
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.records import NotRecorded, Record
from genpapers.runs.scores import BLUE, ORANGE, PINK, Metric, Row, Table


def _ablation(
    name: str,
    jobs: Callable[[GlatContext], Jobs],
    rows: Sequence[Row],
    baseline: tuple[Row | None, str | None],
    claims: Sequence[Claim] = (),
) -> Experiment:
    """Return an experiment whose table sets each row against a baseline row and setting.

    None stands for the row itself, or for its own setting.
    """
    base_row, base_setting = baseline

    def over_baseline(record: Record, system: str, setting: str) -> Estimate | None:
        base = base_row.name if base_row else system, base_setting or setting
        return (
            None
            if base == (system, setting)
            else BLEU(record, system, setting) - BLEU(record, *base)
        )

    metrics = [
        BLEU,
        replace(VALIDATION_BLEU, measure=lambda *cell: VALIDATION_BLEU(*cell).value),
        Metric("difference", "difference", "+.1f", over_baseline),
    ]
    table = Table(name, metrics, lambda record: record.systems("Evaluation"), signature)
    return Experiment(name, GlatContext, jobs, GlatContext.about, rows, [table], claims)


def _each(rows: Sequence[Row], with_npd: bool = False) -> Callable[[GlatContext], Jobs]:
    """Return the jobs that train and score each row's method."""

    def jobs(context: GlatContext) -> Jobs:
        for row in rows:
            model = context.train(row.name, row.method)
            yield row, "", evaluate(model)
            if with_npd:
                yield row, "npd", Evaluation(model, NPD, context.train(AT.name, AT.method))

    return jobs


def _glat_with(**rules: Callable) -> Method:
    return replace(methods.GLAT, glancing=Glancing(**rules))


# Tables 3 and 4: a count that follows the length, against one that follows the errors.
# A row's method takes the ratio at the end of training, which is its setting.

FIXED = Row("fixed", "fixed ratio", lambda end: Masking(Linear(end, end)), ORANGE, "v", at="{} {}")
FALLING = Row(
    "decreasing",
    "ratio falling from 0.5",
    lambda end: Masking(Linear(0.5, end)),
    PINK,
    "s",
    at="{} to {}",
)
ADAPTIVE = Row(
    "adaptive", "adaptive, λ from 0.5", lambda end: Glancing(Linear(0.5, end)), BLUE, at="{} to {}"
)


def _ratio_jobs(context: GlatContext) -> Jobs:
    yield FIXED, "0.0", Evaluation(context.train(NAT.name, NAT.method))
    for row, ends in (
        (FIXED, filter(None, context.sweep("ratios", (0.2, 0.4), (0.1, 0.2, 0.3, 0.4)))),
        (FALLING, context.sweep("final_ratios", (0.1,), (0.0, 0.1, 0.2, 0.3))),
        (ADAPTIVE, (0.3, 0.5) if context.whole else (0.3,)),
    ):
        for end in ends:
            method = replace(methods.GLAT, glancing=row.method(end))
            model = context.train("glat" if method == GLAT.method else f"{row.name} {end}", method)
            yield row, str(end), Evaluation(model)
            if row is ADAPTIVE:
                yield row, str(end), model


def best(row: Row) -> Measure:
    """BLEU at the setting that is best on the validation split. No glancing is not a setting."""

    def measure(record: Record) -> Estimate:
        tried = [place for place in record.systems("Evaluation") if place != ("fixed", "0.0")]
        if not (settings := [setting for name, setting in tried if name == row.name]):
            raise NotRecorded(row.name)
        return BLEU(record, row, max(settings, key=lambda s: VALIDATION_BLEU(record, row, s).value))

    return measure


def _fixed(setting: str) -> Measure:
    return lambda record: BLEU(record, FIXED, setting)


def _fall(setting: str, field: str) -> Measure:
    """A logged per cent in the first fifth of training, minus the same in the last fifth.

    There are no test sentences here: the interval resamples seeds and points of the curve.
    """

    def measure(record: Record) -> Estimate:
        shares = curve(record, "adaptive", setting, field)
        fifth = max(1, shares.shape[1] // 5)
        return ratio(shares[:, :fifth] - shares[:, -fifth:], scale=100)

    return measure


_BEST_OVER_NONE = difference("BLEU of best fixed minus none", best(FIXED), _fixed("0.0"))
_RATIO_CLAIMS = [
    Claim(
        3,
        [
            Clause("fall in per cent wrong, first to last fifth", _fall("0.3", "wrong"), above=0),
            Clause("fall in per cent shown at a constant λ", _fall("0.5", "glanced"), above=0),
        ],
    ),
    Claim(
        4,
        [
            difference("BLEU of best adaptive minus best falling", best(ADAPTIVE), best(FALLING)),
            difference("BLEU of best adaptive minus best fixed", best(ADAPTIVE), best(FIXED)),
            difference("BLEU of best falling minus best fixed", best(FALLING), best(FIXED)),
            _BEST_OVER_NONE,
        ],
    ),
    Claim(
        5,
        [
            _BEST_OVER_NONE,
            difference("BLEU of best fixed minus 0.4", best(FIXED), _fixed("0.4")),
            difference("BLEU of none minus 0.4", _fixed("0.0"), _fixed("0.4")),
        ],
    ),
]
RATIO = replace(
    _ablation(
        "glat_ratio", _ratio_jobs, [FIXED, FALLING, ADAPTIVE], (ADAPTIVE, "0.3"), _RATIO_CLAIMS
    ),
    headline=True,
)

# Table 5: which slots are shown.

_CHOICES = [
    RANDOM := Row("random", "random", methods.GLAT, at=variant),
    P_REF := Row("p_ref", "p_ref", _glat_with(choice=glancing.p_ref), at=variant),
    NOT_P_REF := Row(
        "one_minus_p_ref", "1 − p_ref", _glat_with(choice=glancing.one_minus_p_ref), at=variant
    ),
    SUREST := Row(
        "most_confident", "most confident", _glat_with(choice=glancing.most_confident), at=variant
    ),
    LEAST_SURE := Row(
        "least_confident",
        "least confident",
        _glat_with(choice=glancing.least_confident),
        at=variant,
    ),
]


def _why_confidence_hurts(load: Load) -> Finding:
    record = load("glat_selection")
    valid = VALIDATION_BLEU(record, RANDOM) - VALIDATION_BLEU(record, SUREST)
    npd = BLEU(record, RANDOM, "npd") - BLEU(record, SUREST, "npd")
    return Finding({"valid": valid, "npd": npd}, fits=min(valid.low, npd.low) > 0)


_AS_GOOD_AS_CHANCE = [tie(row, RANDOM) for row in (P_REF, NOT_P_REF, SUREST, LEAST_SURE)]
SELECTION = _ablation(
    "glat_selection",
    _each(_CHOICES, with_npd=True),
    _CHOICES,
    (RANDOM, None),
    [Claim(12, [*_AS_GOOD_AS_CHANCE, gap(NOT_P_REF, P_REF)], _why_confidence_hurts)],
)

# Table 6: how the first pass's errors are counted.

_DISTANCES = [
    HAMMING := Row("hamming", "Hamming", methods.GLAT, at=variant),
    LEVENSHTEIN := Row(
        "levenshtein", "Levenshtein", _glat_with(count=glancing.levenshtein), at=variant
    ),
]
DISTANCE = _ablation(
    "glat_distance",
    _each(_DISTANCES, with_npd=True),
    _DISTANCES,
    (HAMMING, None),
    [Claim(13, [gap(HAMMING, LEVENSHTEIN)])],
)

# What the decoder reads. Copying the embeddings tells apart what is copied from how.


def _reading(name: str, label: str, rule: Callable) -> Row:
    return Row(name, label, replace(methods.GLAT, inputs=rule))


_COPIES = [
    UNIFORM := _reading("uniform_copy", "uniform copy of encoder outputs", inputs.uniform_copy),
    _reading("soft_copy", "soft copy of encoder outputs", inputs.soft_copy),
    EMBEDDINGS := _reading("embedding_copy", "uniform copy of embeddings", inputs.embedding_copy),
    ATTENTION := _reading(
        "attention_copy", "position attention over embeddings", inputs.PositionAttention
    ),
]
COPYING = _ablation("glat_copying", _each(_COPIES), _COPIES, (UNIFORM, None))

# Table 7: each of Mask-Predict's two differences from GLAT, alone.

_MASKINGS = [
    NAT,
    UNIFORM_COUNT := Row(
        "uniform_count",
        "GLAT with a uniform count",
        replace(methods.GLAT, glancing=methods.MASK_PREDICT.glancing),
    ),
    MASK_INPUTS := _reading("mask_inputs", "GLAT with [MASK] inputs", inputs.mask_tokens),
    GLAT,
]


def _why_copies_beat_masks(load: Load) -> Finding:
    masked, copying = BLEU(load("glat_masking"), MASK_INPUTS), load("glat_copying")
    gaps = {row.name: BLEU(copying, row) - masked for row in (ATTENTION, EMBEDDINGS)}
    return Finding(gaps, fits=all(each.low > -TIE and each.high < TIE for each in gaps.values()))


MASKING = _ablation(
    "glat_masking",
    _each(_MASKINGS),
    _MASKINGS,
    (GLAT, None),
    [
        Claim(6, [gap(GLAT, UNIFORM_COUNT, above=3), gap(NAT, UNIFORM_COUNT)]),
        Claim(7, [tie(GLAT, MASK_INPUTS)], _why_copies_beat_masks),
    ],
)

# Human targets, against the AT model's.

_STUDENTS = [NAT, GLAT, GLAT_CTC]


def _distillation_jobs(context: GlatContext) -> Jobs:
    yield AT, "raw", evaluate(context.train(AT.name, AT.method))
    for row in _STUDENTS:
        yield row, "raw", evaluate(context.train(row.name, row.method))
        yield row, "distilled", evaluate(context.distil(row.name, row.method))


def _gain(row: Row) -> Measure:
    return lambda record: BLEU(record, row, "distilled") - BLEU(record, row, "raw")


_DISTILLATION_HELPS = [
    gap((NAT, "distilled"), (NAT, "raw")),
    gap((GLAT, "distilled"), (GLAT, "raw")),
    difference("NAT's gain minus GLAT's", _gain(NAT), _gain(GLAT)),
]
DISTILLATION = _ablation(
    "glat_distillation",
    _distillation_jobs,
    [AT, *_STUDENTS],
    (None, "raw"),
    [Claim(15, _DISTILLATION_HELPS)],
)

# Figure 5: more than one decoding pass.


def _passes_jobs(context: GlatContext) -> Jobs:
    at, glat, masked = (context.train(row.name, row.method) for row in (AT, GLAT, MASK_PREDICT))
    for row, model, how, reranker in (
        (MASK_PREDICT, masked, Decoding(), None),
        (GLAT, glat, Decoding(), None),
        (GLAT_NPD, glat, NPD, at),
    ):
        for passes in (1, 2, 4, 8, 10):
            yield row, str(passes), Evaluation(model, replace(how, passes=passes), reranker)


_WHO_GAINS_FROM_PASSES = [
    gap((GLAT_NPD, "8"), (GLAT_NPD, "1"), below=TIE),
    gap((MASK_PREDICT, "10"), (MASK_PREDICT, "1"), above=4.5),
]
PASSES = _ablation(
    "glat_passes",
    _passes_jobs,
    [MASK_PREDICT, GLAT, GLAT_NPD],
    (None, "1"),
    [Claim(14, _WHO_GAINS_FROM_PASSES)],
)
