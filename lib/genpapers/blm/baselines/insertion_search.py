"""Infilling with the Insertion Transformer."""

import functools

from genpapers.blm.baselines.insertion import InsertionTransformer
from genpapers.blm.search import GAP, Canvas, search
from genpapers.search.bans import ban
from genpapers.text.batches import Sentences, pad
from genpapers.text.special import EOS, UNK

OPEN = -2  # a gap that may take more words, and need not


def fill(model: InsertionTransformer, templates: Sentences, *, forced: bool) -> list[list[int]]:
    """Insert greedily, into the templates' gaps only.

    If `forced`, the empty gaps come first, and the model may not stop while there is one.
    """
    expand = functools.partial(_next_actions, model, forced)
    return [list(best.tokens) for (best,) in search(expand, list(map(Canvas.start, templates)))]


def _next_actions(
    model: InsertionTransformer, forced: bool, canvases: list[Canvas]
) -> list[list[Canvas]]:
    words = [tuple(token for token in canvas.tokens if token >= 0) for canvas in canvases]
    gaps, where = model.read(pad(words).to(model.embedding.weight.device))
    chosen = []  # for each canvas, a gap and its place among the entries; -1 to stop
    for canvas, scores in zip(canvases, where.tolist(), strict=True):
        places = [place for place, token in enumerate(canvas.tokens) if token < 0]
        options = [(place - before, place) for before, place in enumerate(places)]
        if forced and GAP in canvas.tokens:
            options = [option for option in options if canvas.tokens[option[1]] == GAP]
        else:
            options = [*options * (canvas.budget > 0), (-1, -1)]
        chosen.append(max((scores[gap], gap, place) for gap, place in options)[1:])
    states = gaps[range(len(canvases)), [gap for gap, _ in chosen]]
    best = ban(model.embedding.logits(states), (UNK, EOS)).argmax(-1).tolist()
    return [
        [Canvas(own, 0) if place < 0 else canvas.write(place, word, -OPEN, -OPEN, 0.0)]
        for canvas, own, (_, place), word in zip(canvases, words, chosen, best, strict=True)
    ]
