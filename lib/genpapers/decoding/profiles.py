"""Corpora, model sizes and training under each profile, and the jobs that follow from them."""

import math
from dataclasses import dataclass

from genpapers.datasets import articles, headlines, monolingual, parallel
from genpapers.datasets.registry import Dataset
from genpapers.decoding.jobs import (
    FULL_SOFTMAX,
    GrammarModel,
    LanguageModelJob,
    Layer,
    Passages,
    TargetArrangement,
    TranslatorTraining,
)
from genpapers.decoding.recurrent import Recurrent, Shape
from genpapers.models.transformer import Size
from genpapers.runs.pretrained import Pretrained
from genpapers.runs.vocabulary import Vocabulary
from genpapers.text.pretrained import DISTILGPT2, GPT2
from genpapers.training.context import Context
from genpapers.training.loop import Schedule


@dataclass(frozen=True)
class Seq2Seq:
    """A recurrent model's corpus, vocabulary, size and training."""

    corpus: Dataset
    vocabulary: int
    shape: Shape
    schedule: Schedule


@dataclass(frozen=True)
class Window:
    """The 5-gram model's corpus, number of word classes, width and training."""

    corpus: Dataset[monolingual.Corpus]
    classes: int
    width: int
    schedule: Schedule


@dataclass(frozen=True)
class Prompts:
    """Which model continues how many passages of a corpus. With no `gpt2`, we train a small one."""

    corpus: Dataset[articles.Corpus]
    gpt2: str | None
    count: int
    prompt_length: int
    length: int
    beam: int
    drifts: int  # how many passages get a forced token


@dataclass(frozen=True)
class Setup:
    """What a profile means for this notebook. All the systems of a table get the same."""

    translation: Seq2Seq
    beam_widths: tuple[int, ...]
    headlines: Seq2Seq
    window: Window
    vocabularies: tuple[int, ...]  # at which the output layers are timed
    prompts: Prompts
    coverage_steps: int | None = None  # of the summarisers' last phase; by default, an epoch


SETUPS = {
    "demo": Setup(
        translation=Seq2Seq(parallel.GRAMMAR, 640, Shape(24), Schedule(2, 1024, rate=3e-2)),
        beam_widths=(1, 2, 5),
        headlines=Seq2Seq(headlines.GRAMMAR, 60, Shape(16), Schedule(2, 1024, rate=3e-2)),
        window=Window(monolingual.GRAMMAR, 20, width=24, schedule=Schedule(2, 1024, rate=3e-2)),
        vocabularies=(1_000, 10_000),
        prompts=Prompts(articles.GRAMMAR, None, 32, 12, length=48, beam=4, drifts=48),
    ),
    "quick": Setup(
        translation=Seq2Seq(parallel.MULTI30K, 3000, Shape(128), Schedule(3, 1024, rate=1e-2)),
        beam_widths=(1, 2, 5, 10, 30),
        headlines=Seq2Seq(headlines.NEWS, 5000, Shape(64, 0.1), Schedule(4, 2048, rate=0.015)),
        window=Window(monolingual.PTB, 300, width=128, schedule=Schedule(3, 4096, rate=1e-2)),
        vocabularies=(1_000, 10_000, 50_000, 150_000),
        prompts=Prompts(articles.WIKITEXT2, DISTILGPT2, 64, 40, length=128, beam=4, drifts=256),
    ),
    "full": Setup(
        translation=Seq2Seq(parallel.MULTI30K, 4000, Shape(256, 0.3), Schedule(12, 4096, 5e-3)),
        beam_widths=(1, 2, 5, 10, 30, 100),
        headlines=Seq2Seq(headlines.NEWS, 5000, Shape(128, 0.3), Schedule(8, 4096, rate=5e-3)),
        window=Window(monolingual.PTB, 300, width=500, schedule=Schedule(4, 8192, rate=5e-3)),
        vocabularies=(1_000, 10_000, 50_000, 150_000),
        prompts=Prompts(articles.WIKITEXT2, GPT2, 200, 40, length=200, beam=16, drifts=800),
    ),
    # See et al.'s summariser, Baltescu and Blunsom's 5-gram model, and Holtzman et al.'s passages.
    # The survey fixes no translator, so that is ours; so are all rates, and the 5-gram's schedule.
    "paper": Setup(
        translation=Seq2Seq(
            parallel.WMT14, 37_000, Shape(512, 0.1), Schedule(10, 32_000, rate=2e-3, parts=8)
        ),
        beam_widths=(1, 2, 5, 10, 30, 100),
        headlines=Seq2Seq(
            headlines.CNN_DAILYMAIL,
            50_000,
            Shape(128),
            Schedule.in_steps(230_000, 16 * 400, 1e-3, warm_up=0, weight_decay=0.0),
        ),
        coverage_steps=3000,
        window=Window(
            monolingual.NEWS_CRAWL, 950, width=500, schedule=Schedule(1, 32_000, 2e-3, parts=8)
        ),
        vocabularies=(1_000, 10_000, 50_000, 150_000),
        prompts=Prompts(articles.WEBTEXT, "gpt2-large", 5000, 40, length=200, beam=16, drifts=5000),
    ),
}


class DecodingContext(Context):
    """Makes one seed's models, for every experiment that decodes with them."""

    @property
    def setup(self) -> Setup:
        return SETUPS[self.parameters.profile.name]

    @property
    def gpt2(self) -> str | None:
        """Name the published model that continues passages, if one does."""
        return self.parameters.texts.get("gpt2") or self.setup.prompts.gpt2

    def translator(
        self, network: type[Recurrent] = Recurrent, layer: Layer = FULL_SOFTMAX
    ) -> TranslatorTraining:
        """Train a recurrent translator with this output layer."""
        setup = self.setup.translation
        vocabulary = Vocabulary(setup.corpus, setup.vocabulary)
        arrangement = TargetArrangement(layer, 2 * math.isqrt(setup.vocabulary), vocabulary)
        name = f"the {network.__name__} translator ({layer.name})"
        training = self.training(name, self.schedule(setup.schedule))
        return TranslatorTraining(network, arrangement, setup.shape, **training)

    def language_model(self, published: str | None, width: int = 48) -> LanguageModelJob:
        """Return a published GPT-2 or, for none, a model of the grammar that is `width` wide."""
        if published:
            return Pretrained.named(published, self.hardware)
        schedule = self.schedule(Schedule(epochs=3, batch_tokens=1024, rate=2e-2))
        training = self.training(f"a language model of width {width}", schedule)
        size = Size(width, 2, 2 * width, encoder_layers=0, decoder_layers=width // 24)
        return GrammarModel(Vocabulary(parallel.GRAMMAR, 640), size, **training)

    def passages(self) -> Passages:
        """Return the profile's passages, with the model that continues them."""
        setup, model = self.setup.prompts, self.language_model(self.gpt2)
        return Passages(model, setup.corpus, setup.count, setup.prompt_length, setup.length)

    def about_translation(self) -> str:
        """Describe the translator's corpus, size and training."""
        return f"{self.setup.translation.corpus.title}; {self.about_lstms(self.setup.translation)}"

    def about_lstms(self, setup: Seq2Seq) -> str:
        """Describe a recurrent model's size and training."""
        return f"LSTMs with states of {2 * setup.shape.width}; {self.describe(setup.schedule)}"
