"""The seventeen claims, each with the rule that decides it.

An ordering holds when the interval of the paired difference lies above zero. Perplexities match
when they are within a quarter of each other, and "far" lower means less than half. Looping "far
more" than people means by over `MANY_LOOPS` points, and "no more" by under `FEW_LOOPS`.
"""

import functools
import math

import numpy as np

from genpapers.decoding.report import measures
from genpapers.decoding.report.measures import ends, headline, passages, settings
from genpapers.decoding.report.names import METRICS, label
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.report.claims import Claim, Clause, Measure, difference
from genpapers.runs.records import Record

MANY_LOOPS, FEW_LOOPS = 10, 5

Row = tuple[str, str | None]  # None for the system's only setting

HUMAN, GREEDY, BEAM, PURE = ("human", ""), ("greedy", ""), ("beam", None), ("pure", "")
TOP_40, COLD, NUCLEUS = ("top_k", "40"), ("top_k_cold", "40"), ("nucleus", "0.95")
_NAMES = {"mean_probability": "mean token probability", "probability_spread": "its spread"}


def _of(row: Row, metric: str) -> Measure:
    def measure(record: Record) -> Estimate:
        setting = settings(record, "Continuations", row[0])[0] if row[1] is None else row[1]
        return passages(record, row[0], setting, metric)

    return measure


def _name(row: Row) -> str:
    return label(row[0], row[1] or "")


def _gap(metric: str, first: Row, second: Row, **bounds: float) -> Clause:
    name = f"{_NAMES.get(metric) or METRICS[metric][0]}: {_name(first)} minus {_name(second)}"
    return difference(name, _of(first, metric), _of(second, metric), **bounds)


def _perplexities(first: Row, second: Row, **bounds: float) -> Clause:
    a, b = _of(first, "perplexity"), _of(second, "perplexity")
    return Clause(
        f"perplexity: {_name(first)} over {_name(second)}", lambda r: a(r) / b(r), **bounds
    )


def _rise(system: str, metric: str, **bounds: float) -> Clause:
    def at(end: int) -> Measure:
        return lambda r: passages(r, system, ends(r, "Continuations", system)[end], metric)

    name = f"{METRICS[metric][0]}: highest {label(system)} minus lowest"
    return difference(name, at(-1), at(0), **bounds)


def _nearest_nucleus(metric: str) -> Measure:
    """A statistic of the p below 1 whose perplexity is nearest the human one."""

    def measure(record: Record) -> Estimate:
        def distance(p: str) -> float:
            gap = passages(record, "nucleus", p, "perplexity") / _of(HUMAN, "perplexity")(record)
            return abs(math.log(gap.value)) if float(p) < 1 else math.inf

        best = min(settings(record, "Continuations", "nucleus"), key=distance)
        return passages(record, "nucleus", best, metric)

    return measure


def _reading(group: str, later: int, earlier: int) -> Clause:
    at = (functools.partial(measures.feedback, group=group, repeat=n) for n in (later, earlier))
    return difference(f"{label(group)}: reading {later} minus {earlier}", *at)


def _nucleus_range(record: Record) -> Estimate:
    sizes = record.array("Continuations", "human", "", "nucleus_sizes")
    return ratio(np.ptp(np.log10(sizes), axis=-1))


def _zipf_distance(row: Row) -> Measure:
    """From the human passages, each cut to the length of this decoder's own."""
    return lambda r: abs(_of(row, "zipf")(r) - _of(row, "human_zipf")(r))


def _raw_length(index: int) -> Measure:
    return lambda r: measures.length(r, "beam_raw", ends(r, "Translations", "beam_raw")[index])


def _class_speedup(index: int) -> Measure:
    return lambda r: measures.layer_speedup(
        r, "classes", ends(r, "LayerTiming", "")[index], "one_word"
    )


def _layers(better: str, worse: str) -> list[Clause]:
    perplexity, bleu = measures.window_perplexity, measures.bleu
    names = f"{label(better)} minus {label(worse)}"
    return [
        Clause(
            f"perplexity: {names}", lambda r: perplexity(r, better) - perplexity(r, worse), below=0
        ),
        Clause(f"BLEU: {names}", lambda r: bleu(r, better) - bleu(r, worse), above=0),
    ]


def _writer(system: str, metric: str) -> Measure:
    return lambda r: headline(r, system, metric)


