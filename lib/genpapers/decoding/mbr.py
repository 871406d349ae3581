"""Minimum Bayes risk decoding (Kumar and Byrne, 2004; Eikema and Aziz, 2020)."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from genpapers.metrics.diversity import ngrams
from genpapers.text.batches import Sentences


def minimum_bayes_risk(samples: Sentences) -> int:
    r"""Return the index of the sample that agrees best with all of them.

    .. math:: \hat{y} = \arg\max_y \frac{1}{n} \sum_{j=1}^{n} \mathrm{BLEU}(y, y_j)

    The samples stand in for the unknown reference. Equal samples are all kept: they are the
    model's vote for that output.

    >>> minimum_bayes_risk([[7, 7, 7], [1, 2, 3, 4], [1, 2, 3, 5], [9, 2, 3, 4]])
    1
    """
    return int(pairwise_bleu(samples).mean(axis=1).argmax())


def pairwise_bleu(samples: Sentences) -> NDArray[np.float64]:
    """Return the sentence BLEU, 0 to 1, of each sample (row) against each sample (column).

    One is added to the counts of 2- to 4-grams. The n² clipped counts of each order are one
    matrix product, since the k-th copy of an n-gram is a feature that a sample has or lacks.
    """
    lengths = np.array([len(sample) for sample in samples])[:, None]
    product = np.ones((len(samples), len(samples)))
    for n in range(1, 5):
        features: dict[tuple, int] = {}
        columns_of = [
            [
                features.setdefault((ngram, copy), len(features))
                for ngram, count in Counter(ngrams(sample, n)).items()
                for copy in range(count)
            ]
            for sample in samples
        ]
        has = np.zeros((len(samples), len(features)), dtype=np.float32)
        for row, columns in enumerate(columns_of):
            has[row, columns] = 1
        product *= (has @ has.T + (n > 1)) / np.maximum(has.sum(1, keepdims=True) + (n > 1), 1)
    return np.exp(np.minimum(0, 1 - lengths.T / np.maximum(lengths, 1))) * product**0.25
