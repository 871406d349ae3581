"""Corpora to summarise: a news story with its headline, or an article with its summary."""

import logging
import sys
from dataclasses import dataclass

from genpapers.backend.corpora import Downloaded
from genpapers.datasets import grammar, news, registry
from genpapers.datasets.registry import Dataset, register
from genpapers.datasets.supplied import SPLITS, Folder
from genpapers.text.words import split_english

TASK = "summarisation"

MAX_SOURCE_WORDS = 60
MAX_OUTPUT_WORDS = 24  # about twice a mean headline, as the paper's limit is for its summaries
# See et al. cut an article, a summary to train on, and an output at so many words.
ARTICLE_WORDS, SUMMARY_WORDS, ARTICLE_OUTPUT_WORDS = 400, 100, 120

log = logging.getLogger(__name__)

Pair = tuple[list[str], list[str]]  # the words of a source, and of its headline or summary


@dataclass(frozen=True)
class Corpus:
    """The pairs of each split, and the most words that a model may write for one source."""

    pairs: dict[str, list[Pair]]
    longest_output: int = MAX_OUTPUT_WORDS


def _read_grammar(_: Downloaded) -> Corpus:
    def pair(sentence: grammar.Sentence) -> Pair:
        """A headline is the sentence's town, subject, verb and object."""
        words = sentence.text.split()
        subject = words.index("the") + 1
        return words, [words[-2], words[subject], words[subject + 1], words[-4]]

    def pairs(split: str) -> list[Pair]:
        return [pair(sentence) for document in grammar.documents(split) for sentence in document]

    return Corpus({split: pairs(split) for split in SPLITS})


def _read_news(_: Downloaded) -> Corpus:
    def pair(story: news.Story) -> Pair:
        return split_english(story.description)[:MAX_SOURCE_WORDS], split_english(story.title)

    return Corpus({split: list(map(pair, stories)) for split, stories in news.load().items()})


def _read_folder(folder: Folder) -> Corpus:
    return Corpus({split: _article_pairs(folder, split) for split in SPLITS}, ARTICLE_OUTPUT_WORDS)


def _article_pairs(folder: Folder, split: str) -> list[Pair]:
    """Held-out summaries are kept whole. Some of CNN/Daily Mail's training articles are empty."""

    def words(text: str, most: int | None) -> list[str]:
        return list(map(sys.intern, split_english(text)[:most]))  # one string for each word

    training = split == "train"
    read = folder.pairs if training else folder.held_out_pairs
    pairs = [
        (words(article, ARTICLE_WORDS), words(summary, SUMMARY_WORDS if training else None))
        for article, summary in read(f"{split}.source", f"{split}.target")
    ]
    if empty := sum(not all(pair) for pair in pairs):
        log.warning(
            "%d pairs of %s's %s split have an empty side: left out", empty, folder.name, split
        )
    return list(filter(all, pairs))


_NEWS_TITLE = "AG News and BBC, description to headline"
_FILES = tuple(f"{split}.{side}" for split in SPLITS for side in ("source", "target"))

GRAMMAR = register(TASK, Dataset(registry.GRAMMAR, registry.GRAMMAR_TITLE, _read_grammar))
NEWS = register(TASK, Dataset("news", _NEWS_TITLE, _read_news, Downloaded(news.CORPORA)))
CNN_DAILYMAIL = register(
    TASK, Dataset("cnn_dailymail", "CNN/Daily Mail", _read_folder, Folder("cnn_dailymail", _FILES))
)
