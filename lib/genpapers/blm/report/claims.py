"""The paper's thirteen claims, each with the rule that decides it.

An ordering holds when the interval of the paired difference lies above zero. A claim about every
mask ratio is judged at the ratio where it does worst. "No worse" allows `TIE` BLEU.
"""

import functools
import itertools
from collections.abc import Callable

from genpapers.blm.report import measures
from genpapers.blm.report.measures import bleu, cer, failure, fluency, ratios, short, transfer
from genpapers.blm.report.names import label, setting
from genpapers.metrics.bootstrap import Estimate, least, ratio
from genpapers.report.claims import Claim, Clause, Measure, difference
from genpapers.runs.records import NotRecorded, Record

TIE = 1.0

AtRatio = Callable[[Record, str, str], Estimate]

_FILLERS = ("blm", "inst_confined", "inst_forced", "seq2seq_full", "seq2seq_fill", "mlm")


def _short(field: str) -> Measure:
    return lambda r: short(r, field)


def _orders(index: int) -> Measure:
    return lambda r: measures.perplexity(
        r, "many_orders", "", "by_orders", measures.orders(r)[index]
    )


def _step(index: int) -> Measure:
    return lambda r: _orders(index)(r) - _orders(index + 1)(r)


def _perplexities(first: str, second: str, corpus: str, **bounds: float) -> Clause:
    def measure(record: Record) -> Estimate:
        return measures.perplexity(record, first, corpus) / measures.perplexity(
            record, second, corpus
        )

    return Clause(
        f"{setting(corpus)}: perplexity of {label(first)} over {label(second)}", measure, **bounds
    )


def _everywhere(name: str, measure: AtRatio, first: str, second: str, above: float = 0) -> Clause:
    def smallest(record: Record) -> Estimate:
        return least(
            [measure(record, first, r) - measure(record, second, r) for r in ratios(record)]
        )

    return Clause(f"{name}: {label(first)} minus {label(second)}, at its least", smallest, above)


def _failures(system: str, pick: int) -> Measure:
    """The lowest failure rate over the ratios, or for -1 the highest."""
    return lambda r: least([failure(r, system, x) * pick for x in ratios(r)]) * pick


def _several_ratios(record: Record) -> list[str]:
    if len(found := ratios(record)) < 2:
        raise NotRecorded("a second mask ratio")
    return found


def _growth(measure: AtRatio, first: str, second: str) -> Measure:
    """How much more one system exceeds another at the highest ratio than at the lowest."""

    def growth(record: Record) -> Estimate:
        low, *_, high = (
            measure(record, first, r) - measure(record, second, r) for r in _several_ratios(record)
        )
        return high - low

    return growth


def _falls(record: Record) -> Estimate:
    steps = list(itertools.pairwise(_several_ratios(record)))
    return least([bleu(record, s, a) - bleu(record, s, b) for s in _FILLERS for a, b in steps])


def _of_all(measure: Callable[[Record, str], Estimate]) -> Measure:
    return lambda r: least([measure(r, system) for system in _FILLERS])


def _cer_gap(hidden: str) -> Measure:
    return lambda r: cer(r, "lblm", hidden) - cer(r, "pythia_word", hidden)


def _transfer_gap(
    metric: str, first: tuple[str, str], second: tuple[str, str], **bounds: float
) -> Clause:
    name = f"{'BLEU' if metric == 'bleu' else 'accuracy'}: {label(*first)} minus {label(*second)}"
    a, b = (
        functools.partial(transfer, system=s, mask=m, metric=metric) for s, m in (first, second)
    )
    return difference(name, a, b, **bounds)


def _accuracy_where_escaped(escaped: int) -> Measure:
    def measure(record: Record) -> Estimate:
        right, flags = (
            record.array("Transfer", "blm", "attention", f) for f in ("right", "escaped")
        )
        return ratio(right * (flags == escaped), flags == escaped, scale=100)

    return measure


