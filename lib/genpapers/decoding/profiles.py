"""Corpora, model sizes and training under each profile. The systems of a table get the same."""

from dataclasses import dataclass

from genpapers.decoding.recurrent import Shape
from genpapers.text import pretrained
from genpapers.training.loop import Schedule


@dataclass(frozen=True)
class Task:
    """A recurrent model's corpus, vocabulary, size and training."""

    corpus: str
    vocabulary: int
    shape: Shape
    schedule: Schedule


@dataclass(frozen=True)
class Window:
    """The 5-gram model's corpus, number of word classes, width and training."""

    corpus: str
    classes: int
    width: int
    schedule: Schedule


@dataclass(frozen=True)
class Prompts:
    """Which model continues how many passages of a corpus. With no `gpt2`, we train a small one."""

    corpus: str
    gpt2: str | None
    count: int
    prompt: int
    length: int
    beam: int
    drifts: int  # how many passages get a forced token


@dataclass(frozen=True)
class Setup:
    """What a profile means for this notebook."""

    translation: Task
    beam_widths: tuple[int, ...]
    headlines: Task
    window: Window
    vocabularies: tuple[int, ...]  # at which the output layers are timed
    prompts: Prompts
    coverage_steps: int | None = None  # of the headline writers' last phase; by default, an epoch


SETUPS = {
    "demo": Setup(
        Task("grammar", 640, Shape(24), Schedule(epochs=2, batch_tokens=1024, rate=3e-2)),
        beam_widths=(1, 2, 5),
        headlines=Task("grammar", 60, Shape(16), Schedule(2, batch_tokens=1024, rate=3e-2)),
        window=Window("grammar", 20, width=24, schedule=Schedule(2, 1024, rate=3e-2)),
        vocabularies=(1_000, 10_000),
        prompts=Prompts("grammar", None, count=32, prompt=12, length=48, beam=4, drifts=48),
    ),
    "quick": Setup(
        Task("multi30k", 3000, Shape(128), Schedule(epochs=3, batch_tokens=1024, rate=1e-2)),
        beam_widths=(1, 2, 5, 10, 30),
        headlines=Task("news", 5000, Shape(64, 0.1), Schedule(4, batch_tokens=2048, rate=0.015)),
        window=Window("ptb", 300, width=128, schedule=Schedule(3, 4096, rate=1e-2)),
        vocabularies=(1_000, 10_000, 50_000, 150_000),
        prompts=Prompts("wikitext2", pretrained.DISTILGPT2, 64, 40, length=128, beam=4, drifts=256),
    ),
    "full": Setup(
        Task("multi30k", 4000, Shape(256, 0.3), Schedule(12, batch_tokens=4096, rate=5e-3)),
        beam_widths=(1, 2, 5, 10, 30, 100),
        headlines=Task("news", 5000, Shape(128, 0.3), Schedule(8, batch_tokens=4096, rate=5e-3)),
        window=Window("ptb", 300, width=500, schedule=Schedule(4, 8192, rate=5e-3)),
        vocabularies=(1_000, 10_000, 50_000, 150_000),
        prompts=Prompts("wikitext2", pretrained.GPT2, 200, 40, length=200, beam=16, drifts=800),
    ),
    # See et al.'s summariser, Baltescu and Blunsom's 5-gram model, and Holtzman et al.'s passages.
    # The survey fixes no translator, so that is ours; so are all rates, and the 5-gram's schedule.
    "paper": Setup(
        Task("wmt14", 37_000, Shape(512, 0.1), Schedule(10, 32_000, rate=2e-3, parts=8)),
        beam_widths=(1, 2, 5, 10, 30, 100),
        headlines=Task(
            "cnn_dailymail",
            50_000,
            Shape(128),
            Schedule.in_steps(230_000, 16 * 400, 1e-3, warm_up=0, weight_decay=0.0),
        ),
        coverage_steps=3000,
        window=Window("news_crawl", 950, width=500, schedule=Schedule(1, 32_000, 2e-3, parts=8)),
        vocabularies=(1_000, 10_000, 50_000, 150_000),
        prompts=Prompts("webtext", "gpt2-large", 5000, 40, length=200, beam=16, drifts=5000),
    ),
}
