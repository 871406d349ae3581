"""Both kinds of blank for both models: BLM knows no lengths, and L-BLM nothing but lengths.

In a template a gap of k tokens is -k, as in `blm.canvas`, and a blank of any length is -OPEN.
Blanks that touch add up, so -(2 OPEN + 3) stands for five tokens or more.
"""

import functools
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from genpapers.blm import search
from genpapers.blm.length_aware import LengthBLM
from genpapers.blm.model import BLM, Choose
from genpapers.models.transformer import Size
from genpapers.own.units import Units
from genpapers.search.sampling import draw
from genpapers.text.special import FIRST_WORD, PAD, UNK

OPEN = 1 << 20
LENGTHS = range(1, 13)  # that L-BLM tries for an open blank
USUAL_LENGTH = 4  # of an open blank whose turn has not come
MADE_UNKNOWN = 0.005  # the share of tokens, so that the model learns to read past an unknown one


def build_model(units: Units, size: Size, window: int) -> BLM:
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
