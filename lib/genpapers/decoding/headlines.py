"""The summarising task: a news story's description in, its headline out."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from genpapers.text import grammar, news
from genpapers.text.monolingual import SPLITS
from genpapers.text.parallel import GRAMMAR
from genpapers.text.special import UNK
from genpapers.text.words import Words, split_english

MAX_SOURCE_WORDS = 60

Pair = tuple[list[str], list[str]]  # the words of a description, and of its headline


@dataclass(frozen=True)
class Task:
    """A small vocabulary, learnt from the training split, and the pairs of each split."""

    words: Words
    pairs: dict[str, list[Pair]]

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
    """Return the task on the news or on the built-in grammar."""
    if corpus == GRAMMAR:
        pairs = {split: _grammar_pairs(split) for split in SPLITS}
    else:
        pairs = {
            split: [
                (split_english(story.description)[:MAX_SOURCE_WORDS], split_english(story.title))
                for story in stories
            ]
            for split, stories in news.load().items()
        }
    return Task(Words.learn((s + t for s, t in pairs["train"]), vocabulary), pairs)


def _grammar_pairs(split: str) -> list[Pair]:
    """A headline is the sentence's town, subject, verb and object."""
    pairs = []
    for words in (s.text.split() for document in grammar.documents(split) for s in document):
        subject = words.index("the") + 1
        pairs.append((words, [words[-2], words[subject], words[subject + 1], words[-4]]))
    return pairs
