"""Corpora of whole articles in ordinary prose, for a language model to continue."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from genpapers.backend.corpora import Downloaded
from genpapers.datasets import grammar, registry, wikitext
from genpapers.datasets.registry import Dataset, register
from genpapers.datasets.supplied import Folder
from genpapers.errors import UserError

TASK = "continuation"

WEBTEXT_FILE = "webtext.test.jsonl"

Article = list[str]  # its paragraphs


@dataclass(frozen=True)
class Corpus:
    """`articles` returns those of the "train" or the "test" split."""

    articles: Callable[[str], list[Article]]


def _read_grammar(_: Downloaded) -> Corpus:
    def articles(split: str) -> list[Article]:
        return [[" ".join(s.text for s in document)] for document in grammar.documents(split)]

    return Corpus(articles)


def _read_wikitext(_: Downloaded) -> Corpus:
    return Corpus(wikitext.articles)


def _read_webtext(folder: Folder) -> Corpus:
    """Only the test split is supplied, and it stands for both: GPT-2 has been trained already."""
    articles = []
    for number, line in enumerate(folder.lines(WEBTEXT_FILE), 1):
        try:
            if line:
                articles.append(json.loads(line)["text"].split("\n\n"))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            path = folder.path / WEBTEXT_FILE
            raise UserError(f'Line {number} of {path} must be JSON with a "text".') from error
    return Corpus(lambda split: articles)


GRAMMAR = register(TASK, Dataset(registry.GRAMMAR, registry.GRAMMAR_TITLE, _read_grammar))
WIKITEXT2 = register(
    TASK, Dataset("wikitext2", "WikiText-2", _read_wikitext, Downloaded(("wikitext2",)))
)
WEBTEXT = register(
    TASK, Dataset("webtext", "WebText", _read_webtext, Folder("webtext", (WEBTEXT_FILE,)))
)
