"""The cached work that the experiments share: the translator, the language models and passages."""

import json
import time
from abc import abstractmethod
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from genpapers.datasets import articles
from genpapers.datasets.registry import Dataset
from genpapers.decoding.output_layers import FullSoftmax, OutputLayer
from genpapers.decoding.recurrent import Recurrent, Shape
from genpapers.decoding.system import System
from genpapers.errors import UserError
from genpapers.files import write_atomically
from genpapers.metrics import bleu, diversity
from genpapers.models.causal import LanguageModel
from genpapers.models.transformer import Size
from genpapers.runs.job import Job
from genpapers.runs.pretrained import Pretrained
from genpapers.runs.vocabulary import Vocabulary
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Data
from genpapers.text.special import EOS
from genpapers.text.subwords import Subwords
from genpapers.training.job import Trained

SHOWN_WORDS = 10  # of each class
RUNS = 4  # of a sampler, to see how much they differ
EXAMPLES = 2  # outputs that a record keeps, to be read


@dataclass(frozen=True)
class Layer:
    """A kind of output layer.

    Attributes:
        build: takes a width and each word's class; or its count, if there is no `cluster`.
        cluster: takes a text, the vocabulary's size and a number of classes, and returns the
            class of each word.
    """

    name: str = field(compare=False)
    build: Callable[[int, Sequence[int]], OutputLayer]
    cluster: Callable[[Sequence[int], int, int], list[int]] | None = None


def _full_softmax(width: int, counts: Sequence[int]) -> FullSoftmax:
    return FullSoftmax(width, len(counts))


FULL_SOFTMAX = Layer("full softmax", _full_softmax)


@dataclass(frozen=True)
class Arrangement(Job):
    """Counts the words of a training text, and puts them into classes if the layer has any."""

    kind = "Arrangement"

    layer: Layer
    classes: int

    @abstractmethod
    def text(self, cache: Path) -> tuple[Sequence[int], list[str]]:
        """Return the training text as one sequence of ids, and the name of each id."""

    @property
    def label(self) -> str:
        return f"arranging the vocabulary ({self.layer.name})"

    def compute(self, cache: Path) -> dict[str, Any]:
        text, names = self.text(cache)
        counts, started = np.bincount(text, minlength=len(names)).tolist(), time.perf_counter()
        classes = self.layer.cluster(text, len(names), self.classes) if self.layer.cluster else []
        seconds = round(time.perf_counter() - started, 2)
        write_atomically(self.folder(cache) / "words.json", json.dumps(classes or counts).encode())

        members: dict[int, list[str]] = {}
        for word in sorted(range(len(classes)), key=lambda word: -counts[word]):
            members.setdefault(classes[word], []).append(names[word])
        shown = [[len(words), words[:SHOWN_WORDS]] for words in members.values()]
        return {"words": int(np.count_nonzero(counts)), "seconds": seconds, "classes": shown}

    def output_layer(self, cache: Path, width: int) -> tuple[int, OutputLayer]:
        """Return the vocabulary's size, and an untrained layer over it."""
        words = json.loads((self.folder(cache) / "words.json").read_bytes())
        return len(words), self.layer.build(width, words)


@dataclass(frozen=True)
class TargetArrangement(Arrangement):
    """Arranges a translator's subwords by the training targets."""

    vocabulary: Vocabulary

    def text(self, cache: Path) -> tuple[Sequence[int], list[str]]:
        _, targets = self.vocabulary.columns(cache)
        tokens = (token for target in targets for token in (*target, EOS))
        return array("q", tokens), self.vocabulary.load(cache).names


@dataclass(frozen=True)
class TranslatorTraining(Trained[Recurrent]):
    """Trains a recurrent translator with one output layer."""

    network: type[Recurrent]
    arrangement: TargetArrangement
    shape: Shape

    @property
    def vocabulary(self) -> Vocabulary:
        return self.arrangement.vocabulary

    def build(self, cache: Path) -> Recurrent:
        words, layer = self.arrangement.output_layer(cache, self.shape.width)
        return self.network(words, self.shape, layer)

    def data(self, cache: Path) -> Data:
        return self.vocabulary.data(cache)


