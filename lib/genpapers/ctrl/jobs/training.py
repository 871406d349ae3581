"""The jobs that train a model on coded chunks: from nothing, or from a finished model."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from torch import Tensor

from genpapers.backend import mapped
from genpapers.ctrl.codes import coded_chunks, lead
from genpapers.ctrl.jobs.corpus import Coded
from genpapers.ctrl.model import chunk_loss, tune_top_blocks
from genpapers.models.causal import CausalModel, LanguageModel
from genpapers.models.gpt2 import GPT2
from genpapers.models.transformer import Size
from genpapers.runs.pretrained import Pretrained
from genpapers.text.pretrained import Tokenizer
from genpapers.text.special import FIRST_WORD
from genpapers.text.subwords import Subwords
from genpapers.training.job import Trained


@dataclass(frozen=True)
class _OnChunks(Trained[CausalModel]):
    """Trains on whole chunks of these domains. If not `coded`, a start token replaces each code."""

    corpus: Coded
    domains: tuple[str, ...]
    window: int
    coded: bool

    def tokenizer(self, cache: Path) -> Subwords | Tokenizer:
        """Return the model's tokenizer."""
        return self.corpus.subwords(cache)

    def tokens(self, cache: Path) -> list[str]:
        return self.tokenizer(cache).names

    def loss(self, model: CausalModel, *batch: Tensor) -> dict[str, Tensor]:
        return {"loss": chunk_loss(model, batch[0], self.window)}

    @abstractmethod
    def outline(self, cache: Path) -> CausalModel:
        """Return a model with the same start and end tokens, without building new weights."""

    def chunks(self, cache: Path, split: str) -> dict[str, Iterator[list[int]]]:
        """Return each domain's chunks. Its documents are one stream, each with an end token."""
        tokenizer, model = self.tokenizer(cache), self.outline(cache)

        def cut(domain: str) -> Iterator[list[int]]:
            code = lead(model, tokenizer.encode([f" {domain}"])[0] if self.coded else None)
            texts = (f" {document.text}" for document in self.corpus.stream(split, domain))
            waiting: list[int] = []
            for document in mapped.in_blocks(tokenizer.encode, texts):
                waiting += [*document, model.end]
                whole = len(waiting) // self.window * self.window
                yield from coded_chunks(waiting[:whole], code, self.window)
                del waiting[:whole]

        return {domain: cut(domain) for domain in self.domains}


@dataclass(frozen=True)
class CtrlTraining(_OnChunks):
    """Trains our own language model from nothing."""

    size: Size

    def build(self, cache: Path) -> LanguageModel:
        return LanguageModel(len(self.tokenizer(cache)), self.size)

    def outline(self, cache: Path) -> LanguageModel:
        return LanguageModel(FIRST_WORD, replace(self.size, decoder_layers=0))

    def columns(self, cache: Path) -> list[Iterator[list[int]]]:
        return [itertools.chain(*self.chunks(cache, "train").values())]


@dataclass(frozen=True)
class FineTuning(_OnChunks):
    """Trains only the top blocks of a finished model, on as many chunks of each domain.

    The codes are words that the model already has, as in the paper, so no embedding is new.
    """

    start: Pretrained | CtrlTraining
    chunks_each: int

    def tokenizer(self, cache: Path) -> Subwords | Tokenizer:
        return self.start.tokenizer(cache)

    def build(self, cache: Path) -> CausalModel:
        start = self.start
        model = start.unpacked() if isinstance(start, Pretrained) else start.load(cache)
        return tune_top_blocks(model)

    def outline(self, cache: Path) -> CausalModel:
        start = self.start  # a published model is loaded once for all the jobs that use it
        return start.load(cache) if isinstance(start, Pretrained) else start.outline(cache)

    def columns(self, cache: Path) -> list[Iterator[list[int]]]:
        chunks = self.chunks(cache, "train").values()
        return [itertools.chain(*(itertools.islice(own, self.chunks_each) for own in chunks))]

    def load(self, cache: Path) -> CausalModel:
        model = super().load(cache)
        return model.fix() if isinstance(model, GPT2) else model
