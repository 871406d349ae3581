"""A character n-gram model, which restores a text by searching for its likeliest reading."""

import torch
from torch import Tensor

from genpapers.blm.templates import unfold
from genpapers.search.beam import beam_search
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Sentences, map_batches, pad
from genpapers.text.special import FIRST_WORD, PAD

BATCH_TOKENS = 16_384


class Ngrams:
    """Witten-Bell interpolation: a history trusts the shorter one by how many kinds followed it.

    The table has a row for every history, which a small alphabet allows. Symbol 0 is the start.
    """

    def __init__(self, texts: Sentences, vocabulary: int, order: int) -> None:
        self.symbols = symbols = vocabulary - FIRST_WORD + 1
        stream = torch.tensor(
            [s for text in texts for s in [0] * order + [_symbol(t) for t in text]]
        )
        grams = stream.unfold(0, order, 1)
        codes = grams[grams[:, -1] > 0] @ symbols ** torch.arange(order - 1, -1, -1)
        table = torch.full((1, symbols), 1 / symbols)
        for n in range(1, order + 1):
            counts = (codes % symbols**n).bincount(minlength=symbols**n).view(-1, symbols).float()
            kinds = (counts > 0).sum(1, keepdim=True).clamp_min(1)
            shorter = table.repeat(len(counts) // len(table), 1)
            table = (counts + kinds * shorter) / (counts.sum(1, keepdim=True) + kinds)
        self.table = table  # (histories, symbols)


def fill(model: Ngrams, templates: Sentences, width: int) -> list[list[int]]:
    """Search through each whole text, so that the letters after a gap have their say too."""
    texts = [[t if t < 0 else _symbol(t) for t in unfold(template, -1)] for template in templates]

    def restore_rows(rows: list[int]) -> Sentences:
        known, limits = pad([texts[row] for row in rows]), [len(texts[row]) for row in rows]
        start, rule = torch.zeros(len(rows), 1).long(), Strategy(banned=(PAD,)).apply
        beams = beam_search(_Reading(model, known), start, limits, None, rule, width=width, alpha=0)
        return [[symbol + FIRST_WORD - 1 for symbol in best.tokens] for (best,) in beams]

    return map_batches(restore_rows, list(map(len, texts)), BATCH_TOKENS)


class _Reading:
    """Where a letter is known, all other probability goes to symbol 0, which the search bans."""

    def __init__(self, model: Ngrams, known: Tensor) -> None:
        self._model, self._known, self._history = model, known, torch.zeros(len(known)).long()

    def step(self, tokens: Tensor) -> Tensor:
        table, symbols = self._model.table, self._model.symbols
        self._history = (self._history * symbols + tokens) % len(table)
        known, self._known = self._known[:, :1], self._known[:, 1:]
        p = table[self._history] * ((known < 0) | (known == torch.arange(symbols)))
        p[:, 0] = (1 - p[:, 1:].sum(1)).clamp_min(0)
        return p.log()

    def reorder(self, rows: Tensor) -> None:
        self._known, self._history = self._known[rows], self._history[rows]


def _symbol(token: int) -> int:
    return token - FIRST_WORD + 1