@dataclass(frozen=True)
class Translations(Job):
    """Translates the test split, and counts what the scores need. BLEU is of the first run."""

    model: TranslatorTraining
    strategy: Strategy
    candidates: int = 1

    @property
    def label(self) -> str:
        return f"translating with {self.model.name}, seed {self.model.seed}"

    def system(self, cache: Path) -> System:
        """Load the system that is scored."""
        return System(self.model.load(cache), self.strategy, self.candidates)

    def compute(self, cache: Path) -> dict[str, Any]:
        system, subwords = self.system(cache), self.model.vocabulary.load(cache)
        test = self.model.vocabulary.corpus.load().held_out["test"]
        sources = subwords.encode(test.sources)
        count = RUNS if self.strategy.samples and self.candidates == 1 else 1
        seeds = [RUNS * self.model.seed + run for run in range(count)]
        runs = [subwords.decode(system.decode(sources, seed)) for seed in seeds]
        texts, versions = runs[0], list(zip(*runs, strict=True))
        data = {
            "signature": bleu.signature(),
            "bleu": bleu.count(texts, test.targets),
            "source_words": [len(source.split()) for source in test.sources],
            "different": [len(set(outputs)) for outputs in versions],
            "distinct_2": diversity.distinct([text.split() for text in texts], 2),
            "repeats": [int(diversity.repeated_ngrams(t.split(), 2)[0] > 0) for t in texts],
            "examples": list(zip(test.sources, test.targets, versions[:EXAMPLES], strict=False)),
        }
        if test.accepted:
            pairs = zip(texts, test.accepted, strict=True)
            data["grammatical"] = [int(text in accepted) for text, accepted in pairs]
        return data


@dataclass(frozen=True)
class GrammarModel(Trained[LanguageModel]):
    """A small language model of the built-in grammar, which stands in for GPT-2 in the demo."""

    vocabulary: Vocabulary
    size: Size
    corpus: Dataset[articles.Corpus] = articles.GRAMMAR

    @property
    def title(self) -> str:
        return f"a language model of width {self.size.width}"

    def build(self, cache: Path) -> LanguageModel:
        return LanguageModel(len(self.tokenizer(cache)), self.size)

    def data(self, cache: Path) -> Data:
        subwords = self.tokenizer(cache)

        def column(split: str) -> list[list[int]]:
            texts = map(" ".join, self.corpus.load().articles(split))
            return [[*tokens, EOS] for tokens in subwords.encode(texts)]

        return Data([column("train")], subwords, [column("test")])

    def packed(self, cache: Path) -> LanguageModel:
        """Return the plain model, which is small enough to decode with as it is."""
        return self.load(cache)

    def tokenizer(self, cache: Path) -> Subwords:
        """Return the model's tokenizer."""
        return self.vocabulary.load(cache)


LanguageModelJob = Pretrained | GrammarModel


@dataclass(frozen=True)
class Passages(Job):
    """Test passages that start at a paragraph and do not overlap, spread evenly over the split.

    Each is a prompt of `prompt_length` tokens, and the `length` tokens that its author wrote next.
    """

    model: LanguageModelJob
    corpus: Dataset[articles.Corpus]
    count: int
    prompt_length: int
    length: int

    def compute(self, cache: Path) -> dict[str, Any]:
        return {"passages": len(self.load(cache)[0])}

    def load(self, cache: Path) -> tuple[list[list[int]], list[list[int]]]:
        """Return the prompts, and the human continuations."""
        tokenizer, whole = self.model.tokenizer(cache), self.prompt_length + self.length
        passages = []
        for article in self.corpus.load().articles("test"):
            paragraphs: list[str] = []
            for paragraph in article:
                paragraphs.append(paragraph)
                if len(tokens := tokenizer.encode(["\n\n".join(paragraphs)])[0]) >= whole:
                    passages.append(tokens[:whole])
                    paragraphs = []
        if len(passages) < self.count:
            name = self.corpus.name
            raise UserError(f"{name} has only {len(passages)} passages of {whole} tokens.")
        chosen = [passages[i] for i in np.arange(self.count) * len(passages) // self.count]
        return [p[: self.prompt_length] for p in chosen], [p[self.prompt_length :] for p in chosen]

    def about(self) -> str:
        """Describe the model and the passages."""
        return (
            f"{self.model.title} on {self.corpus.title}; {self.count} passages of {self.length} "
            f"tokens, after prompts of {self.prompt_length}"
        )
