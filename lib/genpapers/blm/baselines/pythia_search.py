"""Restoring a text with the Pythia-style model, gap by gap."""

from collections.abc import Sequence

import torch
from torch import Tensor

from genpapers.blm.baselines.pythia import Pythia
from genpapers.blm.canvas import LONGEST_GAP
from genpapers.blm.templates import unfold
from genpapers.search.beam import beam_search
from genpapers.text.batches import Sentences, map_batches, pad
from genpapers.text.special import BOS, MASK, UNK

BATCH_TOKENS = 4096


def fill(model: Pythia, templates: Sentences, width: int) -> list[list[int]]:
    """Restore each template's gaps from left to right, each by a beam search of its own."""
    texts = [unfold(own, UNK) for own in templates]

    @torch.inference_mode()
    def restore_rows(rows: list[int]) -> Sentences:
        gaps = [_first_gap(texts[row]) for row in rows]
        damaged = pad([texts[row] for row in rows])
        for row, gap in enumerate(gaps):
            damaged[row, gap.start : gap.stop] = MASK
        damaged = damaged.to(model.embedding.weight.device)
        first = damaged.new_full((len(rows), 1), BOS)
        found = beam_search(
            _Spelling(model, damaged), first, list(map(len, gaps)), None, width=width
        )
        return [best.tokens for (best,) in found]

    while any(lengths := [len(text) * (UNK in text) for text in texts]):
        for text, letters in zip(
            texts, map_batches(restore_rows, lengths, BATCH_TOKENS), strict=True
        ):
            if letters:
                text[text.index(UNK) : text.index(UNK) + len(letters)] = letters
    return texts


class _Spelling:
    """A gap is so short that each step simply reads its letters again."""

    def __init__(self, model: Pythia, damaged: Tensor) -> None:
        self._model, self._before = model, damaged[:, :0]
        self._memory, self._in_gap, _ = model.read(damaged)

    def step(self, tokens: Tensor) -> Tensor:
        self._before = torch.cat([self._before, tokens[:, None]], dim=1)
        states = self._model.spell(self._memory, self._in_gap, self._before)
        return self._model.embedding.logits(states[:, -1])

    def reorder(self, rows: Tensor) -> None:
        self._memory = self._memory.select(rows)
        self._in_gap, self._before = self._in_gap[rows], self._before[rows]


def _first_gap(text: Sequence[int]) -> range:
    """Return the first run of lost letters, or as much of it as the model was trained to spell."""
    start = stop = text.index(UNK)
    while stop < min(len(text), start + LONGEST_GAP) and text[stop] == UNK:
        stop += 1
    return range(start, stop)
