"""The translation task that the experiments on decoding and on GLAT share."""

from dataclasses import dataclass

from genpapers.datasets import parallel
from genpapers.text.subwords import Subwords


@dataclass(frozen=True)
class Task:
    """The built-in grammar as token ids, with every right translation of each test sentence."""

    subwords: Subwords
    train: list[list[list[int]]]  # the sources, and the targets
    english: list[str]
    sources: list[list[int]]
    accepted: list[tuple[str, ...]]

    def right(self, outputs: list[list[int]]) -> list[bool]:
        """Say which outputs are right. They translate the first test sentences, in order."""
        texts = self.subwords.decode(outputs)
        return [text in accepted for text, accepted in zip(texts, self.accepted, strict=False)]


def load(vocabulary: int) -> Task:
    """Learn a vocabulary of this size, and encode the grammar with it."""
    splits = parallel.load(parallel.GRAMMAR)
    train, test = splits["train"], splits["test"]
    assert test.accepted is not None
    subwords = Subwords.learn(train.sources + train.targets, vocabulary)
    columns = [subwords.encode(train.sources), subwords.encode(train.targets)]
    return Task(subwords, columns, test.sources, subwords.encode(test.sources), test.accepted)
