"""A Blank Language Model of a user's words or characters: training it, and filling lines.

BLM knows no lengths, and L-BLM nothing but lengths. Here each learns to take both kinds of blank.
"""

import functools
import heapq
import itertools
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor

from genpapers.backend.device import choose
from genpapers.blm import search
from genpapers.blm.length_aware import LengthBLM
from genpapers.blm.model import BLM, Choose
from genpapers.errors import UserError
from genpapers.models.packed import fix
from genpapers.models.transformer import Size
from genpapers.own import examples, folder
from genpapers.own.corpus import SpooledCorpus
from genpapers.own.examples import Example, Skipped
from genpapers.own.lines import FileName, answer_lines
from genpapers.own.options import Options, Recipe, check_range, check_seed
from genpapers.own.template import OPEN, Template, fillers, pieces
from genpapers.own.training import Encoded, Trainer, train
from genpapers.own.units import Units
from genpapers.search.sampling import draw
from genpapers.text.special import FIRST_WORD, PAD, UNK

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

BEAM = 5
WORDS_PER_BLANK = 10  # the budget, which a piece's blanks share
MOST = 100  # of beams, alternatives or samples

Filling = tuple[float, list[list[int]]]  # a score, and the tokens in each blank

LENGTHS = range(1, 13)  # that L-BLM tries for an open blank
USUAL_LENGTH = 4  # of an open blank whose turn has not come
MADE_UNKNOWN = 0.005  # the share of tokens, so that the model learns to read past an unknown one


