"""The cached work that CTRL's experiments share: the vocabulary, and training on coded chunks."""

import itertools
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genpapers.backend import mapped
from genpapers.ctrl.codes import (
    CodedData,
    Codes,
    all_chunks,
    code_tokens,
    domain_chunks,
    lead,
    learn_subwords,
)
from genpapers.ctrl.model import CTRL, tune_top_blocks
from genpapers.datasets.coded.corpus import Corpus
from genpapers.datasets.registry import Dataset
from genpapers.files import write_atomically
from genpapers.models.causal import CausalModel, LanguageModel
from genpapers.models.gpt2 import GPT2
from genpapers.models.packed import fix
from genpapers.models.transformer import Size
from genpapers.runs.job import Job
from genpapers.runs.pretrained import Pretrained
from genpapers.text.pretrained import Tokenizer
from genpapers.text.special import BOS
from genpapers.text.subwords import Subwords
from genpapers.training.job import Trained

UNTUNED_WINDOW = 128


@dataclass(frozen=True)
class CodedVocabulary(Job):
    """Learns a coded corpus's subwords, and counts each domain's training tokens."""

    corpus: Dataset[Corpus]
    size: int

    @property
    def kind(self) -> str:
        return "Coded"

    @property
    def label(self) -> str:
        return "reading the coded corpus"

    def compute(self, cache: Path) -> dict[str, Any]:
        corpus = self.corpus.load()
        subwords = learn_subwords(corpus, self.size)
        write_atomically(self.folder(cache) / "subwords.model", subwords.serialised)
        tokens, ends = Counter[str](), Counter[str]()
        for domain in corpus.layout.domains:
            texts = (document.text for document in corpus.training_documents(domain))
            for ids in mapped.in_blocks(subwords.encode, texts):
                tokens[domain] += len(ids)
                ends[domain] += 1
        write_atomically(self.folder(cache) / "lengths.json", json.dumps(tokens + ends).encode())
        return {"tokens": tokens}

    def load(self, cache: Path) -> Subwords:
        """Return the vocabulary, in which each domain code is one token."""
        return Subwords((self.folder(cache) / "subwords.model").read_bytes())

    def lengths(self, cache: Path) -> dict[str, int]:
        """Return how many tokens each domain's training stream has, with its end tokens."""
        return json.loads((self.folder(cache) / "lengths.json").read_bytes())


@dataclass(frozen=True)
class CtrlTraining(Trained[CTRL]):
    """Trains our own model on these domains. Unless `coded`, a start token replaces each code."""

    vocabulary: CodedVocabulary
    domains: tuple[str, ...]
    window: int
    coded: bool
    size: Size

    @property
    def corpus(self) -> Dataset[Corpus]:
        return self.vocabulary.corpus

    def build(self, cache: Path) -> CTRL:
        subwords = self.vocabulary.load(cache)
        language_model = LanguageModel(len(subwords), self.size)
        return CTRL(language_model, subwords, self._codes(subwords), self.window)

    def data(self, cache: Path) -> CodedData:
        corpus, subwords = self.corpus.load(), self.vocabulary.load(cache)
        codes, held_out = self._codes(subwords), corpus.splits["test"].__getitem__
        train: Any = all_chunks(corpus.training_documents, subwords, codes, self.window)
        test = list(all_chunks(held_out, subwords, codes, self.window))
        return CodedData([train], subwords, [test], codes)

    def _codes(self, subwords: Subwords) -> Codes:
        if self.coded:
            return code_tokens(subwords, self.domains)
        return {domain: [BOS] for domain in self.domains}


@dataclass(frozen=True)
class FineTuning(Trained[CTRL]):
    """Trains only the top blocks of a finished model, on as many chunks of each domain.

    The codes are words that the model already has, as in the paper, so no embedding is new.
    """

    start: Pretrained | CtrlTraining
    corpus: Dataset[Corpus]
    domains: tuple[str, ...]
    window: int
    coded: bool
    chunks_each: int

    def build(self, cache: Path) -> CTRL:
        model, tokenizer = _finished_model(cache, self.start)
        codes = _words_as_codes(model, tokenizer, self.domains, self.coded)
        return CTRL(tune_top_blocks(model), tokenizer, codes, self.window)

    def data(self, cache: Path) -> CodedData:
        model, documents_of = self.build(cache), self.corpus.load().training_documents
        tokenizer, end = model.tokenizer, model.language_model.end
        train: list[list[int]] = []
        for domain, code in model.codes.items():
            stream = domain_chunks(documents_of(domain), tokenizer, code, self.window, end)
            train += itertools.islice(stream, self.chunks_each)
        return CodedData([train], tokenizer, codes=model.codes)

    def packed(self, cache: Path) -> CTRL:
        model = self.load(cache)
        if isinstance(model.language_model, GPT2):
            model.language_model.fix()  # its LM head too, which is no nn.Linear
        return fix(model)


ModelJob = CtrlTraining | FineTuning | Pretrained


def packed_model(cache: Path, job: ModelJob, domains: Sequence[str]) -> CTRL:
    """Return a job's model, to decode with. A published one reads these codes as mere words."""
    if not isinstance(job, Pretrained):
        return job.packed(cache)
    model, tokenizer = job.packed(cache), job.tokenizer(cache)
    codes = _words_as_codes(model, tokenizer, domains, coded=True)
    return CTRL(model, tokenizer, codes, UNTUNED_WINDOW)


def _finished_model(
    cache: Path, job: Pretrained | CtrlTraining
) -> tuple[CausalModel, Subwords | Tokenizer]:
    """Return a job's plain language model, with its tokenizer."""
    if isinstance(job, Pretrained):
        return job.load(cache), job.tokenizer(cache)
    model = job.load(cache)
    return model.language_model, model.tokenizer


def _words_as_codes(
    model: CausalModel, tokenizer: Subwords | Tokenizer, domains: Sequence[str], coded: bool
) -> Codes:
    words = code_tokens(tokenizer, domains)
    return {domain: lead(model, word if coded else None) for domain, word in words.items()}
