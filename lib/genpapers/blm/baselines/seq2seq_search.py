"""Decoding with the encoder-decoder baselines."""

import itertools
from collections.abc import Sequence

from genpapers.blm.baselines.seq2seq import Seq2seq
from genpapers.models import translator as translation
from genpapers.models.translator import Translator
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Sentences, map_batches, pad
from genpapers.text.special import BLANK

BATCH_TOKENS = 8192


def fill(
    model: Seq2seq, templates: Sentences, limits: Sequence[int]
) -> list[tuple[list[int], bool]]:
    """Return each text, and whether the number of fillers was wrong.

    As in the paper, a text is built even then: spare fillers are dropped, spare blanks deleted.
    """
    sources = [[BLANK if entry < 0 else entry for entry in own] for own in templates]
    outputs = translate(model, sources, limits, Strategy())
    if model.whole:
        return [(output, False) for output in outputs]
    merged = []
    for source, output in zip(sources, outputs, strict=True):
        runs = itertools.groupby(output, lambda token: token == BLANK)
        fillers = [list(run) for separates, run in runs if not separates]
        waiting = iter(fillers)
        text = [t for entry in source for t in (next(waiting, []) if entry == BLANK else [entry])]
        merged.append((text, len(fillers) != source.count(BLANK)))
    return merged


def translate(
    model: Translator, sources: Sentences, limits: Sequence[int], strategy: Strategy
) -> list[list[int]]:
    """Search for one output for each source."""

    def translate_rows(rows: list[int]) -> Sentences:
        source = pad([sources[row] for row in rows]).to(model.embedding.weight.device)
        return translation.translate(model, source, [limits[row] for row in rows], strategy)

    return map_batches(translate_rows, list(map(len, sources)), BATCH_TOKENS // strategy.beam)
