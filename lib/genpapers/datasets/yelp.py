"""Yelp sentences of either sentiment, and human rewrites of the test sentences."""

import re

from genpapers.datasets import corpora, supplied
from genpapers.errors import UserError

Labelled = tuple[str, int]  # a tokenised sentence, and 0 for negative or 1 for positive

_STEMS: dict[str, dict[str, tuple[str, ...]]] = {
    "yelp": {
        "train": ("shen.sentiment.dev", "shen.sentiment.test"),
        "valid": ("li.sentiment.dev",),
        "test": ("li.sentiment.test",),
        "rewrites": ("li.reference",),
    },
    "yelp_whole": {
        "train": ("sentiment.train",),
        "valid": ("sentiment.dev",),
        "test": ("sentiment.test",),
        "rewrites": ("reference",),
    },
}


def load(corpus: str = "yelp") -> dict[str, list[Labelled]]:
    """Return Li et al.'s held-out splits; and for training, Shen et al.'s or the supplied text.

    Shen's files hold every test sentence, so all held-out sentences and rewrites are removed.
    """
    splits = {name: _labelled(corpus, name) for name in ("valid", "test")}
    held_out = [text for split in splits.values() for text, _ in split] + rewrites(corpus)
    taken, train = set(map(letters, held_out)), []
    for text, label in _labelled(corpus, "train"):
        if letters(text) not in taken:
            taken.add(letters(text))
            train.append((text, label))
    return {"train": train, **splits}


def rewrites(corpus: str = "yelp") -> list[str]:
    """Return the rewrite of each test sentence into the other sentiment, tokenised like it."""
    pairs = [line.split("\t") for line, _ in _labelled(corpus, "rewrites")]
    if len(pairs) != len(_labelled(corpus, "test")) or any(len(pair) < 2 for pair in pairs):
        raise UserError(
            f"The reference files of {corpus} need a line for each test sentence: the sentence, a "
            "tab, and its rewrite."
        )
    return [tokenise(pair[1]) for pair in pairs]


def tokenise(text: str) -> str:
    """Lower-case and split as the corpus does.

    >>> tokenise("It's hot, and I didn't wait.")
    "it 's hot , and i did n't wait ."
    """
    return " ".join(
        re.sub(r"(n't|'(?:s|m|re|ve|ll|d)\b|\.+|[,!?;:()$])", r" \1 ", text.lower()).split()
    )


def letters(text: str) -> str:
    """Return what is left of a sentence without its spacing and punctuation."""
    return re.sub(r"\W", "", text)


def _labelled(corpus: str, part: str) -> list[Labelled]:
    return [
        (line, label)
        for stem in _STEMS[corpus][part]
        for label in (0, 1)
        for line in _lines(corpus, f"{stem}.{label}")
    ]


def _lines(corpus: str, name: str) -> list[str]:
    if corpus in supplied.CORPORA:
        return list(supplied.texts(corpus, name))
    with corpora.locate(corpus, name).open(encoding="utf-8") as file:
        return [line.strip() for line in file]