def train_infiller(
    file: FileName,
    out: FileName,
    options: Options | None = None,
    *,
    characters: bool = False,
    valid: FileName | None = None,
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

    def read(texts: FileName, skipped: Skipped) -> Iterator[Example]:
        if columns is not None:
            return examples.rows(texts, [columns], options.encoding, skipped)
        return examples.texts(texts, options.encoding, paragraphs)

    return train(InfillerTrainer(options.size, characters), read, file, valid, out, options)


class InfillerTrainer(Trainer):
    """Trains BLM on words, or L-BLM on characters, in pieces of up to `window` tokens."""

    kind = "infiller"

    def __init__(self, size: str, characters: bool) -> None:
        self.recipe = (BY_CHARACTERS if characters else BY_WORDS)[size]
        self.window = WINDOW_CHARACTERS if characters else WINDOW_WORDS
        self.settings = {"characters": characters, "window": self.window}

    def learn(self, corpus: SpooledCorpus, entries: int) -> None:
        self.tokenizer = Units.learn(corpus.sample(), entries, self.settings["characters"])

    def encode(self, examples: Iterable[Example], skipped: Skipped) -> Iterator[Encoded]:
        for _, (text,) in examples:
            ids = self.tokenizer.encode(text)
            count = math.ceil(len(ids) / self.window)
            cuts = (len(ids) * piece // count for piece in range(count + 1))
            yield from ((ids[start:stop],) for start, stop in pairwise(cuts))

    def unknown_share(self, rows: Iterable[Sequence[int]]) -> float:
        unknown = tokens = 0
        for row in rows:
            unknown, tokens = unknown + row.count(UNK), tokens + len(row)
        return unknown / max(tokens, 1)

    def build(self, size: Size) -> BLM:
        return _build_model(self.tokenizer, size, self.window)


class Filled(NamedTuple):
    """A whole line, and the log-probability of the actions that filled it."""

    text: str
    score: float


class Infiller:
    """A trained infiller, on any device. `report` says how it was trained."""

    def __init__(self, model: FileName, device: str = "auto") -> None:
        hardware = choose(device)
        saved = folder.load(model, "infiller")
        settings = saved.settings
        self._units, self._window = Units(saved.vocabulary), settings["window"]
        network = _build_model(self._units, Size(**settings["size"]), self._window)
        self._model = fix(saved.into(network).to(hardware.device))
        self.report = settings["report"]

    def fill(self, lines: Iterable[str], beam: int | None = None) -> list[str]:
        """Return each line with its `___` and `???` filled, and all else exactly as typed."""
        return [best.text for (best,) in self.alternatives(lines, beam=beam)]

    def alternatives(
        self,
        lines: Iterable[str],
        n_best: int = 1,
        samples: int = 0,
        seed: int = 1,
        beam: int | None = None,
    ) -> list[list[Filled]]:
        """Return each line's `n_best` fillings, best first; or else so many random `samples`.

        A line without blanks has one filling: itself. The beam is by default 5, or `n_best`.
        """
        return list(self.stream(lines, n_best, samples, seed, beam, live=False))

    def stream(
        self,
        lines: Iterable[str],
        n_best: int = 1,
        samples: int = 0,
        seed: int = 1,
        beam: int | None = None,
        *,
        name: str = "The input",
        live: bool = True,
    ) -> Iterator[list[Filled]]:
        """Yield each line's `alternatives` as soon as they are ready.

        Args:
            name: what an error calls the input.
            live: answer the lines that have come, without waiting for a whole batch of them.
        """
        check_range("n_best", n_best, 1, MOST)
        check_range("beam", beam, n_best, MOST)
        check_range("samples", samples, 0, MOST)
        check_seed(seed)
        if samples and (n_best > 1 or beam not in (None, 1)):
            raise UserError("Choose --samples or a search (--n-best, --beam), not both.")
        numbers = itertools.count()

        def answer(templates: list[Template]) -> list[list[Filled]]:
            parts = [pieces(template.entries, self._window) for template in templates]
            if samples:  # each line has its own seed, so that its block makes no difference
                seeds = (zlib.crc32(f"{seed} {next(numbers)}".encode()) for _ in parts)
                by_line = [self._sample(line, samples, next(seeds)) for line in parts]
            else:
                by_line = self._search(parts, beam or max(BEAM, n_best), n_best)
            return [
                [Filled(template.spell(tokens, self._units), score) for score, tokens in fillings]
                for template, fillings in zip(templates, by_line, strict=True)
            ]

        return answer_lines(
            lines, lambda line: Template.parse(line, self._units), answer, name, live
        )

    def _search(
        self, lines: list[list[Sequence[int]]], width: int, n_best: int
    ) -> list[list[Filling]]:
        """Return each line's best fillings. Its pieces are filled apart, so their scores add up."""
        by_piece = iter(
            self._fill([piece for line in lines for piece in line], width, n_best, None)
        )
        results = []
        for line in lines:
            best: list[Filling] = [(0.0, [])]
            for fillings in itertools.islice(by_piece, len(line)):
                joined = map(_join, itertools.product(best, fillings))
                best = heapq.nlargest(n_best, joined, key=lambda filling: filling[0])
            results.append(best)
        return results

    def _sample(self, line: list[Sequence[int]], count: int, seed: int) -> list[Filling]:
        if not line:
            return [(0.0, [])]
        drawn = [only for (only,) in self._fill(line * count, 1, 1, seed)]
        return [_join(drawn[at : at + len(line)]) for at in range(0, len(drawn), len(line))]

    def _fill(
        self, templates: list[Sequence[int]], width: int, n_best: int, seed: int | None
    ) -> list[list[Filling]]:
        if isinstance(self._model, LengthBLM):
            generator = None if seed is None else torch.Generator().manual_seed(seed + 1)
            templates = list(choose_lengths(self._model, templates, generator))
        by_budget: dict[int, list[int]] = {}
        for row, template in enumerate(templates):
            budget = sum(WORDS_PER_BLANK if e == -OPEN else -e for e in template if e < 0)
            by_budget.setdefault(budget, []).append(row)
        results: list[list[Filling]] = [[] for _ in templates]
        for budget, rows in by_budget.items():
            completions = search.fill(
                self._model,
                [templates[row] for row in rows],
                width=width,
                n_best=n_best,
                seed=None if seed is None else seed + 2 + budget,
                budget=budget,
            )
            for row, canvases in zip(rows, completions, strict=True):
                results[row] = [(c.score, fillers(templates[row], c.tokens)) for c in canvases]
        return results


def _join(parts: Sequence[Filling]) -> Filling:
    return sum(score for score, _ in parts), [tokens for _, blanks in parts for tokens in blanks]


def _build_model(units: Units, size: Size, window: int) -> BLM:
    """Return an untrained infiller."""
    if units.characters:
        return CharacterBLM(len(units), size, window)
    return CountingBLM(len(units), size)


@functools.cache
def splits(size: int) -> list[tuple[int, int]]:
    """Return the sizes that may remain on the left and the right of a word written in a blank.

    >>> splits(3)
    [(0, 2), (1, 1), (2, 0)]
    >>> splits(OPEN) == [(0, 0), (0, OPEN), (OPEN, 0), (OPEN, OPEN)]
    True
    """
    if size < OPEN:
        return [(left, size - 1 - left) for left in range(size)]
    owed = sum(divmod(size, OPEN)) - 1  # the fewest words that must follow this one
    one_side, after_one = (OPEN + max(words - 1, 0) for words in (owed, owed - 1))
    return [(0, 0)] * (owed == 0) + [(0, one_side), (one_side, 0), (OPEN, after_one)]


class OpenVocabulary(BLM):
    """A BLM that meets a few unknown tokens in training, as it will in the lines that it fills."""

    def loss(self, tokens: Tensor) -> dict[str, Tensor]:
        if self.training:
            unknown = torch.rand(tokens.shape, device=tokens.device) < MADE_UNKNOWN
            tokens = tokens.masked_fill(unknown & (tokens != PAD), UNK)
        return super().loss(tokens)


class CharacterBLM(OpenVocabulary, LengthBLM):
    """An L-BLM for a user's characters."""


class CountingBLM(OpenVocabulary):
    """A BLM whose search takes only those actions that leave a gap its given number of words."""

    def options(
        self, states: Tensor, sizes: Tensor, spare: Tensor, choose: Choose
    ) -> tuple[Tensor, Tensor]:
        owes = sizes // OPEN + sizes % OPEN > 1  # a word that is owed needs no budget
        spare = torch.where(sizes < OPEN, 2, spare.maximum(owes.long()))
        words, scores = super().options(states, sizes, spare, choose)  # (blanks, words, 4)
        kinds, which = sizes.unique(return_inverse=True)
        classes = torch.zeros(len(kinds), max(len(splits(k)) for k in kinds.tolist())).long()
        shares = torch.zeros(classes.shape)
        for row, size in enumerate(kinds.tolist()):
            class_of = [2 * (left > 0) + (right > 0) for left, right in splits(size)]
            counts = Counter(class_of)  # the splits of one class share its probability
            classes[row, : len(class_of)] = torch.tensor(class_of)
            shares[row, : len(class_of)] = torch.tensor([1 / counts[each] for each in class_of])
        classes, shares = (table.to(sizes.device)[which, None] for table in (classes, shares))
        return words, scores.gather(2, classes.expand(*words.shape, -1)) + shares.log()

    def sides(self, split: int, size: int) -> tuple[int, int]:
        return splits(size)[split]


@torch.inference_mode()
def choose_lengths(
    model: LengthBLM, templates: Sequence[Sequence[int]], generator: torch.Generator | None
) -> list[list[int]]:
    """Give each open blank a length, from left to right: the likeliest, or else a drawn one.

    L-BLM's own scores take the length as given. So each length is filled greedily, and the texts
    are compared under the two LSTMs of its first layer, which are language models.
    """
    chosen = [list(template) for template in templates]
    while blanks := {row: ids.index(-OPEN) for row, ids in enumerate(chosen) if -OPEN in ids}:
        trials = []
        for row, position in blanks.items():
            usual = [-USUAL_LENGTH if entry == -OPEN else entry for entry in chosen[row]]
            trials += [[*usual[:position], -length, *usual[position + 1 :]] for length in LENGTHS]
        texts = search.fill_best(model, trials)
        scores = torch.tensor([_spelling(model, text) for text in texts]).view(len(blanks), -1)
        best = scores.argmax(1) if generator is None else draw(scores.softmax(1), generator)
        for (row, position), index in zip(blanks.items(), best.tolist(), strict=True):
            chosen[row][position] = -LENGTHS[index]
    return chosen


def _spelling(model: LengthBLM, text: Sequence[int]) -> float:
    """Return log p(text), as the mean of reading it rightward and leftward."""
    tokens = torch.tensor([text], device=model.embedding.weight.device)
    return -float(model.encode_and_spell(tokens)[1]) * sum(token >= FIRST_WORD for token in text)
