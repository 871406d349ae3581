"""How control codes enter a text, and CTRL's training data: chunks of text under their codes.

A *domain* code is the first token of every chunk. A *secondary* code stands in the text where it
naturally occurs. All other text is lower-cased, so it can never be taken for a code.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from genpapers.backend import mapped
from genpapers.datasets import coded, registry
from genpapers.datasets.coded.corpus import Corpus, Document, plain
from genpapers.models.causal import CausalModel
from genpapers.models.gpt2 import GPT2
from genpapers.text.batches import Data
from genpapers.text.pretrained import Tokenizer
from genpapers.text.special import EOS
from genpapers.text.subwords import Subwords, normalise

SECONDARY = ("Title:", "Text:", "Rating:", "Date:", "Q:", "A:", "English:", "German:")

_CODE = re.compile(rf"\b({'|'.join(SECONDARY)})")
_CODE_AND_VALUE = re.compile(rf"(?:Rating|Date): ?[\d.-]*|{_CODE.pattern}|¶")

CHUNKS_AT_ONCE = 1000  # a stream may not fit in memory

Codes = Mapping[str, Sequence[int]]  # for each domain, the tokens that its texts start with


def with_codes(prompt: str) -> str:
    """Make a prompt plain, but for its secondary codes.

    >>> with_codes("Rating: 5.0 NASA: A KNIFE")
    'Rating: 5.0 nasa: a knife'
    """
    return normalise(" ".join(p if p in SECONDARY else plain(p) for p in _CODE.split(prompt)))


def without_codes(text: str) -> str:
    """Return the words alone, for a judge.

    >>> without_codes("so soft ¶ Rating: 1.0 Too small")
    'so soft too small'
    """
    return plain(_CODE_AND_VALUE.sub(" ", text))


def up_to_a_code(text: str) -> str:
    """Return what comes before the next secondary code, or before the document's end."""
    return _CODE_AND_VALUE.split(text)[0].strip()


def lead(model: CausalModel, code: Sequence[int] | None) -> list[int]:
    """Return what goes before a text: the code or, for a model without codes, a start token.

    GPT-2 has learnt to park idle attention on its first position, and forgets which token stands
    there. So it gets a start token first, and the code second.
    """
    return [model.start] * isinstance(model, GPT2) + list(code or [model.start])


def coded_chunks(stream: Sequence[int], code: Sequence[int], length: int) -> list[list[int]]:
    """Cut a domain's tokens into chunks, and put its code before each, even in mid-sentence.

    Chunks do not overlap. A model reads all of one but its last token, and predicts all but the
    code.

    >>> coded_chunks([11, 12, 13, 14, 15], code=[7], length=2)
    [[7, 11, 12], [7, 13, 14], [7, 15]]
    """
    return [[*code, *stream[start : start + length]] for start in range(0, len(stream), length)]


def window(tokens: Sequence[int], length: int, kept: int = 1) -> list[int]:
    """Return what a model reads of a long text: the `kept` tokens of the code, and the latest.

    >>> window([7, 11, 12, 13, 14], length=3)
    [7, 13, 14]
    """
    return [*tokens[:kept], *tokens[max(kept, len(tokens) - length + kept) :]]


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
