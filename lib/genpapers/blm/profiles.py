"""Corpora, model sizes and training under each profile. The systems of a table get the same."""

from dataclasses import dataclass, replace

from genpapers.blm.jobs.training import Text
from genpapers.models.transformer import Size
from genpapers.text import pretrained
from genpapers.training.loop import Schedule


@dataclass(frozen=True)
class Task:
    """A text, the models' size and training, and how many test tokens or examples are scored.

    Attributes:
        validated: how many validation tokens choose each language model's best checkpoint.
        left_to_right: the size and schedule of the left-to-right language models, if they have
            their own. They predict every token in every epoch, and so overfit far sooner.
    """

    text: Text
    size: Size
    schedule: Schedule
    scored: int = 0
    validated: int = 0
    left_to_right: tuple[Size, Schedule] | None = None


@dataclass(frozen=True)
class Setup:
    """What a profile means for this paper."""

    language: tuple[Task, ...]  # the first is the headline
    orders: int
    infilling: Task
    restoration: Task
    sentiment: Task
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
        language=(Task(Text("language", "grammar"), _TINY, Schedule(3, 1024, 2e-2), 600),),
        orders=10,
        infilling=Task(Text("infilling", "grammar"), _TINY, Schedule(8, 1024, 2e-2), 40),
        restoration=Task(
            Text("restoration", "grammar", None, 32), _TINY, Schedule(3, 2048, 2e-2), 40
        ),
        sentiment=Task(Text("sentiment", "grammar"), _TINY, Schedule(2, 512, 2e-2)),
        bert=None,
        bert_sentences=2000,
        bert_schedule=Schedule(1, 512, 1e-2),
    ),
    "quick": Setup(
        language=(
            Task(Text("language", "ptb"), _SMALL, Schedule(5, 3072, 7e-3), 4000),
            Task(Text("language", "wikitext2"), _size(64, 4), Schedule(1, 2048, 8e-3), 4000),
        ),
        orders=10,
        infilling=Task(Text("infilling", "yahoo", 5000, 200), _SMALL, Schedule(3, 2048, 6e-3), 200),
        restoration=Task(
            Text("restoration", "greek", None, 64), _size(128, 2), Schedule(5, 2048, 8e-3), 250
        ),
        sentiment=Task(Text("sentiment", "yelp", 5000), _SMALL, Schedule(4, 3072, 7e-3)),
        bert=pretrained.DISTILBERT,
        bert_sentences=12_000,
        bert_schedule=Schedule(1, 512, 2e-4, weight_decay=0.01),
    ),
    "full": Setup(
        language=(
            Task(
                Text("language", "ptb", None, 64),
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
        infilling=Task(
            Text("infilling", "yahoo", 20_000, 200),
            _size(256, 6, 0.1),
            Schedule(30, 8192, 4e-3),
            500,
        ),
        restoration=Task(
            Text("restoration", "greek", None, 256),
            _size(256, 6, 0.1),
            Schedule(30, 8192, 3e-3),
            150,
        ),
        sentiment=Task(
            Text("sentiment", "yelp", 10_000), _size(256, 6, 0.1), Schedule(15, 8192, 4e-3)
        ),
        bert=pretrained.BERT,
        bert_sentences=200_000,
        bert_schedule=Schedule(2, 2048, 2e-4, weight_decay=0.01),
    ),
    "paper": Setup(
        language=(
            Task(Text("language", "wikitext103", None, 256), _PUBLISHED, _DEFAULTS, 80_000),
            *(  # the paper's schedules for these two are not published
                Task(Text("language", corpus, None, 64), _PUBLISHED, _MANY_EPOCHS, 80_000)
                for corpus in ("ptb", "wikitext2")
            ),
        ),
        orders=1000,
        infilling=Task(
            Text("infilling", "yahoo_whole", 20_000, 205), _PUBLISHED, _DEFAULTS, 10_000
        ),
        restoration=Task(
            Text("restoration", "phi", None, 1000),
            _PUBLISHED,
            replace(_DEFAULTS, batch_tokens=8 * 8192),
            1000,
        ),
        sentiment=Task(Text("sentiment", "yelp_whole", 10_000), _PUBLISHED, _DEFAULTS),
        bert=pretrained.BERT,
        bert_sentences=450_000,
        bert_schedule=Schedule(2, 2048, 2e-4, weight_decay=0.01),
    ),
}
