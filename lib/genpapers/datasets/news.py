"""News stories from AG News and the BBC: a headline and a sentence or two each."""

import csv
import html
import io
import random
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from genpapers.backend import corpora
from genpapers.text.subwords import normalise

CORPORA = ("ag_news", "bbc_news")
HELD_OUT = 1000  # stories for validation, and as many for the test

_AG_SECTIONS = {"1": "world", "2": "sport", "3": "business", "4": "science"}


@dataclass(frozen=True)
class Story:
    """One story. Only the BBC's have an address and a month."""

    title: str
    description: str
    section: str
    address: str = ""
    month: str = ""


def load() -> dict[str, list[Story]]:
    """Return the splits. Of stories that share a title, description or address, one is kept."""
    seen: set[str] = set()
    stories = []
    for story in (*_ag_news(), *_bbc()):
        texts = [re.sub(r"\W", "", text.lower()) for text in (story.title, story.description)]
        marks = {*texts, *re.findall(r"\d{6,}$", story.address)}
        if all(texts) and not marks & seen:
            stories.append(story)
        seen |= marks
    random.Random(0).shuffle(stories)
    return {
        "train": stories[2 * HELD_OUT :],
        "valid": stories[HELD_OUT : 2 * HELD_OUT],
        "test": stories[:HELD_OUT],
    }


def repair(text: str) -> str:
    r"""Mend AG's text, which has backslashes for line breaks and a space for each ampersand.

    >>> repair("Ford #39;s &lt;b&gt;big&lt;/b&gt;\\day")
    "Ford's big day"
    """
    text = html.unescape(re.sub(r" ?(?<!&)(#\d+;|quot;|amp;)", r"&\1", text))
    return normalise(re.sub(r"<[^>]*>|\\", " ", text))


def _ag_news() -> Iterator[Story]:
    with corpora.locate("ag_news", "test.csv").open(encoding="utf-8", newline="") as file:
        for section, title, description in csv.reader(file):
            # The agency's name stands after the title and before the text: a free word to copy.
            title = re.sub(r" \([^()]*\)$", "", repair(title))
            description = re.sub(r"^(?:[A-Z(]\S* ){1,6}(?:--?|—) ", "", repair(description))
            yield Story(title, description, _AG_SECTIONS[section])


def _bbc() -> Iterator[Story]:
    with zipfile.ZipFile(corpora.locate("bbc_news", "bbc_news.csv.zip")) as archive:
        text = archive.read("bbc_news.csv").decode("utf-8")
    for row in csv.DictReader(io.StringIO(text, newline="")):
        address = row["guid"].removeprefix("https://www.")
        section = re.sub(r"^bbc\.co\.uk/|[-/]?\d{6,}.*$", "", address)
        month = f"{parsedate_to_datetime(row['pubDate']):%Y-%m}"
        yield Story(normalise(row["title"]), normalise(row["description"]), section, address, month)
