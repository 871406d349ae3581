"""Documents to fill in: each split's texts, with a space between their tokens."""

import random

from genpapers.backend.corpora import Downloaded
from genpapers.datasets import grammar, registry
from genpapers.datasets.registry import Dataset, register
from genpapers.datasets.supplied import SPLITS, TEXT_FILES, Folder

TASK = "infilling"
HELD_OUT = 500  # documents of the download for validation, and as many for the test

Corpus = dict[str, list[str]]


def _read_grammar(_: Downloaded) -> Corpus:
    """Two sentences of one topic and one sentiment make a document."""
    return {
        split: [
            f"{sentences[start].text} {sentences[start + 1].text}"
            for sentences in grammar.documents(split)
            for start in (0, 2, 4)
        ]
        for split in SPLITS
    }


def _read_download(files: Downloaded) -> Corpus:
    """The download has no training split, so its other two are pooled and split anew."""
    lines: list[str] = []
    for name in ("val.txt", "test.txt"):
        with files.path(name).open(encoding="utf-8") as file:
            lines += map(str.strip, file)
    documents = list(dict.fromkeys(lines))
    random.Random(0).shuffle(documents)
    test, valid = documents[:HELD_OUT], documents[HELD_OUT : 2 * HELD_OUT]
    return {"train": documents[2 * HELD_OUT :], "valid": valid, "test": test}


def _read_folder(folder: Folder) -> Corpus:
    return {split: list(folder.texts(f"{split}.txt")) for split in SPLITS}


GRAMMAR = register(TASK, Dataset(registry.GRAMMAR, registry.GRAMMAR_TITLE, _read_grammar))
YAHOO = register(TASK, Dataset("yahoo", "Yahoo Answers", _read_download, Downloaded(("yahoo",))))
YAHOO_WHOLE = register(
    TASK, Dataset("yahoo_whole", "Yahoo Answers", _read_folder, Folder("yahoo_whole", TEXT_FILES))
)
