"""Translation corpora, as splits of aligned sentences."""

import functools
import gzip
import random
from dataclasses import dataclass

from genpapers.text import corpora, grammar

GRAMMAR = "grammar"
TITLES = {GRAMMAR: "the built-in grammar", "multi30k": "Multi30k English to German, test 2016"}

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
    """Return the splits `train`, `valid` and `test` of a corpus, and any further test sets."""
    if corpus == GRAMMAR:
        return _grammar_splits()
    return {
        split: Split(_read(corpus, f"{stem}.en.gz"), _read(corpus, f"{stem}.de.gz"))
        for split, stem in _MULTI30K.items()
    }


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
