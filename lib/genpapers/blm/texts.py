"""Each task's text, as token ids. The built-in grammar can stand in for any corpus."""

import functools
import random
import re
import sys
from dataclasses import dataclass, field
from typing import Literal

from genpapers.datasets import corpora, grammar, greek, monolingual, supplied, yelp
from genpapers.datasets.monolingual import SPLITS
from genpapers.datasets.parallel import GRAMMAR
from genpapers.errors import UserError
from genpapers.text.special import EOS
from genpapers.text.words import Words

Task = Literal["language", "infilling", "restoration", "sentiment"]

LONGEST_SENTENCE = 64
SHORTEST_WINDOW = 24
COPIED_RUN = 32
YAHOO_HELD_OUT = 500  # documents for validation, and as many for the test


@dataclass(frozen=True)
class Texts:
    """A vocabulary, and each split's examples: as ids, and as written.

    A label is a sentence's sentiment, or whether a window is from an inscription.
    """

    words: Words
    ids: dict[str, list[list[int]]]
    written: dict[str, list[list[str]]] = field(default_factory=dict)
    labels: dict[str, list[int]] = field(default_factory=dict)


@functools.cache
def load(task: Task, corpus: str, vocabulary: int | None, length: int | None) -> Texts:
    """Return a task's text, with the `vocabulary` commonest words, in pieces of `length`."""
    if task == "language":
        return _language(corpus, length)
    read = {"infilling": _documents, "restoration": _windows, "sentiment": _opinions}[task]
    splits = read(corpus, length or 0)
    written = {name: [tokens for tokens, _ in split] for name, split in splits.items()}
    if empty := [name for name, own in written.items() if not own]:
        raise UserError(f"The {empty[0]} split of {corpus} has no text that {task} can use.")
    words = Words.learn(written["train"], vocabulary)
    labels = {name: [label for _, label in split] for name, split in splits.items()}
    return Texts(words, {name: words.encode(own) for name, own in written.items()}, written, labels)


def rewrites(corpus: str) -> list[str]:
    """Return each test sentence as a person, or the grammar, put it in the other sentiment."""
    if corpus != GRAMMAR:
        return yelp.rewrites(corpus)
    opposite: dict[str, str] = {}
    for table in (grammar.VERBS, grammar.ADJECTIVES):
        for good, bad in zip(table["positive"], table["negative"], strict=True):
            opposite |= {good: bad, bad: good}
    texts = (" ".join(words) for words, _ in _opinions(corpus, 0)["test"])
    return [re.sub("|".join(opposite), lambda found: opposite[found[0]], text) for text in texts]


def _language(corpus: str, chunk: int | None) -> Texts:
    """Every model reads the same pieces: single sentences, or chunks of the running text.

    EOS is predicted and counted. It ends each line; and each sentence, where those are the pieces,
    since a left-to-right model would otherwise not pay for stopping there.
    """
    found, length = monolingual.load(corpus), chunk or LONGEST_SENTENCE
    [[stop]] = found.words.encode([["."]])
    splits = {}
    for name, lines in found.lines.items():
        runs: list[list[int]] = [[]]
        for token in (token for line in lines if line != [EOS] for token in line):
            if chunk or token not in (stop, EOS):
                runs[-1].append(token)
            elif runs[-1] or token == stop:
                runs[-1] += [stop, EOS] if token == stop else [EOS]
                runs.append([])
        splits[name] = [run[at : at + length] for run in runs for at in range(0, len(run), length)]
    return Texts(found.words, splits)


Splits = dict[str, list[tuple[list[str], int]]]


def _documents(corpus: str, length: int) -> Splits:
    if corpus == GRAMMAR:
        halves = {
            name: [d[i : i + 2] for d in grammar.documents(name) for i in (0, 2, 4)]
            for name in SPLITS
        }
        return {
            n: [(" ".join(s.text for s in d).split(), 0) for d in own] for n, own in halves.items()
        }
    if corpus in supplied.CORPORA:
        return {
            name: [(line.split()[:length], 0) for line in supplied.texts(corpus, f"{name}.txt")]
            for name in SPLITS
        }
    lines: list[str] = []
    for name in ("val.txt", "test.txt"):
        with corpora.locate("yahoo", name).open(encoding="utf-8") as file:
            lines += map(str.strip, file)
    documents = [(line.split()[:length], 0) for line in dict.fromkeys(lines)]
    random.Random(0).shuffle(documents)
    test, valid = documents[:YAHOO_HELD_OUT], documents[YAHOO_HELD_OUT : 2 * YAHOO_HELD_OUT]
    return {"train": documents[2 * YAHOO_HELD_OUT :], "valid": valid, "test": test}


def _windows(corpus: str, length: int) -> Splits:
    """Training windows overlap by half; held-out ones do not overlap.

    Some papyri are near copies of others, so a held-out window is dropped if `COPIED_RUN` of its
    characters in a row are in the training text too.
    """
    if corpus == GRAMMAR:
        texts = {
            name: [
                (" ".join(re.findall("[a-z]+", " ".join(s.text for s in d[:3]).lower())), True)
                for d in grammar.documents(name)
            ]
            for name in SPLITS
        }
    elif corpus in supplied.CORPORA:
        editions = {name: supplied.texts(corpus, f"{name}.txt") for name in SPLITS}
        texts = {
            name: [(text, True) for edition in own for text in greek.fragments(edition)]
            for name, own in editions.items()
        }
    else:
        texts = {n: [(f.text, f.inscribed) for f in own] for n, own in greek.load().items()}
    splits = {}
    for name, own in texts.items():
        stride = length // 2 if name == "train" else length
        splits[name] = [
            (list(map(sys.intern, text[start : start + length])), int(inscribed))
            for text, inscribed in own
            for start in range(0, len(text) - SHORTEST_WINDOW + 1, stride)
        ]
        random.Random(0).shuffle(splits[name])
    if corpus != GRAMMAR:  # whose phrases all recur
        known = set().union(*(_runs(text) for text, _ in texts["train"]))
        for name in ("valid", "test"):
            splits[name] = [
                pair for pair in splits[name] if known.isdisjoint(_runs("".join(pair[0])))
            ]
    return splits


def _runs(text: str) -> set[str]:
    run = min(COPIED_RUN, len(text))
    return {text[start : start + run] for start in range(len(text) - run + 1)}


def _opinions(corpus: str, length: int) -> Splits:
    if corpus == GRAMMAR:
        sentences = grammar.sample(3400, seed=1)
        parts = {"train": sentences[400:], "valid": sentences[200:400], "test": sentences[:200]}
        splits = {
            n: [(s.text, int(s.sentiment == "positive")) for s in p] for n, p in parts.items()
        }
    else:
        splits = yelp.load(corpus)
    leaked = {text for text, _ in splits["train"]} & {text for text, _ in splits["test"]}
    assert not leaked, f"{len(leaked)} test sentences are in the training data"
    random.Random(0).shuffle(splits["train"])
    return {name: [(text.split(), label) for text, label in own] for name, own in splits.items()}
