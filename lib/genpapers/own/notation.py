"""Telling the blanks in a typed line from its own question marks and underscores.

Only the line decides, never the training text, so a line means the same to every model of a kind.
"""

# ruff: noqa: RUF001, RUF002 (the full-width marks are meant)

import re
import unicodedata
from collections.abc import Iterator

from genpapers.own.units import UNSPACED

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
