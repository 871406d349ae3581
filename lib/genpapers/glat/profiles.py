"""Corpus, model size and training under each profile. Every system of a run gets the same."""

from dataclasses import dataclass

from genpapers.models.transformer import Size
from genpapers.training.loop import Schedule


@dataclass(frozen=True)
class Setup:
    """What a profile means for this paper."""

    corpus: str
    vocabulary: int
    size: Size
    schedule: Schedule
    timed_sentences: int


SETUPS = {
    "demo": Setup(
        corpus="grammar",
        vocabulary=640,
        size=Size(width=48, heads=2, feed_forward=96, encoder_layers=1, decoder_layers=2),
        schedule=Schedule(epochs=2, batch_tokens=512, rate=2e-2),
        timed_sentences=20,
    ),
    "quick": Setup(
        corpus="multi30k",
        vocabulary=3000,
        size=Size(width=128, heads=2, feed_forward=192, encoder_layers=2, decoder_layers=5),
        schedule=Schedule(epochs=3, batch_tokens=1536, rate=6e-3),
        timed_sentences=200,
    ),
    "full": Setup(
        corpus="multi30k",
        vocabulary=4000,
        size=Size(
            256, heads=4, feed_forward=1024, encoder_layers=4, decoder_layers=4, dropout=0.25
        ),
        schedule=Schedule(epochs=14, batch_tokens=8192, rate=5e-3, weight_decay=0.2),
        timed_sentences=100,
    ),
    # Transformer base, as the paper trains it on WMT14. The vocabulary's size is our choice.
    "paper": Setup(
        corpus="wmt14",
        vocabulary=37_000,
        size=Size(512, heads=8, feed_forward=2048, encoder_layers=6, decoder_layers=6, dropout=0.1),
        schedule=Schedule.in_steps(
            300_000, 64_000, 5e-4, warm_up=4000, inverse_root=True, weight_decay=0.01, parts=8
        ),
        timed_sentences=1000,
    ),
}
