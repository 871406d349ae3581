"""Cutting each task's corpus into examples.

`sentences`, `documents`, `windows` and `reviews` each take a corpus, the number of commonest words
to keep (None for all), and the most tokens in an example.
"""

import random
import sys
from dataclasses import dataclass, field
from pathlib import Path

from genpapers.datasets import greek, monolingual, registry, yahoo, yelp
from genpapers.text.batches import Data
from genpapers.text.special import EOS
from genpapers.text.words import Words

LONGEST_SENTENCE = 64
SHORTEST_WINDOW = 24
COPIED_RUN = 32

Labelled = dict[str, list[tuple[list[str], int]]]  # each split's tokens, with a label


@dataclass(frozen=True, eq=False)
class Examples:
    """A vocabulary, and each split's examples: as ids, and as written.

    A label is a sentence's sentiment, or whether a window is from an inscription.
    """

    words: Words
    ids: dict[str, list[list[int]]]
    written: dict[str, list[list[str]]] = field(default_factory=dict)
    labels: dict[str, list[int]] = field(default_factory=dict)

    @classmethod
    def encode(cls, splits: Labelled, vocabulary: int | None) -> "Examples":
        """Learn a vocabulary from the training split, and encode every split with it."""
        written = {name: [tokens for tokens, _ in split] for name, split in splits.items()}
        labels = {name: [label for _, label in split] for name, split in splits.items()}
        words = Words.learn(written["train"], vocabulary)
        return cls(words, {name: words.encode(written[name]) for name in splits}, written, labels)


def data(name: str | Path = "grammar") -> Data:
    """Return a corpus's sentences as ids of its words. BLM needs no token to end them.

    `name` is "grammar", "ptb", "wikitext2", or a folder with `train.txt`, `valid.txt` and
    `test.txt`.
    """
    examples = sentences(registry.find(monolingual.TASK, name).load(), None, None)
    train, test = (
        [[token for token in ids if token != EOS] for ids in examples.ids[split] if ids != [EOS]]
        for split in ("train", "test")
    )
    return Data([train], examples.words, [test])


def sentences(corpus: monolingual.Corpus, vocabulary: int | None, length: int | None) -> Examples:
    """For language models: single sentences or, given a length, chunks of the running text.

    EOS is predicted and counted. It ends each line; and each sentence, where those are the
    examples, since a left-to-right model would otherwise not pay for stopping there. The
    vocabulary is the corpus's own.
    """
    [[stop]], most = corpus.words.encode([["."]]), length or LONGEST_SENTENCE
    splits = {}
    for name, lines in corpus.lines.items():
        runs: list[list[int]] = [[]]
        for token in (token for line in lines if line != [EOS] for token in line):
            if length or token not in (stop, EOS):
                runs[-1].append(token)
            elif runs[-1] or token == stop:
                runs[-1] += [stop, EOS] if token == stop else [EOS]
                runs.append([])
        splits[name] = [run[at : at + most] for run in runs for at in range(0, len(run), most)]
    return Examples(corpus.words, splits)


def documents(corpus: yahoo.Corpus, vocabulary: int | None, length: int | None) -> Examples:
    """For infilling: the beginning of each document."""
    splits = {name: [(text.split()[:length], 0) for text in corpus[name]] for name in corpus}
    return Examples.encode(splits, vocabulary)


def windows(corpus: greek.Corpus, vocabulary: int | None, length: int) -> Examples:
    """For restoration: windows of characters. Those for training overlap by half.

    Some papyri are near copies of others, so a held-out window is dropped if `COPIED_RUN` of its
    characters in a row are in the training text too.
    """
    splits = {}
    for name, fragments in corpus.splits.items():
        stride = length // 2 if name == "train" else length
        splits[name] = [
            (list(map(sys.intern, each.text[start : start + length])), int(each.inscribed))
            for each in fragments
            for start in range(0, len(each.text) - SHORTEST_WINDOW + 1, stride)
        ]
        random.Random(0).shuffle(splits[name])
    if not corpus.formulaic:
        known = set().union(*(_runs(each.text) for each in corpus.splits["train"]))
        for name in ("valid", "test"):
            splits[name] = [
                pair for pair in splits[name] if known.isdisjoint(_runs("".join(pair[0])))
            ]
    return Examples.encode(splits, vocabulary)


def _runs(text: str) -> set[str]:
    run = min(COPIED_RUN, len(text))
    return {text[start : start + run] for start in range(len(text) - run + 1)}


def reviews(corpus: yelp.Corpus, vocabulary: int | None, length: int | None) -> Examples:
    """For sentiment transfer: labelled sentences, with those for training shuffled."""
    splits = {
        name: [(text.split()[:length], label) for text, label in split]
        for name, split in corpus.splits.items()
    }
    random.Random(0).shuffle(splits["train"])
    return Examples.encode(splits, vocabulary)
