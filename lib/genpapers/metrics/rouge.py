"""ROUGE F1 (Lin, 2004), without stemming, on lower-cased runs of letters and digits.

The tests hold it to the rouge-score package, which a machine that only trains need not have.
"""

import re
from collections import Counter
from collections.abc import Sequence

from genpapers.metrics.diversity import ngrams

NAMES = ("rouge1", "rouge2", "rougeL")


def words(text: str) -> list[str]:
    """Split a text as ROUGE does."""
    return re.findall(r"[a-z0-9]+", text.lower())


def score(output: str, reference: str) -> list[float]:
    """Return ROUGE-1, -2 and -L, from 0 to 100. ROUGE-L takes each text whole.

    >>> score("police kill the gunman", "police killed the gunman")
    [75.0, 33.333333333333336, 75.0]
    """
    ours, theirs = words(output), words(reference)
    scores = []
    for n in (1, 2):
        a, b = Counter(ngrams(ours, n)), Counter(ngrams(theirs, n))
        scores.append(_f1((a & b).total(), a.total(), b.total()))
    return [*scores, _f1(_longest_common_subsequence(ours, theirs), len(ours), len(theirs))]


def _f1(shared: int, ours: int, theirs: int) -> float:
    return 200 * shared / max(ours + theirs, 1)


def _longest_common_subsequence(first: Sequence[str], second: Sequence[str]) -> int:
    row = [0] * (len(second) + 1)
    for word in first:
        above, row = row, [0]
        for index, other in enumerate(second):
            row.append(above[index] + 1 if word == other else max(above[index + 1], row[index]))
    return row[-1]
