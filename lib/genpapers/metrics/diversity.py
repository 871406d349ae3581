"""How varied texts are, and how much they repeat themselves. A text is a list of tokens."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

Text = Sequence[Hashable]

ZIPF_RANKS = 5000


def ngrams(text: Text, n: int) -> list[tuple]:
    """Return every run of n tokens."""
    return list(zip(*(text[start:] for start in range(n)), strict=False))


def repeated_ngrams(text: Text, n: int) -> tuple[int, int]:
    """Return how many of a text's n-grams came before in it, and how many it has.

    >>> repeated_ngrams("ababa", 2)
    (2, 4)
    """
    grams = ngrams(text, n)
    return len(grams) - len(set(grams)), len(grams)


def distinct(texts: Sequence[Text], n: int) -> float:
    """Return distinct-n: different n-grams over all n-grams, pooled over the texts."""
    grams = [ngram for text in texts for ngram in ngrams(text, n)]
    return len(set(grams)) / max(len(grams), 1)


def self_bleu(texts: Sequence[Text]) -> list[float]:
    """Return each text's sentence BLEU, from 0 to 1, with all the others as its references.

    This is NLTK's BLEU-4 with smoothing method 1. An n-gram's count is clipped by the most that
    another text holds, so the two largest counts are all that is needed, and the time is linear.
    """
    if len(texts) < 2:
        raise ValueError("self-BLEU needs two texts or more")
    matches = np.zeros((len(texts), 4))
    for order in range(4):
        counts = [Counter(ngrams(text, order + 1)) for text in texts]
        largest: dict[tuple, int] = {}
        second: dict[tuple, int] = {}
        for counter in counts:
            for ngram, count in counter.items():
                best = largest.get(ngram, 0)
                if best:
                    second[ngram] = max(second.get(ngram, 0), min(best, count))
                largest[ngram] = max(best, count)
        # Whoever holds the largest count is clipped by the second; all others are not clipped.
        matches[:, order] = [sum(min(n, second.get(g, 0)) for g, n in c.items()) for c in counts]

    lengths = Counter(map(len, texts))
    scores = []
    for text, matched in zip(texts, matches, strict=True):
        others = (n for n in lengths if n != len(text) or lengths[n] > 1)
        closest = min(others, key=lambda n: (abs(n - len(text)), n))
        precisions = np.maximum(matched, 0.1) / np.maximum(len(text) - np.arange(4), 1)
        brevity = math.exp(min(0, 1 - closest / max(len(text), 1)))
        scores.append(float(brevity * precisions.prod() ** 0.25) if matched[0] else 0.0)
    return scores


def zipf(counts: Counter) -> float:
    """Return minus the slope of log count against log rank, over the commonest tokens.

    >>> round(zipf(Counter(a=12, b=6, c=4, d=3)), 6)
    1.0
    """
    common = [count for _, count in counts.most_common(ZIPF_RANKS)]
    if len(common) < 2:
        return 0.0
    return float(-np.polyfit(np.log(np.arange(len(common)) + 1), np.log(common), 1)[0])


def zipf_shares(texts: Sequence[Text]) -> list[float]:
    """Return a number for each text, whose mean is the Zipf coefficient of them all.

    These are jackknife values, so their spread gives the coefficient's interval. Resampling the
    texts themselves would not: a text drawn twice has no word that occurs once.
    """
    counts = Counter(token for text in texts for token in text)
    without = np.array([zipf(counts - Counter(text)) for text in texts])
    return (zipf(counts) + (len(texts) - 1) * (without.mean() - without)).tolist()


def ends_in_loop(text: Text) -> bool:
    """Apply the rule of Holtzman et al.'s script, which made their Table 1.

    Of the endings of 1 to 90 tokens, take the shortest with the most copies back to back. It is
    a loop if it comes twice and has 3 tokens or more, or comes over 50 times.

    >>> ends_in_loop("xabcabc"), ends_in_loop("xababab")
    (True, False)
    """
    copies, shortness = max((_copies_at_end(text, n), -n) for n in range(1, 91))
    return copies >= 2 and (-shortness >= 3 or copies > 50)


def ends_in_three_copies(text: Text) -> bool:
    """Apply the rule as that paper words it: a phrase of 2 tokens or more, three times at the end.

    >>> ends_in_three_copies("xabcabc"), ends_in_three_copies("xababab")
    (False, True)
    """
    return any(_copies_at_end(text, n) >= 3 for n in range(2, len(text) // 3 + 1))


def _copies_at_end(text: Text, n: int) -> int:
    copies = 1
    while (copies + 1) * n <= len(text) and text[-(copies + 1) * n : -copies * n] == text[-n:]:
        copies += 1
    return copies
