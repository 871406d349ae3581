"""The judge: a classifier that shares nothing with the language models but their corpus."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from genpapers.ctrl.codes import without_codes
from genpapers.metrics.diversity import ngrams

POOLED = 0.2  # the weight of all classes' counts in each class's distribution


class NaiveBayes:
    """Words and pairs of words vote, and every class is equally likely beforehand.

    It sees no codes and no punctuation, so a text's format cannot give its class away.
    """

    def __init__(self, texts: Mapping[str, Iterable[str]]) -> None:
        self.classes = list(texts)
        counts = [Counter(f for text in own for f in _features(text)) for own in texts.values()]
        self._shares = [(own, own.total()) for own in counts]

    def classify(self, text: str) -> str | None:
        """Return the likeliest class, or None for a text without a word that it knows."""
        scores, known = [0.0] * len(self.classes), False
        for feature in dict.fromkeys(_features(text)):  # once each: a loop gets no more votes
            shares = [counts[feature] / total for counts, total in self._shares]
            if pooled := sum(shares) / len(shares):
                known = True
                for index, share in enumerate(shares):
                    scores[index] += math.log((1 - POOLED) * share + POOLED * pooled)
        return self.classes[scores.index(max(scores))] if known else None


def _features(text: str) -> list[tuple]:
    words = re.findall(r"\w+(?:'\w+)?", without_codes(text))
    return ngrams(words, 1) + ngrams(words, 2)
