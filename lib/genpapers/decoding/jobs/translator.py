"""The job that trains the recurrent translator."""

from dataclasses import dataclass
from pathlib import Path

from genpapers.backend.mapped import Mapped
from genpapers.decoding.jobs.layers import Arrangement
from genpapers.decoding.recurrent import Recurrent, Shape
from genpapers.runs.vocabulary import Vocabulary
from genpapers.training.job import Trained


@dataclass(frozen=True)
class TranslatorTraining(Trained[Recurrent]):
    """Trains with one output layer, and with attention or a fixed context vector."""

    vocabulary: Vocabulary
    arrangement: Arrangement
    shape: Shape
    attends: bool

    def build(self, cache: Path) -> Recurrent:
        vocabulary, layer = self.arrangement.build(cache, self.shape.width)
        return Recurrent(vocabulary, self.shape, layer, self.attends)

    def columns(self, cache: Path) -> list[Mapped]:
        return self.vocabulary.columns(cache)

    def tokens(self, cache: Path) -> list[str]:
        return self.vocabulary.load(cache).names
