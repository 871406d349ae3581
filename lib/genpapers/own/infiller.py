"""Filling the blanks of lines with a model that `train_infiller` made."""

import heapq
import itertools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch

from genpapers.backend.device import choose
from genpapers.blm import search
from genpapers.blm.length_aware import LengthBLM
from genpapers.errors import UserError
from genpapers.models.packed import fix
from genpapers.models.transformer import Size
from genpapers.own import folder, streams
from genpapers.own.blanks import OPEN, build_model, choose_lengths
from genpapers.own.lines import File
from genpapers.own.options import check_range, check_seed
from genpapers.own.template import Template, fillers, pieces
from genpapers.own.units import Units

BEAM = 5
WORDS_PER_BLANK = 10  # the budget, which a piece's blanks share
MOST = 100  # of beams, alternatives or samples

Filling = tuple[float, list[list[int]]]  # a score, and the tokens in each blank


class Filled(NamedTuple):
    """A whole line, and the log-probability of the actions that filled it."""

    text: str
    score: float


class Infiller:
    """A trained infiller, on any device. `report` says how it was trained."""

    def __init__(self, model: File, device: str = "auto") -> None:
        hardware = choose(device)
        saved = folder.load(model, "infiller")
        settings = saved.settings
        self._units, self._window = Units(saved.vocabulary), settings["window"]
        network = build_model(self._units, Size(**settings["size"]), self._window)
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

        `name` and `live` are passed to `streams.answers`.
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

        return streams.answers(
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
