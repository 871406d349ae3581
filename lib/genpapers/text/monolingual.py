"""Corpora that are already split into words, for word-level models."""

import functools
from dataclasses import dataclass

from genpapers.text import corpora, grammar
from genpapers.text.parallel import GRAMMAR
from genpapers.text.special import EOS
from genpapers.text.words import Words

SPLITS = ("train", "valid", "test")
TITLES = {GRAMMAR: "the built-in grammar", "ptb": "Penn Treebank", "wikitext2": "WikiText-2"}

_FILES = {"ptb": "ptb.{}.txt", "wikitext2": "{}.txt"}


@dataclass(frozen=True)
class Corpus:
    """The training split's vocabulary, and each split's lines as token ids that end in EOS."""

    words: Words
    lines: dict[str, list[list[int]]]


@functools.cache
def load(corpus: str) -> Corpus:
    """Read a corpus. Its own mark for a rare word, <unk>, is a word like any other."""
    splits = {split: _read(corpus, split) for split in SPLITS}
    words = Words.learn(splits["train"])
    lines = {name: [[*ids, EOS] for ids in words.encode(own)] for name, own in splits.items()}
    return Corpus(words, lines)


def _read(corpus: str, split: str) -> list[list[str]]:
    if corpus == GRAMMAR:
        return [s.text.split() for document in grammar.documents(split) for s in document]
    with corpora.locate(corpus, _FILES[corpus].format(split)).open(encoding="utf-8") as file:
        return [line.split() for line in file]
