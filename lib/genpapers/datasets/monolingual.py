"""Corpora that are already split into words, for word-level language models."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from genpapers.backend.corpora import Downloaded
from genpapers.datasets import grammar, registry
from genpapers.datasets.registry import Dataset, register
from genpapers.datasets.supplied import SPLITS, Folder
from genpapers.text.special import EOS
from genpapers.text.words import Words

TASK = "language"


@dataclass(frozen=True)
class Corpus:
    """The training split's vocabulary, and each split's lines as token ids that end in EOS.

    A corpus's own mark for a rare word, <unk>, is a word like any other.
    """

    words: Words
    lines: dict[str, list[list[int]]]


def _encoded(read_split: Callable[[str], Iterator[str]]) -> Corpus:
    words = Words.learn(map(str.split, read_split("train")))
    ids = {split: words.encode(map(str.split, read_split(split))) for split in SPLITS}
    return Corpus(words, {split: [[*line, EOS] for line in ids[split]] for split in SPLITS})


def _read_grammar(_: Downloaded) -> Corpus:
    return _encoded(lambda split: (s.text for each in grammar.documents(split) for s in each))


def _read_download(files: Downloaded) -> Corpus:
    [names] = files.checksums().values()

    def lines(split: str) -> Iterator[str]:
        [name] = (name for name in names if name.endswith(f"{split}.txt"))
        with files.path(name).open(encoding="utf-8") as file:
            yield from file

    return _encoded(lines)


def _read_folder(folder: Folder) -> Corpus:
    return _encoded(lambda split: folder.texts(folder.files[SPLITS.index(split)]))


def _downloaded(name: str, title: str) -> Dataset[Corpus]:
    return register(TASK, Dataset(name, title, _read_download, Downloaded((name,))))


def _supplied(name: str, title: str, pattern: str) -> Dataset[Corpus]:
    folder = Folder(name, tuple(map(pattern.format, SPLITS)))
    return register(TASK, Dataset(name, title, _read_folder, folder))


GRAMMAR = register(TASK, Dataset(registry.GRAMMAR, registry.GRAMMAR_TITLE, _read_grammar))
PTB = _downloaded("ptb", "Penn Treebank")
WIKITEXT2 = _downloaded("wikitext2", "WikiText-2")
NEWS_CRAWL = _supplied("news_crawl", "WMT News Crawl", "{}.txt")
WIKITEXT103 = _supplied("wikitext103", "WikiText-103", "wiki.{}.tokens")
