"""Training a Blank Language Model on a user's text: BLM on its words, L-BLM on its characters."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from genpapers.blm.model import BLM
from genpapers.models.transformer import Size
from genpapers.own import examples, training
from genpapers.own.blanks import build_model
from genpapers.own.corpus import Corpus
from genpapers.own.examples import Example, Skipped
from genpapers.own.lines import File
from genpapers.own.options import Options, Recipe
from genpapers.own.task import Row, Task
from genpapers.own.units import Units
from genpapers.text.special import UNK

BY_WORDS = {
    "tiny": Recipe(Size(32, 2, 64, 2, 0), 2000, 2e-2, 1024, tokens=200_000, most_epochs=20),
    "small": Recipe(Size(128, 2, 256, 4, 0), 6000, 7e-3, 2048, tokens=3_000_000, most_epochs=60),
    "large": Recipe(Size(256, 4, 512, 6, 0, 0.1), 20_000, 4e-3, 8192, 100_000_000, 100),
}
BY_CHARACTERS = {
    "tiny": Recipe(Size(32, 2, 64, 2, 0), 2000, 2e-2, 1024, tokens=300_000, most_epochs=20),
    "small": Recipe(Size(128, 2, 256, 2, 0), 6000, 8e-3, 2048, tokens=3_000_000, most_epochs=20),
    "large": Recipe(Size(256, 4, 512, 6, 0, 0.1), 20_000, 3e-3, 8192, 100_000_000, 40),
}
WINDOW_WORDS, WINDOW_CHARACTERS = 128, 64  # a longer text is cut into even pieces


def train_infiller(
    file: File,
    out: File,
    options: Options | None = None,
    *,
    characters: bool = False,
    valid: File | None = None,
    paragraphs: bool = False,
    columns: str | None = None,
) -> dict[str, Any]:
    """Train an infiller into the folder `out`, and return its report.

    Args:
        file: one text a line; or, with `paragraphs`, texts that blank lines separate.
        characters: write characters rather than words, as for a damaged inscription.
        valid: texts to validate on. Without them, some of `file` are held out.
        columns: `file` is a table instead, with the texts in the column of this name or number.
    """
    options = options or Options()
    recipe = (BY_CHARACTERS if characters else BY_WORDS)[options.size]
    task = Infilling(recipe, characters, paragraphs, columns)
    return training.train(task, file, valid, out, options)


class Infilling(Task):
    """The model reads `window` tokens at a time."""

    kind = "infiller"

    def __init__(
        self, recipe: Recipe, characters: bool, paragraphs: bool, column: str | None
    ) -> None:
        self.recipe, self.characters, self.paragraphs = recipe, characters, paragraphs
        self.column = column
        self.window = WINDOW_CHARACTERS if characters else WINDOW_WORDS
        self.settings = {"characters": characters, "window": self.window}

    def read(self, files: File, encoding: str, skipped: Skipped) -> Iterator[Example]:
        if self.column is not None:
            return examples.rows(files, [self.column], encoding, skipped)
        return examples.texts(files, encoding, self.paragraphs)

    def learn(self, corpus: Corpus, entries: int) -> bytes:
        self.units = Units.learn(corpus.sample(), entries, self.characters)
        return self.units.serialised

    def encode(self, examples: Iterable[Example], skipped: Skipped) -> Iterator[Row]:
        for _, (text,) in examples:
            ids = self.units.encode(text)
            count = math.ceil(len(ids) / self.window)
            cuts = (len(ids) * piece // count for piece in range(count + 1))
            yield from ((ids[start:stop],) for start, stop in pairwise(cuts))

    def unknown_share(self, rows: Iterable[Sequence[int]]) -> float:
        unknown = tokens = 0
        for row in rows:
            unknown, tokens = unknown + row.count(UNK), tokens + len(row)
        return unknown / max(tokens, 1)

    def build(self, size: Size) -> BLM:
        return build_model(self.units, size, self.window)
