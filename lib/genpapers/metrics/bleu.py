"""Cased, detokenised sacreBLEU, kept as counts for each sentence so that it can be resampled."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sacrebleu.metrics import BLEU

from genpapers.metrics.bootstrap import Estimate, Floats, bootstrap

ORDERS = 4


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


def _corpus_bleu(sums: Floats) -> Floats:
    r"""Return :math:`100 \min(1, e^{1 - r/c}) (p_1 p_2 p_3 p_4)^{1/4}`, smoothed as sacreBLEU's."""
    matches, ngrams = sums[..., :ORDERS], sums[..., -ORDERS:]
    length, reference_length = sums[..., ORDERS], sums[..., ORDERS + 1]
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
    precision = np.exp(np.log(smoothed / np.maximum(ngrams, 1)).mean(axis=-1))
    brevity = np.exp(np.minimum(0, 1 - reference_length / np.maximum(length, 1)))
    return 100 * brevity * precision * ((matches[..., 0] > 0) & (ngrams[..., -1] > 0))
