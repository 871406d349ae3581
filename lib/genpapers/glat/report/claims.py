"""The paper's fifteen claims, each with the rule that decides it.

An ordering holds when the interval of the paired difference lies above zero, whatever its size.
Where a claim says "far" or "much" of BLEU, the difference must reach about half the paper's. A tie
holds when the interval lies within `TIE` BLEU of zero.
"""

from genpapers.glat.report import measures
from genpapers.glat.report.measures import best_setting, bleu, repetition, speedup
from genpapers.glat.report.names import label
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.report.claims import Claim, Clause, Measure, difference
from genpapers.runs.records import Record

TIE = 1.0

Row = str | tuple[str, str]  # a system, or a system and its setting


def _gap(first: Row, second: Row, **bounds: float) -> Clause:
    """A difference in BLEU; by default, claimed to be above zero."""
    a, b = ((row, "") if isinstance(row, str) else row for row in (first, second))
    name = f"BLEU of {label(*a)} minus {label(*b)}"
    return Clause(name, lambda r: bleu(r, *a) - bleu(r, *b), **(bounds or {"above": 0}))


def _tie(first: Row, second: Row) -> Clause:
    return _gap(first, second, above=-TIE, below=TIE)


def _best(system: str) -> Measure:
    return lambda r: bleu(r, system, best_setting(r, system))


def _no_glancing(record: Record) -> Estimate:
    return bleu(record, "fixed", "0.0")


def _largest_fixed(record: Record) -> Estimate:
    return bleu(record, "fixed", "0.4")


