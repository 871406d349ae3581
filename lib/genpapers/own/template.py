"""A line with blanks, as a user types it: from text to a template, and back.

Only the line decides which of its question marks and underscores are blanks, never the training
text, so a line means the same to every model of a kind.

In a template a gap of k tokens is -k, as in `blm.canvas`, and a blank of any length is -OPEN.
Blanks that touch add up, so -(2 OPEN + 3) stands for five tokens or more.
"""

# ruff: noqa: RUF001, RUF002 (the full-width marks are meant)

import bisect
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from genpapers.errors import UserError
from genpapers.own.units import UNSPACED, Units, would_merge

OPEN = 1 << 20
MAX_GAP = 40
MAX_TOKENS = 10_000  # in a line

_CANDIDATE = re.compile(
    r"(?P<name>(?<!\w)__[A-Za-z0-9]++(?:_[A-Za-z0-9]++)*+__(?!\w))"  # such as __init__
    r"|(?P<underscores>[_＿]{2,}|＿)"
    r"|(?P<bracketed>[\[［【][?？]+[\]］】])"
    r"|[?？]+"
)
_SPACE = r"[^\S\u00a0\u202f]"  # French puts a no-break space before its question marks

# These three match the end of the text that comes before some question marks.
_WORD_MAY_BEGIN = re.compile(
    rf"(?:(?:^|{_SPACE}|[(\[{{（「『《【¿¡:：—])[\"'“‘„«]*|[-,;/，、；。]|[{UNSPACED}][“‘])\Z"
)
_PHRASE_ENDS = re.compile(r"(?:[!！…%％)\]}）」』》】\"“”«»_＿\u00a0\u202f]|\D\.|\W['’])\Z")
_QUESTION_ENDS = re.compile(r"[吗嗎呢吧嘛么麼啊呀啥谁誰哪か]\Z")  # in Chinese and Japanese
_LOOK_BACK = 8  # characters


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
    match = re.fullmatch(pattern, "".join(map(chr, output)), re.DOTALL)
    assert match, "a search keeps the given tokens, and fills every blank"
    return [list(map(ord, filler)) for filler in match.groups()]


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


def find_blanks(line: str, characters: bool) -> Iterator[re.Match[str]]:
    """Yield the blanks of a line that is to be filled by words, or by characters.

    >>> [blank[0] for blank in find_blanks("Really?? The __ ate ??? and [?].", characters=False)]
    ['__', '???', '[?]']
    >>> [blank.start() for blank in find_blanks("Wh? is it? A m?n.", characters=True)]
    [14]
    """
    # In a line with 'single quotes', the mark after a word closes them. In others it is we'??.
    quoted = re.search(r"(?<!\w)['‘]\w", line) is not None
    for marks in _CANDIDATE.finditer(line):
        before = line[max(marks.start() - _LOOK_BACK, 0) : marks.start()]
        after = line[marks.end() : marks.end() + 1]
        if marks["name"]:
            is_blank = False
        elif marks["underscores"]:
            in_a_name = re.search("[A-Za-z0-9]__[A-Za-z0-9]", before[-1:] + marks[0] + after)
            is_blank = characters or not in_a_name
        elif marks["bracketed"]:
            is_blank = True
        elif _QUESTION_ENDS.search(before):
            is_blank = False
        elif "？" in marks[0]:
            is_blank = _is_full_width_gap(before, marks[0], after)
        elif characters:
            is_blank = _is_gap_among_letters(before, marks[0], after, quoted)
        else:
            is_blank = _is_gap_among_words(before, marks[0], after)
        if is_blank:
            yield marks


def _is_gap_among_words(before: str, marks: str, after: str) -> bool:
    """Say whether two question marks or more stand where a word would."""
    # Without spaces, a gap has to touch the word before it. Then the sentence must go on.
    unspaced = re.search(rf"[{UNSPACED}]\Z", before) and re.match(r"[\w。，、]", after)
    return len(marks) > 1 and bool(_WORD_MAY_BEGIN.search(before) or unspaced)


def _is_gap_among_letters(before: str, marks: str, after: str, quoted: bool) -> bool:
    """Say whether question marks stand before a letter, or are several and end no phrase."""
    if after and unicodedata.category(after)[0] in "LMN":
        return not (before[-1:].islower() and after.isupper())  # as in "it?A man"
    closes_quotes = quoted and before.endswith(("'", "’"))
    after_emoji = before and unicodedata.category(before[-1]) == "So"
    ends_phrase = _PHRASE_ENDS.search(before) or closes_quotes or after_emoji
    return len(marks) > 1 and bool(_WORD_MAY_BEGIN.search(before) or not ends_phrase)


def _is_full_width_gap(before: str, marks: str, after: str) -> bool:
    """Say whether two ？ or more stand apart from the text before them, or before a full stop."""
    apart = re.search(rf"(?:^|{_SPACE})\Z", before) and not _QUESTION_ENDS.search(before.rstrip())
    return len(marks) > 1 and bool(apart or after == "。")
