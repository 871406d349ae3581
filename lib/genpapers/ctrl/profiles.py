"""Corpus, model size and training under each profile. The systems of a table get the same."""

from dataclasses import dataclass

from genpapers.ctrl.jobs.corpus import Coded
from genpapers.models.transformer import Size
from genpapers.text import pretrained
from genpapers.training.loop import Schedule


@dataclass(frozen=True)
class Setup:
    """What a profile means for this paper. With no `gpt2`, our model without codes stands in."""

    corpus: Coded
    size: Size
    window: int
    schedule: Schedule
    gpt2: str | None
    tuning_chunks: int  # of each domain
    tuning: Schedule


SETUPS = {
    "demo": Setup(
        Coded("grammar", vocabulary=520),
        Size(width=48, heads=4, feed_forward=64, encoder_layers=0, decoder_layers=2),
        window=48,
        schedule=Schedule(epochs=6, batch_tokens=1024, rate=2e-2),
        gpt2=None,
        tuning_chunks=200,
        tuning=Schedule(epochs=2, batch_tokens=512, rate=1e-2),
    ),
    "quick": Setup(
        Coded("real", vocabulary=4000, most_words=200_000),
        Size(width=128, heads=2, feed_forward=256, encoder_layers=0, decoder_layers=4),
        window=64,
        schedule=Schedule(epochs=2, batch_tokens=2080, rate=6e-3),
        gpt2=pretrained.DISTILGPT2,
        tuning_chunks=800,
        tuning=Schedule(epochs=1, batch_tokens=528, rate=5e-4, weight_decay=0.01),
    ),
    "full": Setup(
        Coded("real", vocabulary=8000, most_words=1_000_000),
        Size(384, heads=6, feed_forward=1536, encoder_layers=0, decoder_layers=6, dropout=0.1),
        window=128,
        schedule=Schedule(epochs=8, batch_tokens=8256, rate=3e-3, weight_decay=0.2),
        gpt2=pretrained.GPT2,
        tuning_chunks=6000,
        tuning=Schedule(epochs=1, batch_tokens=2080, rate=3e-4, weight_decay=0.01),
    ),
    # 1,024 chunks a step. The paper's rate is for Adagrad, so ours differs; it tunes no GPT-2.
    "paper": Setup(
        Coded("supplied", vocabulary=246_534),
        Size(1280, heads=16, feed_forward=8192, encoder_layers=0, decoder_layers=48, dropout=0.1),
        window=256,
        schedule=Schedule.in_steps(
            800_000, 1024 * 257, 2e-4, warm_up=25_000, weight_decay=0.01, parts=128
        ),
        gpt2=pretrained.GPT2,
        tuning_chunks=6000,
        tuning=Schedule(epochs=1, batch_tokens=2080, rate=3e-4, weight_decay=0.01),
    ),
}