def _fall(setting: str, field: str) -> Measure:
    """A logged per cent in the first fifth of training, minus the same in the last fifth.

    There are no test sentences here: the interval resamples seeds and points of the curve.
    """

    def measure(record: Record) -> Estimate:
        shares = measures.curve(record, "adaptive", setting, field)
        fifth = max(1, shares.shape[1] // 5)
        return ratio(shares[:, :fifth] - shares[:, -fifth:], scale=100)

    return measure


def _lead(first: str, second: str, bucket: int) -> Measure:
    def measure(record: Record) -> Estimate:
        a, b = (list(measures.bleu_by_length(record, s).values())[bucket] for s in (first, second))
        return a - b

    return measure


def _widening(system: str) -> Measure:
    """How much further a system trails AT on the longest sources than on the shortest."""
    return lambda r: _lead("at", system, -1)(r) - _lead("at", system, 0)(r)


def _fewer_repeats(first: str, second: str) -> Clause:
    name = f"per cent repeats of {label(first)} minus {label(second)}"
    return Clause(name, lambda r: repetition(r, first) - repetition(r, second), above=0)


def _gain_from_distillation(system: str) -> Measure:
    return lambda r: bleu(r, system, "distilled") - bleu(r, system, "raw")


_SMALL = "The paper's effect is under 1 BLEU, about what 1,000 test sentences can resolve."
_RAW = "Our models learn from 29,000 human translations, the paper's from far more, and distilled."

CLAIMS = [
    Claim(
        1,
        "AT is better than GLAT, and GLAT is better than vanilla NAT.",
        "glat_main",
        [_gap("at", "glat"), _gap("glat", "nat")],
        "Glancing needs time to pay off, so a short run shows less of it.",
    ),
    Claim(
        2,
        "GLAT is as fast as vanilla NAT, and far faster than AT on one sentence.",
        "glat_main",
        [
            Clause(
                "GLAT's speed over NAT's",
                lambda r: speedup(r, "glat") / speedup(r, "nat"),
                0.9,
                1.1,
            ),
            Clause("GLAT's speed over greedy AT's", lambda r: speedup(r, "glat"), above=5),
        ],
        "Captions are short, and a CPU pays for every slot of a pass where a GPU does not.",
    ),
    Claim(
        3,
        "The glanced share falls in training even with a constant λ, as errors fall.",
        "glat_ratio",
        [
            Clause("fall in per cent wrong, first to last fifth", _fall("0.3", "wrong"), above=0),
            Clause("fall in per cent shown at a constant λ", _fall("0.5", "glanced"), above=0),
        ],
        "A model that has barely begun to learn makes as many errors as it did at the start.",
    ),
    Claim(
        4,
        "An adaptive count beats the best falling ratio, which beats the best fixed ratio, "
        "which beats no glancing.",
        "glat_ratio",
        [
            difference(
                "BLEU of best adaptive minus best falling", _best("adaptive"), _best("decreasing")
            ),
            difference("BLEU of best adaptive minus best fixed", _best("adaptive"), _best("fixed")),
            difference(
                "BLEU of best falling minus best fixed", _best("decreasing"), _best("fixed")
            ),
            difference("BLEU of best fixed minus none", _best("fixed"), _no_glancing),
        ],
        "A count set by the length shows nearly every sentence some tokens, so the model seldom "
        "practises the unaided pass on which it is tested. An adaptive count leaves the sentences "
        "that it already gets right unaided.",
    ),
    Claim(
        5,
        "BLEU rises and then falls with the fixed ratio; too much is worse than none.",
        "glat_ratio",
        [
            difference("BLEU of best fixed minus none", _best("fixed"), _no_glancing),
            difference("BLEU of best fixed minus 0.4", _best("fixed"), _largest_fixed),
            difference("BLEU of none minus 0.4", _no_glancing, _largest_fixed),
        ],
        f"The paper's rise rests on a single point, from one run. {_RAW}",
    ),
    Claim(
        6,
        "A uniformly drawn count is far worse than GLAT's, and even worse than NAT.",
        "glat_masking",
        [_gap("glat", "uniform_count", above=3), _gap("nat", "uniform_count")],
        "On a small corpus, any revealed tokens also act as noise that holds off overfitting.",
    ),
    Claim(
        7,
        "Copied inputs and [MASK] inputs are about as good.",
        "glat_masking",
        [_tie("glat", "mask_inputs")],
        "We copy the encoder's output, a strong hint that a small model cannot quickly learn to "
        "fetch through attention. The paper's model copies word embeddings.",
    ),
    Claim(
        8,
        "NAT repeats tokens more than GLAT, and GLAT more than GLAT with NPD.",
        "glat_main",
        [_fewer_repeats("nat", "glat"), _fewer_repeats("glat", "glat_npd")],
        _RAW,
    ),
    Claim(
        9,
        "NPD adds BLEU to GLAT, and about halves its speed-up.",
        "glat_main",
        [
            _gap("glat_npd", "glat"),
            Clause(
                "NPD's speed over GLAT's",
                lambda r: speedup(r, "glat_npd") / speedup(r, "glat"),
                0.25,
                0.75,
            ),
        ],
        "A GPU decodes seven candidates in about the time of one. A CPU pays for each of them, "
        "and again for the reranker.",
    ),
    Claim(
        10,
        "CTC is far better than vanilla NAT, and glancing adds little to CTC.",
        "glat_main",
        [_gap("ctc", "nat", above=2), _tie("glat_ctc", "ctc")],
        "CTC frees the position of a word, but not the choice among several right translations. "
        "Distillation removes much of that choice in the paper; on human targets, glancing must.",
    ),
    Claim(
        11,
        "NAT degrades on long sources and GLAT does not; on short ones GLAT beats AT.",
        "glat_main",
        [
            Clause("growth of NAT's gap to AT, shortest to longest", _widening("nat"), above=0),
            Clause("growth of GLAT's gap to AT, shortest to longest", _widening("glat"), below=TIE),
            Clause("BLEU of GLAT minus AT on the shortest", _lead("glat", "at", 0), above=0),
        ],
        "The paper's figure probably uses NPD and distilled targets, and ours uses neither. Its "
        "win on short sentences is one bucket of one test set.",
    ),
    Claim(
        12,
        "Each way to choose slots is about as good as chance, and 1 − p_ref beats p_ref.",
        "glat_selection",
        [
            *(
                _tie(way, "random")
                for way in ("p_ref", "one_minus_p_ref", "most_confident", "least_confident")
            ),
            _gap("one_minus_p_ref", "p_ref"),
        ],
        "On human targets the first pass is often wrong, so a rule that picks slots by confidence "
        "changes which tokens are ever trained more than it does on distilled ones.",
    ),
    Claim(
        13,
        "The Hamming distance is better than the Levenshtein distance.",
        "glat_distance",
        [_gap("hamming", "levenshtein")],
        _SMALL,
    ),
    Claim(
        14,
        "More passes add little to GLAT with NPD, but much to Mask-Predict.",
        "glat_passes",
        [
            _gap(("glat_npd", "8"), ("glat_npd", "1"), below=TIE),
            _gap(("mask_predict", "10"), ("mask_predict", "1"), above=4.5),
        ],
        "Our first pass leaves far more repeats than the paper's, so a second has more to mend.",
    ),
    Claim(
        15,
        "Distillation helps NAT and GLAT, and NAT more (Bao et al., 2022).",
        "glat_distillation",
        [
            _gap(("nat", "distilled"), ("nat", "raw")),
            _gap(("glat", "distilled"), ("glat", "raw")),
            difference(
                "NAT's gain minus GLAT's",
                _gain_from_distillation("nat"),
                _gain_from_distillation("glat"),
            ),
        ],
        "Our teacher has the students' size and training, and learnt from the same 29,000 pairs.",
    ),
]
