"""Flagging the words of a reader's text that a model does not know."""

import re
from collections.abc import Iterable

from genpapers.report.views import notice
from genpapers.text.subwords import normalise

UNSEEN = "The model never read these words, and can only spell them out"


def words(*texts: str) -> list[str]:
    """Return the different words of these texts, in order.

    >>> words("It is, it is.", "isn't it?")
    ['It', 'is', 'it', "isn't"]
    """
    return list(dict.fromkeys(re.findall(r"\w+(?:'\w+)*", normalise(" ".join(texts)))))


def flag(unknown: Iterable[str], why: str = UNSEEN) -> str:
    """Return a notice that lists these words, or nothing if there are none."""
    listed = ", ".join(dict.fromkeys(unknown))
    return listed and notice(f"{why}: {listed}")


class Seen:
    """The words of a model's training text. A subword vocabulary itself can spell anything."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._words = {word for text in texts for word in words(text)}

    def flag(self, *texts: str) -> str:
        """Return a notice of the words that training never had."""
        return flag(word for word in words(*texts) if word not in self._words)
