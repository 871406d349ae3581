"""The jobs that prepare a task's text, and train any of the models that learn from text alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from torch import Tensor

from genpapers.blm import texts
from genpapers.blm.baselines.insertion import InsertionTransformer
from genpapers.blm.baselines.left_to_right import LSTM, TCN
from genpapers.blm.baselines.masked import MaskedModel
from genpapers.blm.baselines.pythia import Pythia
from genpapers.blm.baselines.seq2seq import Seq2seq
from genpapers.blm.length_aware import LengthBLM
from genpapers.blm.likelihood import efficient_loss
from genpapers.blm.model import BLM, AnyOrder
from genpapers.blm.perplexity import score, spread_sample, states_before
from genpapers.datasets import greek
from genpapers.datasets.parallel import GRAMMAR
from genpapers.models.causal import LanguageModel
from genpapers.models.packed import fix
from genpapers.models.transformer import Size
from genpapers.runs.job import Job
from genpapers.text.batches import Sentences
from genpapers.text.special import PAD
from genpapers.text.words import Words
from genpapers.training.job import Trained

Family = Literal[
    "blm", "lblm", "inst", "transformer", "lstm", "tcn",
    "mlm", "seq2seq_full", "seq2seq_fill", "pythia", "pythia_word",
]  # fmt: skip

PYTHIA_WORDS = 2000
VALIDATION_ORDERS = 3


@dataclass(frozen=True)
class Text(Job):
    """A task's corpus, the size of its vocabulary, and the length of its pieces."""

    task: texts.Task
    corpus: str
    vocabulary: int | None = None
    length: int | None = None

    @property
    def label(self) -> str:
        return f"reading {self.corpus}"

    def corpora(self) -> tuple[str, ...]:
        return {GRAMMAR: (), "greek": greek.CORPORA}.get(self.corpus, (self.corpus,))

    def compute(self, cache: Path) -> dict[str, Any]:
        return {name: [len(own), sum(map(len, own))] for name, own in self.load().ids.items()}

    def load(self) -> texts.Texts:
        """Return the vocabulary and the splits."""
        return texts.load(self.task, self.corpus, self.vocabulary, self.length)


@dataclass(frozen=True)
class TextTraining(Trained[Any]):
    """Trains one family of model, on all of a text or on its sentences of one `sentiment`.

    `size` is that of a single stack. An encoder-decoder shares those layers between its two.
    A language model is checked on `validated` tokens as it learns, and its best checkpoint is kept.
    """

    best_by: ClassVar[str] = "perplexity"

    text: Text
    family: Family
    size: Size
    sentiment: int | None = None
    validated: int = 0

    def build(self, cache: Path) -> Any:
        found, size, layers = self.text.load(), self.size, self.size.encoder_layers
        vocabulary = len(found.words)
        if self.family == "lblm":
            return LengthBLM(vocabulary, size, self.text.length or 0)
        if self.family == "transformer":
            return LanguageModel(vocabulary, replace(size, encoder_layers=0, decoder_layers=layers))
        if self.family.startswith("seq2seq"):
            size = replace(size, encoder_layers=layers // 2, decoder_layers=layers // 2)
            return Seq2seq(vocabulary, size, whole=self.family == "seq2seq_full")
        if self.family.startswith("pythia"):
            words = None
            if self.family == "pythia_word":
                words = Words.learn(
                    ("".join(w).split()[1:-1] for w in found.written["train"]), PYTHIA_WORDS
                )
            return Pythia(
                found.words, replace(size, encoder_layers=layers - 1, decoder_layers=1), words
            )
        plain = {
            "blm": BLM,
            "inst": InsertionTransformer,
            "lstm": LSTM,
            "tcn": TCN,
            "mlm": MaskedModel,
        }
        return plain[self.family](vocabulary, size)

    def columns(self, cache: Path) -> list[Sentences]:
        found = self.text.load()
        if self.sentiment is None:
            return [found.ids["train"]]
        pairs = zip(found.ids["train"], found.labels["train"], strict=True)
        return [[sentence for sentence, label in pairs if label == self.sentiment]]

    def tokens(self, cache: Path) -> list[str]:
        return self.text.load().words.names

    def loss(self, model: Any, *batch: Tensor) -> dict[str, Tensor]:
        [tokens] = batch
        if isinstance(model, LengthBLM | MaskedModel | Pythia):
            return {"loss": model.loss(tokens)}
        if isinstance(model, AnyOrder):
            return {"loss": efficient_loss(model, tokens).sum() / (tokens != PAD).sum()}
        if isinstance(model, Seq2seq):
            return {"loss": model.infilling_loss(tokens)}

        states = states_before(model, tokens)
        return {"loss": model.embedding.cross_entropy(states, tokens, tokens != PAD, smooth=0.0)}

    def check(self, model: Any, cache: Path) -> Callable[[], dict[str, Any]] | None:
        if not self.validated:
            return None
        sentences = spread_sample(self.text.load().ids["valid"], self.validated)

        def validate() -> dict[str, Any]:
            scores = score(model, sentences, VALIDATION_ORDERS, self.seed)
            return scores | {"perplexity": math.exp(sum(scores["nats"]) / sum(scores["tokens"]))}

        return validate

    def load(self, cache: Path) -> Any:
        return fix(super().load(cache))
