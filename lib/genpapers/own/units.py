"""The units that a user's text is cut into, in any script: subwords, words or characters."""

import functools
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from genpapers.errors import UserError
from genpapers.text.special import FIRST_WORD, UNK
from genpapers.text.subwords import Subwords
from genpapers.text.words import Words

BYTES = 256
CHARACTERS_PER_MERGE = 100  # with more merges, most would be too rare to learn
LONGEST_PART = 1000  # characters; SentencePiece passes over a sentence of more than 4,192 bytes

# Chinese and Japanese, which have no spaces: each of their characters counts as a word.
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"


def learn_subwords(texts: list[str], entries: int) -> Subwords:
    """Learn about `entries` pieces: fewer for a short text, and more for a large alphabet."""
    parts = [t[at : at + LONGEST_PART] for t in texts for at in range(0, len(t), LONGEST_PART)]
    alphabet = FIRST_WORD + BYTES + len(set().union(*parts)) + 1  # and the mark for a space
    merges = min(
        max(entries - alphabet, entries // 4), sum(map(len, parts)) // CHARACTERS_PER_MERGE
    )
    try:
        return Subwords.learn(parts, alphabet + merges)
    except RuntimeError as error:
        cause = " ".join(str(error).split())
        raise UserError(f"No subwords can be learnt from this text: {cause}") from error


@functools.cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Return the pattern of a token that is one character by nature, and that of any token."""
    # Not \w, which would cut Hindi or Arabic words at their vowel marks.
    marks = "".join(c for c in map(chr, range(0x10000)) if unicodedata.category(c).startswith("P"))
    single = f"{re.escape(marks)}{UNSPACED}"
    part = rf"[^\s{single}]+"
    word = rf"{part}(?:(?:['\u2019-]|(?<=\d)[.,:](?=\d)){part})*"
    return re.compile(f"[{single}]"), re.compile(rf"{word}|\S")


def split(text: str, characters: bool) -> list[str]:
    """Return a text's words and punctuation marks; or its characters, with single spaces.

    >>> split("It's 3.5 km, 好吗?", characters=False)
    ["It's", '3.5', 'km', ',', '好', '吗', '?']
    """
    text = re.sub(r"\s+", " ", unicodedata.normalize("NFC", text))
    return list(text) if characters else _patterns()[1].findall(text)


def would_merge(left: str, right: str) -> bool:
    """Say whether two texts, with nothing between them, would run into one word."""
    edge = left[-1:] + right[:1]
    return len(edge) == 2 and not any(c.isspace() or _patterns()[0].match(c) for c in edge)


class Units:
    """An infiller's cased vocabulary of words or characters. It knows which marks take no space."""

    def __init__(self, serialised: bytes) -> None:
        self.serialised, saved = serialised, json.loads(serialised)
        self.characters, self._words = saved["characters"], Words(saved["words"])
        self._tight_before, self._tight_after = map(set, saved["tight"])

    @classmethod
    def learn(cls, texts: Sequence[str], entries: int, characters: bool) -> "Units":
        """Keep the commonest units, and see how the texts space their punctuation."""
        words = Words.learn((split(text, characters) for text in texts), entries).words
        votes: tuple[Counter[str], Counter[str]] = Counter(), Counter()
        single, token = _patterns()
        for text in () if characters else texts:
            for left, right in pairwise(token.finditer(text)):
                vote = 1 if left.end() == right.start() else -1
                votes[0][right[0]] += vote
                votes[1][left[0]] += vote
        tight = [[w for w in words if side[w] > 0 and single.fullmatch(w)] for side in votes]
        return cls(json.dumps({"characters": characters, "words": words, "tight": tight}).encode())

    def __len__(self) -> int:
        return len(self._words)

    def encode(self, text: str) -> list[int]:
        """Return a text's ids. A unit that is known only in another case is read as that."""
        units = split(text, self.characters)
        [ids] = self._words.encode([units])
        for place, unit in enumerate(units):
            if ids[place] == UNK:
                [others] = self._words.encode([[unit.lower(), unit.capitalize(), unit.upper()]])
                ids[place] = next((other for other in others if other != UNK), UNK)
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        """Return the text of some ids, spaced as the training text was."""
        [units] = self._words.decode([ids])
        text = units[:1]
        for left, right in pairwise(units):
            tight = self.characters or left in self._tight_after or right in self._tight_before
            text.append(right if tight else f" {right}")
        return "".join(text)
