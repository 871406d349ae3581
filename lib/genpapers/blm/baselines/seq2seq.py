"""Infilling as translation: from a canvas into the whole text, or into its fillers alone."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from genpapers.blm.canvas import collapse, hide_at_random
from genpapers.blm.search import Canvas
from genpapers.blm.templates import Malformed
from genpapers.models import translator as translation
from genpapers.models.transformer import Size
from genpapers.models.translator import Translator
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Sentences, map_batches, pad
from genpapers.text.special import BLANK, EOS, PAD, UNK

BATCH_TOKENS = 8192


class Seq2seq(Translator):
    """Writes the `whole` text, or else the fillers with a BLANK for each run of given words."""

    def __init__(self, vocabulary: int, size: Size, whole: bool) -> None:
        super().__init__(vocabulary, size, emits=(EOS, UNK if whole else BLANK))
        self.whole = whole

    def pairs(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Return sources and targets under new masks, which are drawn as BLM's are."""
        hidden = hide_at_random(tokens)
        target = tokens if self.whole else _blanked(tokens, ~hidden & (tokens != PAD))
        return _blanked(tokens, hidden), target

    def loss(self, tokens: Tensor) -> dict[str, Tensor]:  # type: ignore[override]
        """Return a translator's loss on pairs that are made from these texts."""
        return super().loss(*self.pairs(tokens))


def halved(size: Size) -> Size:
    """Share the layers of BLM's one stack between an encoder and a decoder."""
    half = size.encoder_layers // 2
    return replace(size, encoder_layers=half, decoder_layers=half)


def whole_text(vocabulary: int, size: Size) -> Seq2seq:
    """Return the paper's seq2seq-full."""
    return Seq2seq(vocabulary, halved(size), whole=True)


def fillers_only(vocabulary: int, size: Size) -> Seq2seq:
    """Return the paper's seq2seq-fill."""
    return Seq2seq(vocabulary, halved(size), whole=False)


def _blanked(tokens: Tensor, hidden: Tensor) -> Tensor:
    canvas, _ = collapse(tokens, hidden)
    return canvas.masked_fill(canvas < 0, BLANK)


def fill(model: Seq2seq, templates: Sentences) -> list[list[int]]:
    """Translate each template greedily, within BLM's budget of words."""
    sources = [[BLANK if entry < 0 else entry for entry in template] for template in templates]
    limits = [len(template) + Canvas.start(template).budget + 1 for template in templates]
    outputs = translate(model, sources, limits, Strategy())
    return outputs if model.whole else list(map(_merge, sources, outputs))


def _merge(source: list[int], output: list[int]) -> list[int]:
    """Put the fillers into the blanks. As in the paper, a spare filler or blank is dropped."""
    runs = itertools.groupby(output, lambda token: token == BLANK)
    fillers = [list(run) for separates, run in runs if not separates]
    waiting = iter(fillers)
    text = [t for entry in source for t in (next(waiting, []) if entry == BLANK else [entry])]
    return text if len(fillers) == source.count(BLANK) else Malformed(text)


def translate(
    model: Translator, sources: Sentences, limits: Sequence[int], strategy: Strategy
) -> list[list[int]]:
    """Search for one output for each source."""

    def translate_rows(rows: list[int]) -> Sentences:
        source = pad([sources[row] for row in rows]).to(model.embedding.weight.device)
        return translation.translate(model, source, [limits[row] for row in rows], strategy)

    return map_batches(translate_rows, list(map(len, sources)), BATCH_TOKENS // strategy.beam)
