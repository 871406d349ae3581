"""The summarising task: a news story in, and its headline or summary out."""

import functools
import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from genpapers.datasets import grammar, news, supplied
from genpapers.datasets.monolingual import SPLITS
from genpapers.datasets.parallel import GRAMMAR
from genpapers.text.special import UNK
from genpapers.text.words import Words, split_english

ARTICLES = "cnn_dailymail"

MAX_SOURCE_WORDS = 60
MAX_OUTPUT_WORDS = 24  # about twice a mean headline, as the paper's limit is for its summaries
# See et al. cut an article, a summary to train on, and an output at so many words.
ARTICLE_WORDS, SUMMARY_WORDS, ARTICLE_OUTPUT_WORDS = 400, 100, 120

log = logging.getLogger(__name__)

Pair = tuple[list[str], list[str]]  # the words of a description, and of its headline


@dataclass(frozen=True)
class Task:
    """A small vocabulary, learnt from the training split, and the pairs of each split."""

    words: Words
    pairs: dict[str, list[Pair]]
    longest_output: int = MAX_OUTPUT_WORDS

    def encode(self, source: Sequence[str], text: Sequence[str]) -> list[int]:
        """Return ids, with V + i for an unknown word that `source` first has at position i."""
        return [
            len(self.words) + source.index(word) if token == UNK and word in source else token
            for word, token in zip(text, self.words.encode([text])[0], strict=True)
        ]

    def decode(self, source: Sequence[str], tokens: Sequence[int]) -> list[str]:
        """Undo `encode`."""
        size = len(self.words)
        return [source[t - size] if t >= size else self.words.decode([[t]])[0][0] for t in tokens]

    def columns(self, split: str) -> tuple[list[list[int]], list[list[int]]]:
        """Return the ids of a split's sources and of its headlines."""
        pairs = self.pairs[split]
        return [self.encode(s, s) for s, _ in pairs], [self.encode(s, t) for s, t in pairs]


@functools.cache
def load(corpus: str, vocabulary: int) -> Task:
    """Return the task on the news, on the paper's articles, or on the built-in grammar."""
    if corpus == GRAMMAR:
        pairs = {split: _grammar_pairs(split) for split in SPLITS}
    elif corpus == ARTICLES:
        pairs = {split: _article_pairs(split) for split in SPLITS}
    else:
        pairs = {
            split: [
                (split_english(story.description)[:MAX_SOURCE_WORDS], split_english(story.title))
                for story in stories
            ]
            for split, stories in news.load().items()
        }
    words = Words.learn((s + t for s, t in pairs["train"]), vocabulary)
    return Task(words, pairs, ARTICLE_OUTPUT_WORDS if corpus == ARTICLES else MAX_OUTPUT_WORDS)


def _article_pairs(split: str) -> list[Pair]:
    """Held-out summaries are kept whole. Some of the corpus's training articles are empty."""

    def words(text: str, most: int | None) -> list[str]:
        return list(map(sys.intern, split_english(text)[:most]))  # one string for each word

    training = split == "train"
    read = supplied.pairs if training else supplied.held_out_pairs
    pairs = [
        (words(article, ARTICLE_WORDS), words(summary, SUMMARY_WORDS if training else None))
        for article, summary in read(ARTICLES, f"{split}.source", f"{split}.target")
    ]
    if empty := sum(not all(pair) for pair in pairs):
        log.warning(
            "%d pairs of %s's %s split have an empty side: left out", empty, ARTICLES, split
        )
    return list(filter(all, pairs))


def _grammar_pairs(split: str) -> list[Pair]:
    """A headline is the sentence's town, subject, verb and object."""
    pairs = []
    for words in (s.text.split() for document in grammar.documents(split) for s in document):
        subject = words.index("the") + 1
        pairs.append((words, [words[-2], words[subject], words[subject + 1], words[-4]]))
    return pairs
