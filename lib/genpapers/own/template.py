"""A line with blanks, as a user types it: from text to a template, and back."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import dataclass

from genpapers.errors import UserError
from genpapers.own.blanks import OPEN
from genpapers.own.notation import find_blanks
from genpapers.own.units import Units, would_merge

MAX_GAP = 40
MAX_TOKENS = 10_000  # in a line


@dataclass(frozen=True)
class Template:
    """The text around the blanks, exactly as typed; and the whole line as ids and blanks."""

    typed: list[str]
    entries: list[int]

    @classmethod
    def parse(cls, line: str, units: Units) -> "Template":
        """Find the blanks: `___` is of any length, and `???` or `[?]` has a token for each mark."""
        typed, sizes, start = [], [], 0
        for blank in find_blanks(line, units.characters):
            size = len(re.findall("[?\N{FULLWIDTH QUESTION MARK}]", blank[0]))
            if size > MAX_GAP:
                raise UserError(f"a gap is {size} long, and the limit is {MAX_GAP}.")
            typed.append(line[start : blank.start()])
            sizes.append(size or OPEN)
            start = blank.end()
        typed.append(line[start:])
        if not sizes:
            return cls(typed, [])
        read = [typed[0].lstrip(), *typed[1:-1], typed[-1].rstrip()]
        entries = units.encode(read[0])
        for size, text in zip(sizes, read[1:], strict=True):
            entries += [-size, *units.encode(text)]
        if len(entries) > MAX_TOKENS:
            raise UserError(f"it has {len(entries):,} tokens, and the limit is {MAX_TOKENS:,}.")
        return cls(typed, entries)

    def spell(self, fillers: Sequence[Sequence[int]], units: Units) -> str:
        """Return the line, with these tokens in its blanks and all else untouched."""
        text = self.typed[0]
        for filler, after in zip(map(units.decode, fillers), self.typed[1:], strict=True):
            for part in (filler, after):
                text += f" {part}" if not units.characters and would_merge(text, part) else part
        return text


def fillers(entries: Sequence[int], output: Sequence[int]) -> list[list[int]]:
    """Return the tokens that stand in each blank.

    >>> fillers([7, -OPEN, 9, -2], [7, 9, 8, 9, 5, 6])
    [[9, 8], [5, 6]]
    """
    pattern = "".join(
        "(.+?)" if e == -OPEN else f"(.{{{-e}}})" if e < 0 else re.escape(chr(e)) for e in entries
    )
    found = re.fullmatch(pattern, "".join(map(chr, output)), re.DOTALL)
    assert found, "a search keeps the given tokens, and fills every blank"
    return [list(map(ord, filler)) for filler in found.groups()]


def pieces(entries: Sequence[int], window: int) -> list[Sequence[int]]:
    """Return the parts that hold blanks, each short enough for the model, cut far from a blank.

    >>> pieces([7, -1, 8, 9, 10, 11, -1, 12], window=5)
    [[7, -1, 8, 9], [10, 11, -1, 12]]
    """
    blanks = [place for place, entry in enumerate(entries) if entry < 0]
    if not blanks:
        return []
    if len(entries) == 1 or sum(-e if -OPEN < e < 0 else 1 for e in entries) <= window:
        return [entries]

    def clearance(cut: int) -> tuple[float, float]:
        after = bisect.bisect_left(blanks, cut)
        distance = min(abs(cut - 0.5 - place) for place in blanks[max(after - 1, 0) : after + 1])
        return distance, -abs(cut - len(entries) / 2)

    margin = max(len(entries) // 4, 1)
    cut = max(range(margin, len(entries) - margin + 1), key=clearance)
    return pieces(entries[:cut], window) + pieces(entries[cut:], window)
