"""Cased sacreBLEU, kept as counts for each sentence so that it can be resampled; and chrF."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sacrebleu.metrics import BLEU, CHRF

from genpapers.metrics.bootstrap import Estimate, Floats, bootstrap

ORDERS = 4

LONGEST_MEAN_WORD = 12  # characters; past it, spaces do not separate this script's words


def count(
    outputs: Sequence[str], references: Sequence[str], tokenize: str = "13a"
) -> list[list[int]]:
    """Return each sentence's matching 1- to 4-grams, its length and its reference's length.

    For texts that come split into words, `tokenize` is "none".
    """
    metric = BLEU(tokenize=tokenize, force=True)
    pairs = zip(outputs, references, strict=True)
    scores = (metric.corpus_score([output], [[reference]]) for output, reference in pairs)
    return [[*score.counts, score.sys_len, score.ref_len] for score in scores]


def signature(tokenize: str = "13a") -> str:
    """Return sacreBLEU's description of the metric."""
    return str(BLEU(tokenize=tokenize, references=[[""]]).get_signature())


def estimate(counts: ArrayLike) -> Estimate:
    """Return corpus BLEU with its interval, from `count`'s rows for each seed."""
    table = np.asarray(counts)  # (seeds, sentences, 6)
    ngrams = np.maximum(table[..., ORDERS, None] - np.arange(ORDERS), 0)
    return bootstrap(np.concatenate([table, ngrams], axis=-1), _corpus_bleu)


def bleu_and_chrf(outputs: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    """Return corpus BLEU and chrF, the F-score of character n-grams (Popović, 2015).

    BLEU leaves out the n-gram orders that no output is long enough for, and counts characters
    in a script without spaces. Either would otherwise give a perfect translation 0.

    >>> {name: round(x) for name, x in bleu_and_chrf(["Guten Tag"], ["Guten Tag"]).items()}
    {'bleu': 100, 'chrf': 100}
    """
    letters, words = sum(map(len, references)), sum(len(text.split()) for text in references)
    spaced = letters < LONGEST_MEAN_WORD * words
    name, units = ("bleu", "13a") if spaced else ("character_bleu", "char")
    metrics = {name: BLEU(tokenize=units, force=True, effective_order=True), "chrf": CHRF()}
    return {key: each.corpus_score(outputs, [references]).score for key, each in metrics.items()}


def _corpus_bleu(sums: Floats) -> Floats:
    r"""Return :math:`100 \min(1, e^{1 - r/c}) (p_1 p_2 p_3 p_4)^{1/4}`, smoothed as sacreBLEU's."""
    matches, ngrams = sums[..., :ORDERS], sums[..., -ORDERS:]
    length, reference_length = sums[..., ORDERS], sums[..., ORDERS + 1]
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
    precision = np.exp(np.log(smoothed / np.maximum(ngrams, 1)).mean(axis=-1))
    brevity = np.exp(np.minimum(0, 1 - reference_length / np.maximum(length, 1)))
    return 100 * brevity * precision * ((matches[..., 0] > 0) & (ngrams[..., -1] > 0))
