"""Corpus, model size and training under each profile, and the jobs that follow from them."""

from dataclasses import dataclass

from genpapers.ctrl.jobs import CodedVocabulary, CtrlTraining
from genpapers.datasets import coded
from genpapers.datasets.coded import downloaded, toy
from genpapers.datasets.coded.corpus import Corpus, Layout
from genpapers.datasets.registry import Dataset
from genpapers.models.transformer import Size
from genpapers.runs.pretrained import Pretrained
from genpapers.text import pretrained
from genpapers.training.context import Context
from genpapers.training.loop import Schedule


@dataclass(frozen=True)
class Setup:
    """What a profile means for this paper. With no `gpt2`, our model without codes stands in."""

    corpus: Dataset[Corpus]
    layout: Layout  # for its codes, which a plan needs before any text is read
    vocabulary: int
    size: Size
    window: int
    schedule: Schedule
    gpt2: str | None
    tuning_chunks: int  # of each domain
    tuning: Schedule


SETUPS = {
    "demo": Setup(
        coded.GRAMMAR,
        toy.LAYOUT,
        vocabulary=520,
        size=Size(width=48, heads=4, feed_forward=64, encoder_layers=0, decoder_layers=2),
        window=48,
        schedule=Schedule(epochs=6, batch_tokens=1024, rate=2e-2),
        gpt2=None,
        tuning_chunks=200,
        tuning=Schedule(epochs=2, batch_tokens=512, rate=1e-2),
    ),
    "quick": Setup(
        coded.NINE_DOMAINS,
        downloaded.LAYOUT,
        vocabulary=4000,
        size=Size(width=128, heads=2, feed_forward=256, encoder_layers=0, decoder_layers=4),
        window=64,
        schedule=Schedule(epochs=2, batch_tokens=2080, rate=6e-3),
        gpt2=pretrained.DISTILGPT2,
        tuning_chunks=800,
        tuning=Schedule(epochs=1, batch_tokens=528, rate=5e-4, weight_decay=0.01),
    ),
    "full": Setup(
        coded.NINE_DOMAINS_LARGE,
        downloaded.LAYOUT,
        vocabulary=8000,
        size=Size(384, heads=6, feed_forward=1536, encoder_layers=0, decoder_layers=6, dropout=0.1),
        window=128,
        schedule=Schedule(epochs=8, batch_tokens=8256, rate=3e-3, weight_decay=0.2),
        gpt2=pretrained.GPT2,
        tuning_chunks=6000,
        tuning=Schedule(epochs=1, batch_tokens=2080, rate=3e-4, weight_decay=0.01),
    ),
    # 1,024 chunks a step. The paper's rate is for Adagrad, so ours differs; it tunes no GPT-2.
    "paper": Setup(
        coded.SUPPLIED,
        downloaded.LAYOUT,
        vocabulary=246_534,
        size=Size(
            1280, heads=16, feed_forward=8192, encoder_layers=0, decoder_layers=48, dropout=0.1
        ),
        window=256,
        schedule=Schedule.in_steps(
            800_000, 1024 * 257, 2e-4, warm_up=25_000, weight_decay=0.01, parts=128
        ),
        gpt2=pretrained.GPT2,
        tuning_chunks=6000,
        tuning=Schedule(epochs=1, batch_tokens=2080, rate=3e-4, weight_decay=0.01),
    ),
}


class CtrlContext(Context):
    """Makes one seed's jobs, all with the same data, size and training."""

    @property
    def setup(self) -> Setup:
        return SETUPS[self.parameters.profile.name]

    def train(
        self, name: str = "ctrl", only: str | None = None, coded: bool = True
    ) -> CtrlTraining:
        """Train our own model on all the domains, or on `only` one."""
        setup = self.setup
        domains, schedule = setup.layout.domains, self.schedule(setup.schedule)
        if only and schedule.steps:  # its share of the steps, as an epoch of one domain would be
            schedule = schedule.shorter(len(domains))
        return CtrlTraining(
            CodedVocabulary(setup.corpus, setup.vocabulary),
            (only,) if only else domains,
            setup.window,
            coded,
            setup.size,
            **self.training(name, schedule),
        )

    def uncoded(self) -> CtrlTraining:
        """Train the same model on the same text, without codes."""
        return self.train("no_codes", coded=False)

    def gpt2(self) -> Pretrained | CtrlTraining:
        """Return the other language model, which measures fluency and is fine-tuned."""
        name = self.parameters.texts.get("gpt2") or self.setup.gpt2
        return Pretrained.named(name, self.hardware) if name else self.uncoded()

    def gpt2_title(self) -> str:
        """Name the other language model."""
        return job.title if isinstance(job := self.gpt2(), Pretrained) else "ours without codes"

    def about(self) -> str:
        """Describe the corpus, the size and the training."""
        setup = self.setup
        return (
            f"{setup.corpus.title}; width {setup.size.width}, {setup.size.decoder_layers} layers, "
            f"chunks of {setup.window}; {self.describe(setup.schedule)}; "
            f"the other model is {self.gpt2_title()}"
        )