_MASKS = ("frequency", "attention")
_BRIEF = "Our models train for minutes, and the systems do not all learn equally fast."
_GREEDY = "The paper chooses a beam for each system; ours are greedy."

CLAIMS = [
    Claim(
        1,
        "The bound is below log p(x). The efficient loss has the naive mean, and less variance.",
        "blm_perplexity",
        [
            difference("nats a sentence: the bound minus exact", _short("bound"), _short("exact")),
            Clause(
                "mean loss: efficient over naive",
                lambda r: short(r, "efficient_mean") / short(r, "naive_mean"),
                above=0.97,
                below=1.03,
            ),
            difference(
                "variance: naive minus efficient",
                _short("naive_variance"),
                _short("efficient_variance"),
            ),
        ],
        "These are theorems, so only the chance of a small sample should keep them from holding.",
    ),
    Claim(
        2,
        "The estimate falls with more orders and levels off, on short texts at the exact value.",
        "blm_perplexity",
        [
            difference("perplexity: the fewest orders minus the most", _orders(0), _orders(-1)),
            difference("the first step's fall minus the last's", _step(0), _step(-2)),
            Clause(
                "short sentences: 1,000 orders over exact",
                lambda r: (
                    measures.short_perplexity(r, "1000") / measures.short_perplexity(r, "exact")
                ),
                above=0.99,
                below=1.01,
            ),
        ],
        "A few orders can hold most of the probability, and sampling is slow to find them.",
    ),
    Claim(
        3,
        "BLM's perplexity is somewhat worse than a left-to-right model's, and better than InsT's.",
        "blm_perplexity",
        [
            clause
            for corpus in ("ptb", "wikitext2")
            for clause in (
                _perplexities("blm", "transformer", corpus, above=1, below=3),
                _perplexities("blm", "inst", corpus, below=1),
            )
        ],
        _BRIEF,
        beyond="that BLM loses to InsT on WikiText-103",
    ),
    Claim(
        4,
        "BLM never breaks a template. seq2seq-full does, more as r grows; seq2seq-fill still more.",
        "blm_infilling",
        [
            Clause("BLM's highest failure rate", _failures("blm", -1), below=0.001),
            Clause("seq2seq-full's lowest failure rate", _failures("seq2seq_full", 1), above=5),
            Clause(
                "its rise from the lowest ratio to the highest",
                _growth(failure, "seq2seq_full", "blm"),
                0,
            ),
            _everywhere("failures", failure, "seq2seq_fill", "seq2seq_full"),
        ],
        f"To copy a whole document without a slip takes long to learn. {_BRIEF}",
    ),
    Claim(
        5,
        "Confined InsT leaves a gap in most texts. Forced, it is valid, and a little behind BLM.",
        "blm_infilling",
        [
            Clause("confined InsT's lowest failure rate", _failures("inst_confined", 1), above=50),
            Clause("forced InsT's highest failure rate", _failures("inst_forced", -1), below=0.001),
            _everywhere("BLEU", bleu, "blm", "inst_forced"),
            _everywhere("BLEU", bleu, "inst_forced", "blm", above=-3),
        ],
        "InsT stops only when stopping is likelier than every open gap, which it has to learn.",
    ),
    Claim(
        6,
        "BLEU falls with r for every model; each beats no infill, by more at 50% than at 10%.",
        "blm_infilling",
        [
            Clause("the smallest fall of any model from one ratio to the next", _falls, above=0),
            *(_everywhere("BLEU", bleu, system, "no_infill") for system in _FILLERS),
            Clause(
                "the smallest growth of a model's lead over no infill",
                _of_all(lambda r, system: _growth(bleu, system, "no_infill")(r)),
                above=0,
            ),
        ],
        f"A model that loses given words, or adds too many, can do worse than nothing. {_BRIEF}",
    ),
    Claim(
        7,
        "In BLEU, at every r: BLM ≥ seq2seq-full > forced InsT > MLM > seq2seq-fill.",
        "blm_infilling",
        [
            _everywhere("BLEU", bleu, "blm", "seq2seq_full", above=-TIE),
            _everywhere("BLEU", bleu, "seq2seq_full", "inst_forced"),
            _everywhere("BLEU", bleu, "inst_forced", "mlm"),
            _everywhere("BLEU", bleu, "mlm", "seq2seq_fill"),
        ],
        f"{_BRIEF} {_GREEDY}",
        beyond="the place of BERT + LM, which we do not build",
    ),
    Claim(
        8,
        "BLM beats an MLM that is told the lengths, whose best order is surest first.",
        "blm_infilling",
        [
            _everywhere("BLEU", bleu, "blm", "mlm"),
            _everywhere("BLEU", bleu, "mlm", "mlm_left_to_right"),
            _everywhere("BLEU", bleu, "mlm", "mlm_at_once"),
        ],
        "The true lengths spare the MLM any brevity penalty, which counts when guesses are weak.",
    ),
    Claim(
        9,
        "Searched outputs have a lower outside perplexity than real text, and more so as r grows.",
        "blm_infilling",
        [
            clause
            for system in ("blm", "inst_forced", "seq2seq_full")
            for clause in (
                _everywhere("perplexity", fluency, "original", system),
                Clause(
                    f"that gap's growth for {label(system)}",
                    _growth(fluency, "original", system),
                    0,
                ),
            )
        ],
        f"The outside model is as small as the systems. {_GREEDY}",
    ),
    Claim(
        10,
        "L-BLM is no better than Pythia-Word on one gap, but degrades less, and wins from 40% on.",
        "blm_restoration",
        [
            Clause("error rate, one gap: L-BLM minus Pythia-Word", _cer_gap("single"), above=-1),
            difference("that gap minus the same at 50%", _cer_gap("single"), _cer_gap("0.5")),
            Clause("the gap at 40%", _cer_gap("0.4"), below=0),
            Clause("the gap at 50%", _cer_gap("0.5"), below=0),
        ],
        "In an epoch, L-BLM learns from five gaps in each window, and Pythia from one.",
    ),
    Claim(
        11,
        "With equal masks, BLM is more accurate than an MLM, and beats the canvas on both metrics.",
        "blm_sentiment",
        [
            _transfer_gap(metric, ("blm", mask), (other, mask))
            for mask in _MASKS
            for other in ("mask_infill", "canvas")
            for metric in ("right", "bleu")
        ],
        "Mask-and-Infill starts from a large pretrained model, but is tuned on fewer sentences.",
        beyond="that the lead in BLEU reverses on Amazon reviews",
    ),
    Claim(
        12,
        "Reranking buys much accuracy cheaply. Attention masks favour accuracy, frequency BLEU.",
        "blm_sentiment",
        [
            _transfer_gap("right", ("blm_reranked", "attention"), ("blm", "attention"), above=8),
            _transfer_gap("bleu", ("blm_reranked", "attention"), ("blm", "attention"), above=-2),
            _transfer_gap("right", ("blm", "attention"), ("blm", "frequency")),
            _transfer_gap("bleu", ("blm", "frequency"), ("blm", "attention")),
        ],
        "A small model's samples are further from its greedy output than a large one's.",
    ),
    Claim(
        13,
        "Transfer fails when a polar word escapes the mask. Fillers often change the length.",
        "blm_sentiment",
        [
            difference(
                "accuracy: no marker left by the attention mask, minus one left",
                _accuracy_where_escaped(0),
                _accuracy_where_escaped(1),
            ),
            Clause(
                "per cent of outputs of another length",
                lambda r: transfer(r, "blm", "attention", "resized"),
                10,
            ),
        ],
        "We count as polar what the frequency mask would hide, which also catches neutral phrases.",
    ),
]
