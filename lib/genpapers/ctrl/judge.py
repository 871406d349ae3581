"""The judges: classifiers that share nothing with the language models but their corpus."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from genpapers.ctrl.codes import without_codes
from genpapers.datasets.coded.corpus import LINKS, TRANSLATION, Corpus
from genpapers.metrics.diversity import ngrams

POOLED = 0.2  # the weight of all classes' counts in each class's distribution


class NaiveBayes:
    """Words and pairs of words vote, and every class is equally likely beforehand.

    It sees no codes and no punctuation, so a text's format cannot give its class away.
    """

    def __init__(self, texts: Mapping[str, Iterable[str]]) -> None:
        self.classes = list(texts)
        counts = [
            Counter(f for text in examples for f in _features(text)) for examples in texts.values()
        ]
        self._shares = [(counter, counter.total()) for counter in counts]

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


@functools.cache
def domain_judge(corpus: Corpus, domains: tuple[str, ...]) -> NaiveBayes:
    """Return the judge of which of these domains a text is from."""
    train = corpus.splits["train"]
    return NaiveBayes({domain: [d.text for d in train[domain]] for domain in domains})


def sentiment_judge(corpus: Corpus) -> NaiveBayes:
    """Return the judge of reviews: 1 or 2 stars are "negative", and 4 or 5 "positive"."""
    reviews = corpus.splits["train"][corpus.layout.rated]
    negative = [review.body for review in reviews if review.facts["rating"] in "12"]
    positive = [review.body for review in reviews if review.facts["rating"] in "45"]
    return NaiveBayes({"negative": negative, "positive": positive})


def section_judge(corpus: Corpus) -> NaiveBayes:
    """Return the judge of which section of a site a story is from."""
    texts: dict[str, list[str]] = {section: [] for section in corpus.layout.sections}
    for story in corpus.splits["train"][LINKS]:
        if story.facts["section"] in texts:
            texts[story.facts["section"]].append(f"{story.facts['title']} {story.body}")
    return NaiveBayes(texts)


@functools.cache
def language_judge(corpus: Corpus) -> NaiveBayes:
    """Return the judge of whether a text is "English" or "German"."""
    train = corpus.splits["train"]
    english = [d.body for documents in train.values() for d in documents[:500]]
    german = [d.facts["answer"] for d in train[TRANSLATION]]
    return NaiveBayes({"English": english, "German": german})


def _features(text: str) -> list[tuple]:
    words = re.findall(r"\w+(?:'\w+)?", without_codes(text))
    return ngrams(words, 1) + ngrams(words, 2)
