"""Corpora that are already split into words, for word-level models."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from genpapers.datasets import corpora, grammar, supplied
from genpapers.datasets.parallel import GRAMMAR
from genpapers.text.special import EOS
from genpapers.text.words import Words

SPLITS = ("train", "valid", "test")
TITLES = {GRAMMAR: "the built-in grammar", "ptb": "Penn Treebank", "wikitext2": "WikiText-2"}
TITLES |= supplied.TITLES

_FILES = {
    "ptb": "ptb.{}.txt",
    "wikitext2": "{}.txt",
    "wikitext103": "wiki.{}.tokens",
    "news_crawl": "{}.txt",
}


@dataclass(frozen=True)
class Corpus:
    """The training split's vocabulary, and each split's lines as token ids that end in EOS."""

    words: Words
    lines: dict[str, list[list[int]]]


@functools.cache
def load(corpus: str) -> Corpus:
    """Read a corpus. Its own mark for a rare word, <unk>, is a word like any other."""
    words = Words.learn(_read(corpus, "train"))
    lines = {name: [[*ids, EOS] for ids in words.encode(_read(corpus, name))] for name in SPLITS}
    return Corpus(words, lines)


def _read(corpus: str, split: str) -> Iterator[list[str]]:
    if corpus == GRAMMAR:
        yield from (s.text.split() for document in grammar.documents(split) for s in document)
    elif corpus in supplied.CORPORA:
        yield from map(str.split, supplied.texts(corpus, _FILES[corpus].format(split)))
    else:
        with corpora.locate(corpus, _FILES[corpus].format(split)).open(encoding="utf-8") as file:
            yield from map(str.split, file)
