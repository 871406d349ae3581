"""Parallel corpora: aligned sentences to translate."""

import gzip
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from genpapers.backend.corpora import Downloaded
from genpapers.datasets import grammar, registry
from genpapers.datasets.registry import Dataset, register
from genpapers.datasets.supplied import SPLITS, Folder
from genpapers.text.batches import Data
from genpapers.text.subwords import Subwords

TASK = "translation"


@dataclass(frozen=True)
class Split:
    """Aligned sentences. `accepted` holds every right translation, where those are known."""

    sources: list[str]
    targets: list[str]
    accepted: list[tuple[str, ...]] | None = None

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Yield each source with its target."""
        return zip(self.sources, self.targets, strict=True)


@dataclass(frozen=True)
class Corpus:
    """The training pairs, which may not fit in memory; and `valid`, `test` and any others."""

    training_pairs: Callable[[], Iterator[tuple[str, str]]]
    held_out: dict[str, Split]

    def train(self) -> Split:
        """Return all the training pairs at once."""
        sources, targets = zip(*self.training_pairs(), strict=True)
        return Split(list(sources), list(targets))


def data(name: str | Path = "grammar", vocabulary: int = 3000) -> Data:
    """Return a corpus as ids of one subword vocabulary, learnt from its training pairs.

    `name` is "grammar", "multi30k", or a folder with `train.en`, `train.de` and so on.
    """
    corpus = registry.find(TASK, name).load()
    train, test = corpus.train(), corpus.held_out["test"]
    subwords = Subwords.learn(train.sources + train.targets, vocabulary)
    return Data(
        train=[subwords.encode(train.sources), subwords.encode(train.targets)],
        tokenizer=subwords,
        test=[subwords.encode(test.sources), subwords.encode(test.targets)],
    )


def _read_grammar(_: Downloaded) -> Corpus:
    sentences, rng = grammar.sample(4400, seed=0), random.Random(0)
    sources = [sentence.text for sentence in sentences]
    accepted = [sentence.translations for sentence in sentences]
    targets = [rng.choice(translations) for translations in accepted]
    train, valid, test = (
        Split(sources[part], targets[part], accepted[part])
        for part in (slice(0, 4000), slice(4000, 4200), slice(4200, 4400))
    )
    return Corpus(train.pairs, {"valid": valid, "test": test})


def _read_multi30k(files: Downloaded) -> Corpus:
    def lines(name: str) -> list[str]:
        with gzip.open(files.path(name), "rt", encoding="utf-8") as file:
            return [line.rstrip("\n") for line in file]

    train, valid, test, test2017 = (
        Split(lines(f"{stem}.en.gz"), lines(f"{stem}.de.gz"))
        for stem in ("train", "val", "test_2016_flickr", "test_2017_flickr")
    )
    return Corpus(train.pairs, {"valid": valid, "test": test, "test2017": test2017})


def _read_folder(folder: Folder) -> Corpus:
    held_out = {}
    for split in ("valid", "test"):
        pairs = folder.held_out_pairs(f"{split}.en", f"{split}.de")
        held_out[split] = Split([source for source, _ in pairs], [target for _, target in pairs])
    return Corpus(lambda: folder.pairs("train.en", "train.de"), held_out)


GRAMMAR = register(TASK, Dataset(registry.GRAMMAR, registry.GRAMMAR_TITLE, _read_grammar))
MULTI30K = register(
    TASK,
    Dataset(
        "multi30k",
        "Multi30k English to German, test 2016",
        _read_multi30k,
        Downloaded(("multi30k",)),
    ),
)
_WMT14 = Folder("wmt14", tuple(f"{split}.{side}" for split in SPLITS for side in ("en", "de")))
WMT14 = register(TASK, Dataset("wmt14", "WMT14 English to German", _read_folder, _WMT14))
