"""The jobs that train a model on coded chunks: from nothing, or from a finished model."""

from dataclasses import dataclass
from pathlib import Path

import torch.nn.functional as F
from torch import Tensor

from genpapers.ctrl.codes import coded_chunks, lead
from genpapers.ctrl.jobs.corpus import Coded
from genpapers.models.causal import CausalModel, LanguageModel
from genpapers.models.gpt2 import GPT2
from genpapers.models.transformer import Size
from genpapers.runs.pretrained import Pretrained
from genpapers.text.batches import Sentences
from genpapers.text.pretrained import Tokenizer
from genpapers.text.special import PAD
from genpapers.text.subwords import Subwords
from genpapers.training.job import Trained

TUNED_BLOCKS = 2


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

    def chunks(self, cache: Path, split: str) -> dict[str, list[list[int]]]:
        """Return each domain's chunks. Its documents are one stream, each with an end token."""
        tokenizer, model, found = self.tokenizer(cache), self.build(cache), {}
        for domain in self.domains:
            texts = [f" {domain}", *(f" {d.text}" for d in self.corpus.documents(split)[domain])]
            code, *documents = tokenizer.encode(texts)
            stream = [token for document in documents for token in (*document, model.end)]
            whole = stream[: len(stream) // self.window * self.window]
            found[domain] = coded_chunks(
                whole, lead(model, code if self.coded else None), self.window
            )
        return found


@dataclass(frozen=True)
class CtrlTraining(_OnChunks):
    """Trains our own language model from nothing."""

    size: Size

    def build(self, cache: Path) -> LanguageModel:
        return LanguageModel(len(self.tokenizer(cache)), self.size)

    def columns(self, cache: Path) -> list[Sentences]:
        return [[chunk for own in self.chunks(cache, "train").values() for chunk in own]]

    def loss(self, model: CausalModel, *batch: Tensor) -> dict[str, Tensor]:
        r"""Return :math:`-\sum_i \log p(x_i \mid x_{<i}, c)` per token. The code is no target."""
        assert isinstance(model, LanguageModel)
        [chunks] = batch  # (batch, 1 + window)
        states, following = model(chunks[:, :-1]), chunks[:, 1:]
        return {"loss": model.lexicon.cross_entropy(states, following, following != PAD, 0.0)}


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
        model = (
            self.start.unpacked() if isinstance(self.start, Pretrained) else self.start.load(cache)
        )
        model.requires_grad_(False).blocks[-TUNED_BLOCKS:].requires_grad_()
        return model

    def columns(self, cache: Path) -> list[Sentences]:
        chunks = self.chunks(cache, "train").values()
        return [[chunk for own in chunks for chunk in own[: self.chunks_each]]]

    def loss(self, model: CausalModel, *batch: Tensor) -> dict[str, Tensor]:
        [chunks] = batch
        states, text = model(chunks[:, :-1])[:, -self.window :], chunks[:, -self.window :]
        return {"loss": F.cross_entropy(model.logits(states.flatten(0, 1)), text.flatten())}

    def load(self, cache: Path) -> CausalModel:
        model = super().load(cache)
        return model.fix() if isinstance(model, GPT2) else model
