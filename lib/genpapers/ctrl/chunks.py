"""CTRL's training data: each domain's documents as one stream, cut into chunks under its code."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from genpapers.backend import mapped
from genpapers.ctrl.codes import coded_chunks
from genpapers.datasets import coded, registry
from genpapers.datasets.coded.corpus import Corpus, Document
from genpapers.text.batches import Data
from genpapers.text.pretrained import Tokenizer
from genpapers.text.special import EOS
from genpapers.text.subwords import Subwords

CHUNKS_AT_ONCE = 1000  # a stream may not fit in memory

Codes = Mapping[str, Sequence[int]]  # for each domain, the tokens that its texts start with


@dataclass(frozen=True, repr=False)
class CodedData(Data):
    """One column of chunks, and the `codes` that they start with."""

    codes: Codes = field(default_factory=dict)


def data(name: str | Path = "grammar", vocabulary: int = 4000, window: int = 64) -> CodedData:
    """Return a corpus as chunks of a code and `window` subwords, learnt from its training text.

    `name` is "grammar", "nine_domains", or a folder with `Wikipedia.txt`, `Reviews.txt` and so on.
    """
    corpus = registry.find(coded.TASK, name).load()
    subwords = learn_subwords(corpus, vocabulary)
    codes = code_tokens(subwords, corpus.layout.domains)
    train, test = (
        list(all_chunks(documents, subwords, codes, window))
        for documents in (corpus.training_documents, corpus.splits["test"].__getitem__)
    )
    return CodedData([train], subwords, [test], codes)


def learn_subwords(corpus: Corpus, size: int) -> Subwords:
    """Learn a vocabulary in which each domain code is one token."""
    texts = (d.text for documents in corpus.splits["train"].values() for d in documents)
    return Subwords.learn(texts, size, whole_words=corpus.layout.domains)


def code_tokens(tokenizer: Subwords | Tokenizer, domains: Sequence[str]) -> Codes:
    """Return the tokens of each domain's name."""
    return dict(zip(domains, tokenizer.encode(f" {domain}" for domain in domains), strict=True))


def domain_chunks(
    documents: Iterable[Document],
    tokenizer: Subwords | Tokenizer,
    code: Sequence[int],
    window: int,
    end: int = EOS,
) -> Iterator[list[int]]:
    """Join documents, with the token `end` after each, and yield the whole chunks of that."""
    encoded = mapped.in_blocks(tokenizer.encode, (f" {document.text}" for document in documents))
    stream = itertools.chain.from_iterable([*tokens, end] for tokens in encoded)
    while tokens := list(itertools.islice(stream, CHUNKS_AT_ONCE * window)):
        yield from coded_chunks(tokens[: len(tokens) // window * window], code, window)


def all_chunks(
    documents_of: Callable[[str], Iterable[Document]], subwords: Subwords, codes: Codes, window: int
) -> Iterator[list[int]]:
    """Yield the chunks of one domain after another."""
    for domain, code in codes.items():
        yield from domain_chunks(documents_of(domain), subwords, code, window)
