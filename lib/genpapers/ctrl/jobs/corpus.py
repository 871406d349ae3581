"""The job that stands for the coded corpus, its vocabulary and its judges."""

import functools
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from genpapers.backend import mapped
from genpapers.ctrl import grammar_corpus, real_corpus, supplied_corpus
from genpapers.ctrl.corpus import Document, Domains, Layout
from genpapers.files import write_atomically
from genpapers.runs.job import Job
from genpapers.text.subwords import Subwords


@dataclass(frozen=True)
class Coded(Job):
    """The built-in grammar; our real text, of up to `most_words` a domain; or the user's files."""

    source: Literal["grammar", "real", "supplied"]
    vocabulary: int
    most_words: int = 0

    @property
    def label(self) -> str:
        return "reading the coded corpus"

    @property
    def layout(self) -> Layout:
        if self.source == "supplied":
            return supplied_corpus.layout()
        return real_corpus.LAYOUT if self.source == "real" else grammar_corpus.LAYOUT

    def corpora(self) -> tuple[str, ...]:
        return {"real": real_corpus.CORPORA, "supplied": (supplied_corpus.NAME,)}.get(
            self.source, ()
        )

    def documents(self, split: str) -> Domains:
        """Return a split's documents under each code; of supplied training text, only the first."""
        return _load(self.source, self.most_words)[split]

    def stream(self, split: str, domain: str) -> Iterable[Document]:
        """Return every document of a split under one code, to be read once."""
        if self.source == "supplied" and split == "train":
            return supplied_corpus.training_documents(domain)
        return self.documents(split)[domain]

    def compute(self, cache: Path) -> dict[str, Any]:
        every = (d.text for own in self.documents("train").values() for d in own)
        subwords = Subwords.learn(every, self.vocabulary, whole_words=self.layout.domains)
        write_atomically(self.folder(cache) / "subwords.model", subwords.serialised)
        tokens, ends = Counter[str](), Counter[str]()
        for domain in self.documents("train"):
            texts = (document.text for document in self.stream("train", domain))
            for ids in mapped.in_blocks(subwords.encode, texts):
                tokens[domain] += len(ids)
                ends[domain] += 1
        write_atomically(self.folder(cache) / "lengths.json", json.dumps(tokens + ends).encode())
        return {"tokens": tokens}

    def subwords(self, cache: Path) -> Subwords:
        """Return the vocabulary, in which each domain code is one token."""
        return Subwords((self.folder(cache) / "subwords.model").read_bytes())

    def lengths(self, cache: Path) -> dict[str, int]:
        """Return how many tokens each domain's training stream has, with its end tokens."""
        return json.loads((self.folder(cache) / "lengths.json").read_bytes())


@functools.cache
def _load(source: str, most_words: int) -> dict[str, Domains]:
    if source == "supplied":
        return supplied_corpus.load()
    return real_corpus.load(most_words) if source == "real" else grammar_corpus.load()
