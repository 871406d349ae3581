"""Corpus, model size and training under each profile, and the jobs that follow from them."""

from dataclasses import dataclass, replace

from genpapers.datasets import parallel
from genpapers.datasets.registry import Dataset
from genpapers.glat.ctc import CTC
from genpapers.glat.jobs import BlankPenalty, Distillation, Evaluation, Training
from genpapers.glat.methods import AT, Method
from genpapers.models.transformer import Size
from genpapers.runs.vocabulary import Vocabulary
from genpapers.training.context import Context
from genpapers.training.loop import Schedule


@dataclass(frozen=True)
class Setup:
    """What a profile means for this paper."""

    corpus: Dataset[parallel.Corpus]
    vocabulary: int
    size: Size
    schedule: Schedule
    timed_sentences: int


SETUPS = {
    "demo": Setup(
        corpus=parallel.GRAMMAR,
        vocabulary=640,
        size=Size(width=48, heads=2, feed_forward=96, encoder_layers=1, decoder_layers=2),
        schedule=Schedule(epochs=2, batch_tokens=512, rate=2e-2),
        timed_sentences=20,
    ),
    "quick": Setup(
        corpus=parallel.MULTI30K,
        vocabulary=3000,
        size=Size(width=128, heads=2, feed_forward=192, encoder_layers=2, decoder_layers=5),
        schedule=Schedule(epochs=3, batch_tokens=1536, rate=6e-3),
        timed_sentences=200,
    ),
    "full": Setup(
        corpus=parallel.MULTI30K,
        vocabulary=4000,
        size=Size(
            256, heads=4, feed_forward=1024, encoder_layers=4, decoder_layers=4, dropout=0.25
        ),
        schedule=Schedule(epochs=14, batch_tokens=8192, rate=5e-3, weight_decay=0.2),
        timed_sentences=100,
    ),
    # Transformer base, as the paper trains it on WMT14. The vocabulary's size is our choice.
    "paper": Setup(
        corpus=parallel.WMT14,
        vocabulary=37_000,
        size=Size(512, heads=8, feed_forward=2048, encoder_layers=6, decoder_layers=6, dropout=0.1),
        schedule=Schedule.in_steps(
            300_000, 64_000, 5e-4, warm_up=4000, inverse_root=True, weight_decay=0.01, parts=8
        ),
        timed_sentences=1000,
    ),
}


class GlatContext(Context):
    """Makes one seed's jobs, all with the same data, size and training."""

    @property
    def setup(self) -> Setup:
        return SETUPS[self.parameters.profile.name]

    def train(self, name: str, method: Method) -> Training:
        """Train on the human translations."""
        setup = self.setup
        training = self.training(name, self.schedule(setup.schedule))
        return Training(Vocabulary(setup.corpus, setup.vocabulary), method, setup.size, **training)

    def distil(self, name: str, method: Method) -> Training:
        """Train on the translations of this seed's AT model."""
        targets = Distillation(self.train("at", AT))
        return replace(self.train(f"{name}, distilled", method), targets=targets)

    def about(self) -> str:
        """Describe the corpus, the size and the training."""
        setup, size = self.setup, self.setup.size
        return (
            f"{setup.corpus.title}; width {size.width}, {size.encoder_layers} + "
            f"{size.decoder_layers} layers; {self.describe(setup.schedule)}"
        )


def evaluate(model: Training) -> Evaluation:
    """Decode in the model's own plain way, which for CTC includes its blank penalty."""
    penalty = BlankPenalty(model) if issubclass(model.method.network, CTC) else None
    return Evaluation(model, blank_penalty=penalty)
