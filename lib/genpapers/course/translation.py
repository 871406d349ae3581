"""The translation task that the experiments on decoding and on GLAT share."""

from dataclasses import dataclass

from genpapers.datasets import parallel
from genpapers.text.batches import Data, Sentences


@dataclass(frozen=True)
class Grammar:
    """The built-in grammar as token ids, with every right translation of each test sentence."""

    data: Data
    english: list[str]
    accepted: list[tuple[str, ...]]

    @property
    def sources(self) -> Sentences:
        """Return the test sentences as ids."""
        return self.data.test[0]

    def right(self, outputs: list[list[int]]) -> list[bool]:
        """Say which outputs are right. They translate the first test sentences, in order."""
        texts = self.data.tokenizer.decode(outputs)
        return [text in accepted for text, accepted in zip(texts, self.accepted, strict=False)]


def load(vocabulary: int) -> Grammar:
    """Learn a vocabulary of this size, and encode the grammar with it."""
    data, test = parallel.data("grammar", vocabulary), parallel.GRAMMAR.load().held_out["test"]
    assert test.accepted is not None
    return Grammar(data, test.sources, test.accepted)
