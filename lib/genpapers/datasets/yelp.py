"""Yelp sentences of either sentiment, and human rewrites of the test sentences."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from genpapers.backend.corpora import Downloaded
from genpapers.datasets import grammar, registry
from genpapers.datasets.registry import Dataset, register
from genpapers.datasets.supplied import Folder
from genpapers.errors import UserError

TASK = "sentiment"
_SUPPLIED_STEMS = ("sentiment.train", "sentiment.dev", "sentiment.test", "reference")

Labelled = tuple[str, int]  # a tokenised sentence, and 0 for negative or 1 for positive


@dataclass(frozen=True)
class Corpus:
    """Each split's sentences, and each test sentence rewritten in the other sentiment."""

    splits: dict[str, list[Labelled]]
    rewrites: list[str]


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


def _read_grammar(_: Downloaded) -> Corpus:
    labelled = [(s.text, int(s.sentiment == "positive")) for s in grammar.sample(3400, seed=1)]
    splits = {"train": labelled[400:], "valid": labelled[200:400], "test": labelled[:200]}
    opposite: dict[str, str] = {}
    for table in (grammar.VERBS, grammar.ADJECTIVES):
        for good, bad in zip(table["positive"], table["negative"], strict=True):
            opposite |= {good: bad, bad: good}
    polar = re.compile("|".join(opposite))
    rewrites = [polar.sub(lambda match: opposite[match[0]], text) for text, _ in splits["test"]]
    return Corpus(splits, rewrites)


def _read_download(files: Downloaded) -> Corpus:
    """Li et al.'s held-out splits; and for training, Shen et al.'s."""

    def lines(name: str) -> list[str]:
        with files.path(name).open(encoding="utf-8") as file:
            return [line.strip() for line in file]

    train = _labelled(lines, "shen.sentiment.dev") + _labelled(lines, "shen.sentiment.test")
    stems = ("li.sentiment.dev", "li.sentiment.test", "li.reference")
    return _corpus("yelp", train, *(_labelled(lines, stem) for stem in stems))


def _read_folder(folder: Folder) -> Corpus:
    return _corpus(folder.name, *(_labelled(folder.texts, stem) for stem in _SUPPLIED_STEMS))


def _labelled(lines: Callable[[str], Iterable[str]], stem: str) -> list[Labelled]:
    return [(line, label) for label in (0, 1) for line in lines(f"{stem}.{label}")]


def _corpus(name: str, *parts: list[Labelled]) -> Corpus:
    """Keep all held-out text out of the training split: Shen's files hold every test sentence."""
    candidates, valid, test, references = parts
    pairs = [line.split("\t") for line, _ in references]
    if len(pairs) != len(test) or any(len(pair) < 2 for pair in pairs):
        raise UserError(
            f"The reference files of {name} need a line for each test sentence: the sentence, a "
            "tab, and its rewrite."
        )
    rewrites = [tokenise(pair[1]) for pair in pairs]
    taken = {letters(text) for text, _ in valid + test} | set(map(letters, rewrites))
    train = []
    for text, label in candidates:
        if letters(text) not in taken:
            taken.add(letters(text))
            train.append((text, label))
    return Corpus({"train": train, "valid": valid, "test": test}, rewrites)


GRAMMAR = register(TASK, Dataset(registry.GRAMMAR, registry.GRAMMAR_TITLE, _read_grammar))
YELP = register(TASK, Dataset("yelp", "Yelp", _read_download, Downloaded(("yelp",))))
_WHOLE = Folder("yelp_whole", tuple(f"{stem}.{n}" for stem in _SUPPLIED_STEMS for n in (0, 1)))
YELP_WHOLE = register(TASK, Dataset("yelp_whole", "Yelp", _read_folder, _WHOLE))