def _rouge_gap(first: str, second: str) -> Clause:
    name = f"ROUGE-1: {label(first)} minus {label(second)}"
    return difference(name, _writer(first, "rouge1"), _writer(second, "rouge1"))


def _learnt(system: str, share: float) -> Measure:
    def measure(record: Record) -> Estimate:
        curve = list(measures.learning(record, system).values())
        return curve[math.ceil(share * len(curve)) - 1]

    return measure


def _repeats_left(system: str) -> Measure:
    """The repetition beyond that of real headlines, as a share of the pointer-generator's."""

    def measure(record: Record) -> Estimate:
        own, before, human = (headline(record, s, "repeated") for s in (system, "pointer", "human"))
        return (own - human) / (before - human)

    return measure


def _identity(name: str, text: str) -> Clause:
    def measure(record: Record) -> Estimate:
        return ratio(record.array("Identities", "", "", name), scale=100)

    return Clause(f"per cent of prompts on which {text}", measure, above=99.9)


def _place(system: str) -> Clause:
    name = f"{label(system)}: mean place of a token in the target's distribution"
    return Clause(name, lambda r: ratio(r.array("Speculating", system, "3", "places")), 0.45, 0.55)


_MODEL = "The paper continues web text with GPT-2 Large; a smaller model finds Wikipedia harder."
_FEW = "Few, short passages resolve only large differences; the paper has 5,000 of 200 tokens."
_SHORT = (
    "A headline has a dozen words and its source one or two sentences; the paper's are articles."
)

