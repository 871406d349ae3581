"""Sentiment transfer: mask a sentence's polar words, have them filled anew, and ask a judge."""

import functools
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genpapers.blm import search, templates
from genpapers.blm.baselines import retrieval, seq2seq
from genpapers.blm.baselines.bert import ConditionalBert, WordPieces
from genpapers.blm.classifiers import Classifier, Markers, attention_masks
from genpapers.blm.jobs import Preprocessing, TextTraining
from genpapers.blm.model import BLM
from genpapers.blm.texts import Examples
from genpapers.errors import check_rule
from genpapers.metrics import bleu
from genpapers.models.transformer import Size
from genpapers.models.translator import Translator
from genpapers.runs.job import Job
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Data, Sentences
from genpapers.text.special import EOS, UNK
from genpapers.training.job import Trained

CLASSIFIER_WIDTH = 48
CANDIDATES = 10  # samples, or the beam's width


@dataclass(frozen=True)
class ClassifierTraining(Trained[Any]):
    """Trains the judge, or the classifier that masks and reranks. They share no weights."""

    text: Preprocessing
    network: type[Classifier]

    def build(self, cache: Path) -> Classifier:
        return self.network(len(self.text.load().words), CLASSIFIER_WIDTH)

    def data(self, cache: Path) -> Data:
        examples = self.text.load()
        train, test = (
            [examples.ids[split], [[label] for label in examples.labels[split]]]
            for split in ("train", "test")
        )
        return Data(train, examples.words, test)


# A mask says which words of each sentence to hide, given the sentences' own sentiments.

Hidden = list[list[bool]]
Mask = Callable[[ClassifierTraining, Path, Sentences, Sequence[int]], Hidden]


def no_mask(
    masker: ClassifierTraining, cache: Path, sentences: Sentences, labels: Sequence[int]
) -> Hidden:
    """Hide nothing."""
    return [[False] * len(sentence) for sentence in sentences]


def frequency_mask(
    masker: ClassifierTraining, cache: Path, sentences: Sentences, labels: Sequence[int]
) -> Hidden:
    """Hide the n-grams that mark the sentence's sentiment."""
    return list(map(_markers(masker.text.load()).mask, sentences, labels))


def attention_mask(
    masker: ClassifierTraining, cache: Path, sentences: Sentences, labels: Sequence[int]
) -> Hidden:
    """Hide the words that the masking classifier attends to, but no punctuation."""
    names = masker.text.load().words.names
    marks = [token for token, name in enumerate(names) if not any(map(str.isalnum, name))]
    return attention_masks(masker.load(cache), sentences, marks)


@functools.cache
def _markers(examples: Examples) -> Markers:
    return Markers(examples.ids["train"], examples.labels["train"])


# The models that fill what a mask hid


def _with_sentiment(examples: Examples, wanted: int, split: str = "train") -> list[list[int]]:
    pairs = zip(examples.ids[split], examples.labels[split], strict=True)
    return [sentence for sentence, label in pairs if label == wanted]


@dataclass(frozen=True)
class OneSentimentTraining(TextTraining):
    """Trains on the sentences of one sentiment: 0 for negative, or 1 for positive."""

    sentiment: int

    def data(self, cache: Path) -> Data:
        examples = self.text.load()
        train, test = (_with_sentiment(examples, self.sentiment, s) for s in ("train", "test"))
        return Data([train], examples.words, [test])


@dataclass(frozen=True)
class RetrievalTraining(Trained[Translator]):
    """Trains Delete-and-Retrieve's seq2seq model, on the sentences that have a marker."""

    text: Preprocessing
    size: Size

    @property
    def kind(self) -> str:
        return "RebuilderTraining"

    def build(self, cache: Path) -> Translator:
        return Translator(len(self.text.load().words), self.size, emits=(EOS, UNK))

    def marked(self, label: int) -> list[tuple[list[int], list[int], list[int]]]:
        """Return each marked training sentence of one sentiment, its content and its markers."""
        examples = self.text.load()
        sentences, mask = _with_sentiment(examples, label), _markers(examples).mask
        apart = ((ids, *retrieval.take_apart(ids, mask(ids, label))) for ids in sentences)
        return [(ids, content, markers) for ids, content, markers in apart if markers]

    def data(self, cache: Path) -> Data:
        rng, marked = random.Random(self.seed), self.marked(0) + self.marked(1)
        sources = [retrieval.source(content, markers, rng) for _, content, markers in marked]
        return Data([sources, [ids for ids, _, _ in marked]], self.text.load().words)


