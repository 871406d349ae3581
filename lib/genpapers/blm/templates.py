"""Templates to fill: a text with some of its tokens hidden."""

import difflib
import itertools
import math
import random
from collections.abc import Sequence

from genpapers.blm.canvas import LONGEST_GAP
from genpapers.text.special import UNK
from genpapers.text.words import Words


class Malformed(list[int]):
    """An output that counts as failed even if it fits, since it had to be mended to be a text."""


def hide_words(length: int, ratio: float, rng: random.Random) -> list[bool]:
    """Keep floor(n (1 - ratio)) positions, chosen uniformly; say which are hidden."""
    kept = set(rng.sample(range(length), math.floor(length * (1 - ratio) + 1e-9)))
    return [position not in kept for position in range(length)]


def hide_gaps(length: int, ratio: float, rng: random.Random) -> list[bool]:
    """Hide one run of 1 to 10 tokens; or, for a ratio above 0, runs until that share is hidden."""
    hidden, wanted = [False] * length, max(1, round(ratio * length))
    while sum(hidden) < wanted:
        size = rng.randint(1, min(LONGEST_GAP, wanted - sum(hidden) if ratio else length))
        start = rng.randrange(length - size + 1)
        hidden[start : start + size] = [True] * size
    return hidden


def template(tokens: Sequence[int], hidden: Sequence[bool], *, sized: bool = False) -> list[int]:
    """Replace each hidden run by a blank: -1, or minus its length if `sized`.

    >>> template([7, 8, 9], [True, True, False]), template([7, 8, 9], [1, 1, 0], sized=True)
    ([-1, 9], [-2, 9])
    """
    entries: list[int] = []
    for is_hidden, run in itertools.groupby(zip(tokens, hidden, strict=True), lambda pair: pair[1]):
        words = [token for token, _ in run]
        entries += [-len(words) if sized else -1] if is_hidden else words
    return entries


def unfold(entries: Sequence[int], mark: int) -> list[int]:
    """Replace each blank that tells its length by so many marks.

    >>> unfold([-2, 9], mark=4)
    [4, 4, 9]
    """
    return [token for entry in entries for token in ([mark] * -entry or [entry])]


def fits(entries: Sequence[int], output: Sequence[int]) -> bool:
    """Say whether an output keeps every given word, fills every blank, and adds nothing else.

    >>> [fits([7, -1, 9], y) for y in ([7, 9, 8, 9], [7, 9], [7, 8, 9, 8])]
    [True, False, False]
    """
    ends = {0}  # how much of the output the entries so far can account for
    for entry in entries:
        if entry < 0:
            ends = set(range(min(ends, default=len(output)) + 1, len(output) + 1))
        else:
            ends = {end + 1 for end in ends if end < len(output) and output[end] == entry}
    return len(output) in ends


def spell(words: Words, output: Sequence[int], given: Sequence[str]) -> list[str]:
    """Name an output's tokens. Each UNK in turn is the next given word outside the vocabulary.

    If a system lost an UNK or made one up, only those that line up with the given text are named.
    """
    [ids], spelt = words.encode([given]), words.decode([output])[0]
    unknown = [[at for at, token in enumerate(row) if token == UNK] for row in (ids, output)]
    pairs = list(zip(*unknown, strict=False))
    if len(unknown[0]) != len(unknown[1]):
        blocks = difflib.SequenceMatcher(None, ids, output, autojunk=False).get_matching_blocks()
        pairs = [(a + step, b + step) for a, b, size in blocks for step in range(size)]
    for there, here in pairs:
        spelt[here] = given[there]
    return spelt


def parse(words: Words, text: str) -> list[int]:
    """Turn a text with `___` for each blank into a template.

    >>> parse(Words(["it", "good"]), "it ___ good")
    [7, -1, 8]
    """
    typed = text.split()
    [ids] = words.encode([typed])
    return [-1 if word == "___" else token for word, token in zip(typed, ids, strict=True)]


def names(words: Words, entries: Sequence[int]) -> list[str]:
    """Name the entries of a template or a canvas.

    >>> names(Words(["it", "good"]), [7, -1, 8])
    ['it', '___', 'good']
    """
    return ["___" if entry < 0 else words.names[entry] for entry in entries]


def kept(words: Sequence[str], hidden: Sequence[bool]) -> list[str]:
    """Return the words that are not hidden."""
    return [word for word, gone in zip(words, hidden, strict=True) if not gone]


def show(words: Sequence[str], hidden: Sequence[bool]) -> str:
    """Write a template out.

    >>> show("it is very good".split(), [False, True, True, False])
    'it ___ good'
    """
    return " ".join("___" if at < 0 else words[at] for at in template(range(len(words)), hidden))