CLAIMS = [
    Claim(
        1,
        "In perplexity, beam and greedy lie far below top-k 40, then people, then pure sampling.",
        "decoding_degeneration",
        [
            _perplexities(GREEDY, TOP_40, below=0.5),
            _perplexities(BEAM, TOP_40, below=0.5),
            _perplexities(TOP_40, HUMAN, below=1),
            _perplexities(HUMAN, PURE, below=1),
        ],
        _MODEL,
    ),
    Claim(
        2,
        "Greedy and beam search loop far more than people; pure and nucleus sampling do not.",
        "decoding_degeneration",
        [_gap("repetition", row, HUMAN, above=MANY_LOOPS) for row in (GREEDY, BEAM)]
        + [_gap("repetition", row, HUMAN, below=FEW_LOOPS) for row in (PURE, NUCLEUS)],
        _FEW,
    ),
    Claim(
        3,
        "A phrase's probability rises with each repetition.",
        "decoding_degeneration",
        [
            _reading(group, *readings)
            for group in ("corpus_phrases", "random_tokens")
            for readings in ((2, 1), (4, 2), (12, 4))
        ],
        "The probability can come close to 1 within a few readings, and then has no room to rise.",
    ),
    Claim(
        4,
        "People's tokens are less likely than beam search's, and their probability varies more.",
        "decoding_degeneration",
        [_gap("mean_probability", BEAM, HUMAN), _gap("probability_spread", HUMAN, BEAM)],
        "A beam starts as unsure as a person and ends in a loop, which is a wide spread too.",
    ),
    Claim(
        5,
        "Raising t, k or p raises perplexity, and lowers self-BLEU and repetition.",
        "decoding_tradeoff",
        [
            _rise(system, metric, **{side: 0})
            for system in ("temperature", "top_k", "nucleus")
            for metric, side in (
                ("perplexity", "above"),
                ("self_bleu", "below"),
                ("repetition", "below"),
            )
        ],
        _FEW,
    ),
    Claim(
        6,
        "Some p below 1 matches human perplexity and diversity; top-k needs a large k to do so.",
        "decoding_tradeoff",
        [
            Clause(
                "perplexity: the nearest p over human",
                lambda r: _nearest_nucleus("perplexity")(r) / _of(HUMAN, "perplexity")(r),
                above=0.8,
                below=1.25,
            ),
            difference(
                "self-BLEU: that p minus human",
                _nearest_nucleus("self_bleu"),
                _of(HUMAN, "self_bleu"),
                above=-0.05,
                below=0.05,
            ),
            _perplexities(TOP_40, HUMAN, below=0.8),
        ],
        f"The p that matches may lie between, or above, those tried. {_MODEL}",
    ),
    Claim(
        7,
        "A low temperature with top-k brings repetition back.",
        "decoding_degeneration",
        [_gap("repetition", COLD, TOP_40)],
        _FEW,
    ),
    Claim(
        8,
        "The size of the nucleus varies by orders of magnitude between contexts.",
        "decoding_degeneration",
        [
            Clause(
                "powers of ten from a passage's smallest nucleus to its largest", _nucleus_range, 2
            )
        ],
        "A small vocabulary leaves less room.",
    ),
    Claim(
        9,
        "Pure sampling is closest to the human Zipf coefficient, and greedy search is steeper.",
        "decoding_degeneration",
        [
            *(
                difference(
                    f"distance from the human coefficient: {_name(row)} minus pure sampling",
                    _zipf_distance(row),
                    _zipf_distance(PURE),
                )
                for row in (GREEDY, TOP_40, NUCLEUS)
            ),
            _gap("zipf", GREEDY, HUMAN),
        ],
        f"The paper's own gap between pure and nucleus sampling is 0.02. {_FEW}",
    ),
    Claim(
        10,
        "Without length normalisation, wider beams give shorter output.",
        "decoding_beam",
        [
            difference(
                "length: the narrowest beam minus the widest", _raw_length(0), _raw_length(-1)
            )
        ],
        "Captions are short, so there is little length to lose.",
    ),
    Claim(
        11,
        "Classes score a given word more cheaply than a full softmax, and more so as V grows.",
        "decoding_layer_time",
        [
            Clause("speed-up at the largest vocabulary", _class_speedup(-1), above=1),
            difference(
                "that minus the speed-up at the smallest", _class_speedup(-1), _class_speedup(0)
            ),
        ],
        "On a small vocabulary or a GPU, the time goes into calls and not into arithmetic.",
    ),
    Claim(
        12,
        "Brown classes beat frequency bins, which beat a Huffman tree.",
        "decoding_layer_quality",
        [*_layers("brown", "frequency"), *_layers("frequency", "huffman")],
        "The paper's BLEU gaps are under 1, about what 1,000 test sentences can resolve.",
    ),
    Claim(
        13,
        "In ROUGE, attention is below the pointer-generator, then comes coverage, then the lead.",
        "decoding_pointer",
        [
            _rouge_gap("pointer", "attention"),
            _rouge_gap("coverage", "pointer"),
            _rouge_gap("lead", "coverage"),
        ],
        f"{_SHORT} An article's opening is written as a summary; a description's is no headline.",
    ),
    Claim(
        14,
        "The pointer-generator writes words outside its vocabulary, and learns in fewer steps.",
        "decoding_pointer",
        [
            difference(
                "per cent of such words: pointer-generator minus attention",
                _writer("pointer", "unknown"),
                _writer("attention", "unknown"),
            ),
            difference(
                "validation ROUGE-1: pointer-generator halfway minus attention at the end",
                _learnt("pointer", 0.5),
                _learnt("attention", 1.0),
            ),
        ],
        _SHORT,
    ),
    Claim(
        15,
        "A short coverage phase nearly removes repetition, but only with the coverage loss.",
        "decoding_pointer",
        [
            Clause(
                "share of the excess repeats left, with the loss",
                _repeats_left("coverage"),
                below=0.25,
            ),
            Clause("and without it", _repeats_left("coverage_input"), above=0.5),
        ],
        "Coverage keeps the model from looking at a word twice, but not from writing it twice.",
    ),
    Claim(
        16,
        "Mean p_gen is lower when decoding than under teacher forcing.",
        "decoding_pointer",
        [
            difference(
                "p_gen: teacher-forced minus decoding",
                _writer("coverage", "p_gen_forced"),
                _writer("coverage", "p_gen_decoding"),
            )
        ],
        _SHORT,
    ),
    Claim(
        17,
        "B = 1, k = 1 and a tiny p are greedy; p = 1 is pure; speculation keeps the distribution.",
        "decoding_speculative",
        [
            _identity("beam_1", "a beam of 1 is greedy"),
            _identity("top_k_1", "top-k 1 is greedy"),
            _identity("nucleus_tiny", "a tiny nucleus is greedy"),
            _identity("nucleus_1", "a nucleus of 1 is pure sampling"),
            _place("model_draft"),
            _place("bigram_draft"),
        ],
        "These are theorems, so only the chance of a small sample should keep them from holding.",
    ),
]
