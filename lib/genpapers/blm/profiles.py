"""Corpora, model sizes and training under each profile. The systems of a table get the same."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from genpapers.blm.jobs import Preprocessing, TextTraining
from genpapers.blm.texts import documents, reviews, sentences, windows
from genpapers.datasets import greek, monolingual, yahoo, yelp
from genpapers.models.transformer import Size
from genpapers.text import pretrained
from genpapers.training.context import Context
from genpapers.training.loop import Schedule


@dataclass(frozen=True)
class Benchmark:
    """A text, the models' size and training, and how many test tokens or examples are scored.

    Attributes:
        validated: how many validation tokens choose each language model's best checkpoint.
        left_to_right: the size and schedule of the left-to-right language models, if they have
            their own. They predict every token in every epoch, and so overfit far sooner.
    """

    text: Preprocessing
    size: Size
    schedule: Schedule
    scored: int = 0
    validated: int = 0
    left_to_right: tuple[Size, Schedule] | None = None


@dataclass(frozen=True)
class Setup:
    """What a profile means for this paper."""

    language: tuple[Benchmark, ...]  # the first is the headline
    orders: int
    infilling: Benchmark
    restoration: Benchmark
    sentiment: Benchmark
    bert: str | None  # None for a tiny one that starts from nothing
    bert_sentences: int
    bert_schedule: Schedule


def _size(width: int, layers: int, dropout: float = 0.0) -> Size:
    return Size(width, max(2, width // 64), 2 * width, layers, decoder_layers=0, dropout=dropout)


_TINY, _SMALL = _size(32, 2), _size(128, 4)
_PUBLISHED = Size(512, heads=8, feed_forward=2048, encoder_layers=6, decoder_layers=0, dropout=0.3)
# The defaults of the paper's code: a constant rate.
_DEFAULTS = Schedule.in_steps(500_000, 10_000, 1e-4, warm_up=0, weight_decay=1e-5, parts=8)
_MANY_EPOCHS = Schedule(140, 8192, 2e-3, 0.3)  # ours, for the two small language corpora

SETUPS = {
    "demo": Setup(
        language=(
            Benchmark(
                Preprocessing(monolingual.GRAMMAR, sentences), _TINY, Schedule(3, 1024, 2e-2), 600
            ),
        ),
        orders=10,
        infilling=Benchmark(
            Preprocessing(yahoo.GRAMMAR, documents), _TINY, Schedule(8, 1024, 2e-2), 40
        ),
        restoration=Benchmark(
            Preprocessing(greek.GRAMMAR, windows, length=32), _TINY, Schedule(3, 2048, 2e-2), 40
        ),
        sentiment=Benchmark(Preprocessing(yelp.GRAMMAR, reviews), _TINY, Schedule(2, 512, 2e-2)),
        bert=None,
        bert_sentences=2000,
        bert_schedule=Schedule(1, 512, 1e-2),
    ),
    "quick": Setup(
        language=(
            Benchmark(
                Preprocessing(monolingual.PTB, sentences), _SMALL, Schedule(5, 3072, 7e-3), 4000
            ),
            Benchmark(
                Preprocessing(monolingual.WIKITEXT2, sentences),
                _size(64, 4),
                Schedule(1, 2048, 8e-3),
                4000,
            ),
        ),
        orders=10,
        infilling=Benchmark(
            Preprocessing(yahoo.YAHOO, documents, 5000, 200), _SMALL, Schedule(3, 2048, 6e-3), 200
        ),
        restoration=Benchmark(
            Preprocessing(greek.GREEK, windows, length=64),
            _size(128, 2),
            Schedule(5, 2048, 8e-3),
            250,
        ),
        sentiment=Benchmark(
            Preprocessing(yelp.YELP, reviews, 5000), _SMALL, Schedule(4, 3072, 7e-3)
        ),
        bert=pretrained.DISTILBERT,
        bert_sentences=12_000,
        bert_schedule=Schedule(1, 512, 2e-4, weight_decay=0.01),
    ),
    "full": Setup(
        language=(
            Benchmark(
                Preprocessing(monolingual.PTB, sentences, length=64),
                _size(256, 4, dropout=0.1),
                Schedule(60, 4096, 3e-3, weight_decay=0.2),
                scored=10_000,
                validated=5000,
                left_to_right=(
                    _size(256, 4, dropout=0.2),
                    Schedule(16, 4096, 3e-3, weight_decay=0.6),
                ),
            ),
        ),
        orders=30,
        infilling=Benchmark(
            Preprocessing(yahoo.YAHOO, documents, 20_000, 200),
            _size(256, 6, 0.1),
            Schedule(30, 8192, 4e-3),
            500,
        ),
        restoration=Benchmark(
            Preprocessing(greek.GREEK, windows, length=256),
            _size(256, 6, 0.1),
            Schedule(30, 8192, 3e-3),
            150,
        ),
        sentiment=Benchmark(
            Preprocessing(yelp.YELP, reviews, 10_000), _size(256, 6, 0.1), Schedule(15, 8192, 4e-3)
        ),
        bert=pretrained.BERT,
        bert_sentences=200_000,
        bert_schedule=Schedule(2, 2048, 2e-4, weight_decay=0.01),
    ),
    "paper": Setup(
        language=(
            Benchmark(
                Preprocessing(monolingual.WIKITEXT103, sentences, length=256),
                _PUBLISHED,
                _DEFAULTS,
                80_000,
            ),
            *(  # the paper's schedules for these two are not published
                Benchmark(
                    Preprocessing(corpus, sentences, length=64), _PUBLISHED, _MANY_EPOCHS, 80_000
                )
                for corpus in (monolingual.PTB, monolingual.WIKITEXT2)
            ),
        ),
        orders=1000,
        infilling=Benchmark(
            Preprocessing(yahoo.YAHOO_WHOLE, documents, 20_000, 205), _PUBLISHED, _DEFAULTS, 10_000
        ),
        restoration=Benchmark(
            Preprocessing(greek.PHI, windows, length=1000),
            _PUBLISHED,
            replace(_DEFAULTS, batch_tokens=8 * 8192),
            1000,
        ),
        sentiment=Benchmark(Preprocessing(yelp.YELP_WHOLE, reviews, 10_000), _PUBLISHED, _DEFAULTS),
        bert=pretrained.BERT,
        bert_sentences=450_000,
        bert_schedule=Schedule(2, 2048, 2e-4, weight_decay=0.01),
    ),
}


class BlmContext(Context):
    """Makes one seed's models."""

    @property
    def setup(self) -> Setup:
        return SETUPS[self.parameters.profile.name]

    def train(
        self,
        benchmark: Benchmark,
        name: str,
        network: Callable[..., Any],
        job: type[TextTraining] = TextTraining,
        **fields: Any,
    ) -> TextTraining:
        """Return a network's training. `fields` are those that a subclass, the `job`, adds."""
        name = f"{name} on {benchmark.text.corpus.name}"
        training = self.training(name, self.schedule(benchmark.schedule))
        return job(benchmark.text, network, benchmark.size, **fields, **training)

    def about(self, benchmark: Benchmark, detail: str) -> str:
        """Describe the corpus, a detail of the experiment, the size and the training."""
        size = f"width {benchmark.size.width}, {benchmark.size.encoder_layers} layers"
        training = self.describe(benchmark.schedule)
        return f"{benchmark.text.corpus.title}; {detail}; {size}; {training}"