@dataclass(frozen=True)
class BertTraining(Trained[ConditionalBert]):
    """Fine-tunes BERT to put back what either mask hides in the first `sentences` sentences."""

    text: Preprocessing
    masker: ClassifierTraining
    published: str | None
    sentences: int

    def build(self, cache: Path) -> ConditionalBert:
        return ConditionalBert(self.published, self.text.load().words.words)

    def data(self, cache: Path) -> Data:
        examples, pairs = self.text.load(), []
        word_pieces = WordPieces(self.published, examples.words.words)
        for start, mask in enumerate((attention_mask, frequency_mask)):
            half = slice(start, self.sentences, 2)
            labels = examples.labels["train"][half]
            hidden = mask(self.masker, cache, examples.ids["train"][half], labels)
            pairs += list(map(word_pieces.encode, examples.written["train"][half], hidden, labels))
        masked = ((inputs, true) for inputs, true in pairs if inputs != true)
        return Data(list(zip(*masked, strict=True)), word_pieces.tokenizer)


@dataclass(frozen=True)
class Case:
    """A test sentence, the words that a mask hides of it, and the sentiment that is wanted."""

    ids: list[int]
    words: list[str]
    hidden: list[bool]
    wanted: int

    @property
    def kept(self) -> list[str]:
        return templates.kept(self.words, self.hidden)


Outputs = list[list[str]]


