"""The nine domains as the user supplies them: a file for each code, and a document on each line.

The files may be far larger than memory. Their first documents are held, and split for the tests
and the judges; training reads everything that was not held out, as a stream.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from genpapers.datasets.coded import corpus
from genpapers.datasets.coded.corpus import (
    LINKS,
    QUESTIONS,
    TRANSLATION,
    Corpus,
    Document,
    Domains,
    Layout,
    plain,
)
from genpapers.datasets.coded.downloaded import LAYOUT
from genpapers.datasets.supplied import SPLITS, Folder
from genpapers.errors import UserError
from genpapers.text.subwords import normalise

FILES = Folder("coded", tuple(f"{domain}.txt" for domain in LAYOUT.domains))
HELD_DOCUMENTS = 30_000  # of each domain
SECTIONS = 5

# How a line reads under each code that has secondary codes. Any other line is plain text.
_TITLED = "Title: TITLE Text: TEXT"
_FORMS = {
    LAYOUT.rated: "Rating: STARS.0 TEXT",
    **dict.fromkeys(LAYOUT.titled, _TITLED),
    LINKS: f"SITE/SECTION Date: YYYY-MM {_TITLED}",
    QUESTIONS: "Q: QUESTION A: ANSWER",
    TRANSLATION: "English: TEXT German: TEXT",
}
_PARTS = {
    "STARS.0": r"([1-5])\.0",
    "SITE/SECTION": r"([^/ ]+)/(\S+)",
    "YYYY-MM": r"(\d{4}-\d\d)",
    **dict.fromkeys(("TITLE", "TEXT", "QUESTION", "ANSWER"), "(.+?)"),
}
_PATTERNS = {
    domain: re.compile(" ".join(_PARTS.get(word, word) for word in form.split()))
    for domain, form in _FORMS.items()
}


def read(folder: Folder) -> Corpus:
    """Split each domain's first documents: a fifteenth validate, and a fifteenth test."""
    layout = _layout(folder)

    def withheld(document: Document) -> bool:
        return layout.withheld(document.facts.get("section", ""), document.facts.get("month", ""))

    splits: dict[str, Domains] = {s: {domain: [] for domain in layout.domains} for s in SPLITS}
    held_out = set()
    for domain in layout.domains:
        for document in _first_documents(folder, domain):
            split = "test" if withheld(document) else corpus.split_of(document.body)
            splits[split][domain].append(document)
            if split != "train":
                held_out.add(document.body)
        if not all(domains[domain] for domains in splits.values()):
            raise UserError(f"{folder.path / domain}.txt has too few documents to hold some out.")

    def training_documents(domain: str) -> Iterator[Document]:
        """Yield all but the held-out documents, their copies, and the withheld addresses."""
        return (d for d in _documents(folder, domain) if d.body not in held_out and not withheld(d))

    return Corpus(layout, splits, training_documents)


def _layout(folder: Folder) -> Layout:
    """Return the downloaded corpus's layout, with the commonest site and sections of this one."""
    stories = [document.facts for document in _first_documents(folder, LINKS)]
    [(site, _)] = Counter(story["site"] for story in stories).most_common(1)
    stories = [story for story in stories if story["site"] == site]
    commonest = Counter(story["section"] for story in stories).most_common(SECTIONS)
    sections = tuple(section for section, _ in commonest)
    months = tuple(sorted({story["month"] for story in stories}))
    if len(sections) < 2 or len(months) < 2:
        raise UserError(
            f"{folder.path / LINKS}.txt must begin with two sections and two months of one site."
        )
    shown = [(LINKS, f"{corpus.address(site, s, months[0])} Title:") for s in sections]
    tables = LAYOUT.tables | {"address": shown}
    return replace(LAYOUT, site=site, sections=sections, months=months, tables=tables)


def _first_documents(folder: Folder, domain: str) -> Iterator[Document]:
    return itertools.islice(_documents(folder, domain), HELD_DOCUMENTS)


def _documents(folder: Folder, domain: str) -> Iterator[Document]:
    name = f"{domain}.txt"
    for number, line in enumerate(folder.lines(name), 1):
        if not (text := normalise(line)):
            continue
        if domain not in _PATTERNS:
            yield corpus.prose(text)
        elif match := _PATTERNS[domain].fullmatch(text):
            yield _document(domain, *map(plain, match.groups()))
        else:
            raise UserError(f"Line {number} of {folder.path / name} must read: {_FORMS[domain]}")


def _document(domain: str, *parts: str) -> Document:
    if domain == LINKS:
        story = corpus.linked(*parts)
        return replace(story, facts=story.facts | {"site": parts[0]})
    if domain in (QUESTIONS, TRANSLATION):
        asks, _, answers, _ = _FORMS[domain].split()
        return corpus.task(asks, parts[0], answers, parts[1])
    if domain == LAYOUT.rated:
        return corpus.rated(int(parts[0]), parts[1])
    return corpus.titled(parts[0], parts[1])
