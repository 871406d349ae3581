"""The jobs that train the classifiers and the baselines of sentiment transfer."""

import functools
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from genpapers.blm.baselines import retrieval
from genpapers.blm.baselines.bert import ConditionalBert, Speller
from genpapers.blm.classifiers import Attentive, Convolutional
from genpapers.blm.jobs.training import Text
from genpapers.blm.markers import Markers, attention_masks
from genpapers.models.transformer import Size
from genpapers.models.translator import Translator
from genpapers.text.batches import Sentences, map_batches, pad
from genpapers.text.special import EOS, UNK
from genpapers.training.job import Trained

CLASSIFIER_WIDTH = 48


@functools.cache
def markers(text: Text) -> Markers:
    """Return the training split's markers."""
    return Markers(text.load().ids["train"], text.load().labels["train"])


@dataclass(frozen=True)
class _OnText(Trained[Any]):
    text: Text

    def tokens(self, cache: Path) -> list[str]:
        return self.text.load().words.names


@dataclass(frozen=True)
class ClassifierTraining(_OnText):
    """Trains the judge, or the classifier that masks and reranks. They share no weights."""

    role: Literal["judge", "masker"]

    def build(self, cache: Path) -> Convolutional | Attentive:
        family = Convolutional if self.role == "judge" else Attentive
        return family(len(self.text.load().words), CLASSIFIER_WIDTH)

    def columns(self, cache: Path) -> list[Sentences]:
        found = self.text.load()
        return [found.ids["train"], [[label] for label in found.labels["train"]]]

    def loss(self, model: Any, *batch: Tensor) -> dict[str, Tensor]:
        tokens, labels = batch
        return {"loss": F.binary_cross_entropy_with_logits(model(tokens), labels[:, 0].float())}

    @torch.inference_mode()
    def logits(self, cache: Path, sentences: Sentences) -> list[float]:
        """Return each sentence's logit of being positive; 0 for an empty one."""
        model = self.load(cache)

        def classify_rows(rows: list[int]) -> list[list[float]]:
            batch = pad([sentences[row] for row in rows]).to(self.hardware.device)
            return model(batch)[:, None].tolist()

        found = map_batches(classify_rows, list(map(len, sentences)), 8192)
        return [own[0] if own else 0.0 for own in found]


def masks(
    cache: Path, masker: ClassifierTraining, kind: str, sentences: Sentences, labels: Sequence[int]
) -> list[list[bool]]:
    """Say which words of each sentence the "attention" or the "frequency" mask hides."""
    if kind == "attention":
        names = masker.text.load().words.names
        marks = [id_ for id_, name in enumerate(names) if not any(map(str.isalnum, name))]
        return attention_masks(masker.load(cache), sentences, marks)
    return list(map(markers(masker.text).mask, sentences, labels))


@dataclass(frozen=True)
class RebuilderTraining(_OnText):
    """Trains Delete-and-Retrieve's translator, on the sentences that have a marker."""

    size: Size

    def build(self, cache: Path) -> Translator:
        return Translator(len(self.text.load().words), self.size, emits=(EOS, UNK))

    def parts(self, label: int) -> list[tuple[list[int], retrieval.Parts]]:
        """Return the marked training sentences of one sentiment, whole and taken apart."""
        found, mask = self.text.load(), markers(self.text).mask
        own = (
            ids
            for ids, x in zip(found.ids["train"], found.labels["train"], strict=True)
            if x == label
        )
        apart = ((ids, retrieval.take_apart(ids, mask(ids, label))) for ids in own)
        return [(ids, parts) for ids, parts in apart if parts[1]]

    def columns(self, cache: Path) -> list[Sentences]:
        rng, marked = random.Random(self.seed), self.parts(0) + self.parts(1)
        return [[retrieval.source(*parts, rng) for _, parts in marked], [ids for ids, _ in marked]]


@dataclass(frozen=True)
class BertTraining(_OnText):
    """Fine-tunes BERT to put back what either mask hides in the first `sentences` sentences."""

    masker: ClassifierTraining
    published: str | None
    sentences: int

    def build(self, cache: Path) -> ConditionalBert:
        return ConditionalBert(self.published, self.text.load().words.words)

    def speller(self) -> Speller:
        """Return the model's tokenizer, without its weights."""
        return Speller(self.published, self.text.load().words.words)

    def tokens(self, cache: Path) -> list[str]:
        ids = self.speller().tokenizer.get_vocab()
        return sorted(ids, key=ids.__getitem__)

    def columns(self, cache: Path) -> list[Sentences]:
        found, speller = self.text.load(), self.speller()
        spelt = []
        for start, kind in enumerate(("attention", "frequency")):
            half = slice(start, self.sentences, 2)
            ids, labels = found.ids["train"][half], found.labels["train"][half]
            cases = zip(
                found.written["train"][half],
                masks(cache, self.masker, kind, ids, labels),
                labels,
                strict=True,
            )
            spelt += [speller.spell(*case) for case in cases]
        return list(zip(*((inputs, true) for inputs, true in spelt if inputs != true), strict=True))
