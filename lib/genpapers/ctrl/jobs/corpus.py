"""The job that stands for the coded corpus, its vocabulary and its judges."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genpapers.ctrl import grammar_corpus, real_corpus
from genpapers.ctrl.corpus import Domains, Layout
from genpapers.files import write_atomically
from genpapers.runs.job import Job
from genpapers.text.subwords import Subwords


@dataclass(frozen=True)
class Coded(Job):
    """Real text of up to `most_words` a domain; or, for None, the built-in grammar."""

    most_words: int | None
    vocabulary: int

    @property
    def label(self) -> str:
        return "reading the coded corpus"

    @property
    def layout(self) -> Layout:
        return grammar_corpus.LAYOUT if self.most_words is None else real_corpus.LAYOUT

    def corpora(self) -> tuple[str, ...]:
        return () if self.most_words is None else real_corpus.CORPORA

    def documents(self, split: str) -> Domains:
        """Return a split's documents under each code."""
        return _load(self.most_words)[split]

    def compute(self, cache: Path) -> dict[str, Any]:
        texts = {code: [d.text for d in own] for code, own in self.documents("train").items()}
        every = (text for own in texts.values() for text in own)
        subwords = Subwords.learn(every, self.vocabulary, whole_words=self.layout.domains)
        write_atomically(self.folder(cache) / "subwords.model", subwords.serialised)
        return {
            "tokens": {code: sum(map(len, subwords.encode(own))) for code, own in texts.items()}
        }

    def subwords(self, cache: Path) -> Subwords:
        """Return the vocabulary, in which each domain code is one token."""
        return Subwords((self.folder(cache) / "subwords.model").read_bytes())


@functools.cache
def _load(most_words: int | None) -> dict[str, Domains]:
    return grammar_corpus.load() if most_words is None else real_corpus.load(most_words)
