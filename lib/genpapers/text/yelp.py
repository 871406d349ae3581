"""Yelp sentences of either sentiment, and human rewrites of the test sentences."""

import re

from genpapers.text import corpora

Labelled = tuple[str, int]  # a tokenised sentence, and 0 for negative or 1 for positive


def load() -> dict[str, list[Labelled]]:
    """Return Li et al.'s held-out splits, and Shen et al.'s sentences for training.

    Shen's files hold every test sentence, so all held-out sentences and rewrites are removed.
    """
    splits = {"valid": _labelled("li.sentiment.dev"), "test": _labelled("li.sentiment.test")}
    held_out = [text for split in splits.values() for text, _ in split] + rewrites()
    taken, train = set(map(letters, held_out)), []
    for text, label in (*_labelled("shen.sentiment.dev"), *_labelled("shen.sentiment.test")):
        if letters(text) not in taken:
            taken.add(letters(text))
            train.append((text, label))
    return {"train": train, **splits}


def rewrites() -> list[str]:
    """Return the rewrite of each test sentence into the other sentiment, tokenised like it."""
    return [tokenise(line.split("\t")[1]) for line, _ in _labelled("li.reference")]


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


def _labelled(stem: str) -> list[Labelled]:
    found = []
    for label in (0, 1):
        with corpora.locate("yelp", f"{stem}.{label}").open(encoding="utf-8") as file:
            found += [(line.strip(), label) for line in file]
    return found