@dataclass(frozen=True)
class Transfer(Job):
    """Rewrites the test sentences in the other sentiment, and scores the outputs.

    Attributes:
        models: a BLM for each sentiment, or one baseline, or nothing.
        rewrite: the system. It takes this job, the cache and the cases.
    """

    models: tuple[Trained, ...]
    rewrite: Callable[["Transfer", Path, list[Case]], Outputs]
    mask: Mask
    masker: ClassifierTraining
    judge: ClassifierTraining

    @property
    def label(self) -> str:
        return f"transfer with {self.models[0].name if self.models else 'no model'}"

    def compute(self, cache: Path) -> dict[str, Any]:
        text, examples = self.judge.text, self.judge.text.load()
        ids, labels = examples.ids["test"], examples.labels["test"]
        hidden = self.mask(self.masker, cache, ids, labels)
        wanted = [1 - label for label in labels]
        cases = list(map(Case, ids, examples.written["test"], hidden, wanted))
        outputs = self.rewrite(self, cache, cases)

        logits = self.judge.load(cache).logits(examples.words.encode(outputs))
        polar = frequency_mask(self.masker, cache, ids, labels)
        shown = [0, 1, len(ids) // 2, len(ids) // 2 + 1]
        return {
            "signature": bleu.signature("none"),
            "bleu": bleu.count(list(map(" ".join, outputs)), text.corpus.load().rewrites, "none"),
            "right": [
                int(logit > 0 if positive else logit < 0)
                for logit, positive in zip(logits, wanted, strict=True)
            ],
            "escaped": [
                int(any(marker and not gone for marker, gone in zip(*masks, strict=True)))
                for masks in zip(polar, hidden, strict=True)
            ],
            "resized": [int(len(a) != len(b)) for a, b in zip(outputs, ids, strict=True)],
            "examples": [
                [row, templates.show(cases[row].words, hidden[row]), " ".join(outputs[row])]
                for row in shown
            ],
        }


# The systems


def bare_canvas(job: Transfer, cache: Path, cases: list[Case]) -> Outputs:
    """Delete the hidden words."""
    return [case.kept for case in cases]


def human_rewrite(job: Transfer, cache: Path, cases: list[Case]) -> Outputs:
    """Take the corpus's own rewrites."""
    return [rewrite.split() for rewrite in job.judge.text.corpus.load().rewrites]


def mask_and_infill(job: Transfer, cache: Path, cases: list[Case]) -> Outputs:
    """Have BERT fill the masks, told which sentiment is wanted."""
    columns = zip(*((case.words, case.hidden, case.wanted) for case in cases), strict=True)
    return job.models[0].load(cache).fill(*columns)


def delete_and_retrieve(job: Transfer, cache: Path, cases: list[Case]) -> Outputs:
    """Join each content to the markers of the nearest content in the wanted sentiment."""
    [training] = job.models
    assert isinstance(training, RetrievalTraining)

    def fill(some: list[Case], wanted: int) -> Sentences:
        queries = [retrieval.take_apart(case.ids, case.hidden)[0] for case in some]
        _, contents, markers = zip(*training.marked(wanted), strict=True)
        nearest = retrieval.nearest(queries, contents, len(training.text.load().words))
        sources = list(map(retrieval.source, queries, (markers[row] for row in nearest)))
        limits = [len(source) + 5 for source in sources]
        return seq2seq.translate(training.load(cache), sources, limits, Strategy(beam=5))

    return _by_sentiment(job, cases, fill)


@dataclass(frozen=True)
class WithBlm:
    """Have the wanted sentiment's BLM propose fillings; keep the one that the masker likes best.

    Attributes:
        propose: takes the model, the templates and a seed; returns candidates for each template.
        enough: logits above this count as equal, and of equal candidates the first is kept.
    """

    propose: Callable[[BLM, Sentences, int], list[list[search.Canvas]]]
    enough: float = float("inf")

    def __post_init__(self) -> None:
        check_rule("propose", self.propose, "model", "templates", "seed")

    def __call__(self, job: Transfer, cache: Path, cases: list[Case]) -> Outputs:
        def fill(some: list[Case], wanted: int) -> Sentences:
            training = job.models[wanted]
            blanked = [templates.template(case.ids, case.hidden) for case in some]
            lists = self.propose(training.packed(cache), blanked, training.seed)
            logits = job.masker.load(cache).logits([c.tokens for each in lists for c in each])
            liking = (min(logit if wanted else -logit, self.enough) for logit in logits)
            scored = ([(next(liking), canvas) for canvas in each] for each in lists)
            return [max(each, key=lambda pair: pair[0])[1].tokens for each in scored]

        return _by_sentiment(job, cases, fill)


def greedy(model: BLM, blanked: Sentences, seed: int) -> list[list[search.Canvas]]:
    """Propose the greedy filling alone."""
    return search.fill(model, blanked)


def best_of_beam(model: BLM, blanked: Sentences, seed: int) -> list[list[search.Canvas]]:
    """Propose a beam's best filling alone."""
    return search.fill(model, blanked, width=CANDIDATES)


def whole_beam(model: BLM, blanked: Sentences, seed: int) -> list[list[search.Canvas]]:
    """Propose all of a beam's fillings, the likeliest first."""
    return search.fill(model, blanked, width=CANDIDATES, n_best=CANDIDATES)


def samples(model: BLM, blanked: Sentences, seed: int) -> list[list[search.Canvas]]:
    """Propose random fillings."""
    copies = [template for template in blanked for _ in range(CANDIDATES)]
    drawn = [canvas for (canvas,) in search.fill(model, copies, seed=seed)]
    return [drawn[at : at + CANDIDATES] for at in range(0, len(drawn), CANDIDATES)]


def _by_sentiment(
    job: Transfer, cases: list[Case], fill: Callable[[list[Case], int], Sentences]
) -> Outputs:
    """Fill the cases that want each sentiment together; return all outputs' words, in order."""
    filled = [iter(fill([c for c in cases if c.wanted == wanted], wanted)) for wanted in (0, 1)]
    words = job.judge.text.load().words
    return [templates.spell(words, next(filled[case.wanted]), case.kept) for case in cases]
