"""Translation corpora, as splits of aligned sentences."""

import functools
import gzip
import random
from collections.abc import Iterator
from dataclasses import dataclass

from genpapers.datasets import corpora, grammar, supplied

GRAMMAR = "grammar"
TITLES = {GRAMMAR: "the built-in grammar", "multi30k": "Multi30k English to German, test 2016"}
TITLES |= supplied.TITLES

_MULTI30K = {
    "train": "train",
    "valid": "val",
    "test": "test_2016_flickr",
    "test2017": "test_2017_flickr",
}
_GRAMMAR = {"train": slice(0, 4000), "valid": slice(4000, 4200), "test": slice(4200, 4400)}


@dataclass(frozen=True)
class Split:
    """Aligned sentences. `accepted` holds every right translation, where those are known."""

    sources: list[str]
    targets: list[str]
    accepted: list[tuple[str, ...]] | None = None


def load(corpus: str) -> dict[str, Split]:
    """Return the splits `train`, `valid` and `test` of a corpus, and any further test sets.

    A supplied corpus has no `train` here, since it would fill the memory: see `training_pairs`.
    """
    if corpus in supplied.CORPORA:
        held = {n: supplied.held_out_pairs(corpus, f"{n}.en", f"{n}.de") for n in ("valid", "test")}
        return {n: Split([s for s, _ in own], [t for _, t in own]) for n, own in held.items()}
    if corpus == GRAMMAR:
        return _grammar_splits()
    return {
        split: Split(_read(corpus, f"{stem}.en.gz"), _read(corpus, f"{stem}.de.gz"))
        for split, stem in _MULTI30K.items()
    }


def training_pairs(corpus: str) -> Iterator[tuple[str, str]]:
    """Yield each source of the training split with its target."""
    if corpus in supplied.CORPORA:
        return supplied.pairs(corpus, "train.en", "train.de")
    train = load(corpus)["train"]
    return zip(train.sources, train.targets, strict=True)


def _read(corpus: str, name: str) -> list[str]:
    with gzip.open(corpora.locate(corpus, name), "rt", encoding="utf-8") as file:
        return [line.rstrip("\n") for line in file]


@functools.cache
def _grammar_splits() -> dict[str, Split]:
    sentences = grammar.sample(_GRAMMAR["test"].stop, seed=0)
    rng = random.Random(0)
    sources = [sentence.text for sentence in sentences]
    accepted = [sentence.translations for sentence in sentences]
    targets = [rng.choice(translations) for translations in accepted]
    return {
        name: Split(sources[part], targets[part], accepted[part]) for name, part in _GRAMMAR.items()
    }
