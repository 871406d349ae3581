"""The nine domains as the user supplies them: a file for each code, and a document on each line.

The files may be far larger than memory. Their first documents are held, and split for the tests
and the judges; training reads everything that was not held out, as a stream.
"""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from genpapers.ctrl import corpus, real_layout
from genpapers.ctrl.codes import plain
from genpapers.ctrl.corpus import LINKS, QUESTIONS, TRANSLATION, Document, Domains, Layout
from genpapers.datasets import supplied
from genpapers.datasets.monolingual import SPLITS
from genpapers.errors import UserError
from genpapers.text.subwords import normalise

NAME = "coded"
HELD_DOCUMENTS = 30_000  # of each domain
SECTIONS = 5

# How a line reads under each code that has secondary codes. Any other line is plain text.
_TITLED = "Title: TITLE Text: TEXT"
_FORMS = {
    real_layout.LAYOUT.rated: "Rating: STARS.0 TEXT",
    **dict.fromkeys(real_layout.LAYOUT.titled, _TITLED),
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


@functools.cache
def layout() -> Layout:
    """Return the real corpus's layout, with the commonest site and sections of these Links."""
    stories = [document.facts for document in _first_documents(LINKS)]
    [(site, _)] = Counter(story["site"] for story in stories).most_common(1)
    own = [story for story in stories if story["site"] == site]
    sections = tuple(name for name, _ in Counter(s["section"] for s in own).most_common(SECTIONS))
    months = tuple(sorted({story["month"] for story in own}))
    if len(sections) < 2 or len(months) < 2:
        raise UserError(f"{_path(LINKS)} must begin with two sections and two months of one site.")
    shown = [(LINKS, f"{corpus.address(site, s, months[0])} Title:") for s in sections]
    return replace(
        real_layout.LAYOUT,
        title=supplied.TITLES[NAME],
        site=site,
        sections=sections,
        months=months,
        tables=real_layout.LAYOUT.tables | {"address": shown},
    )


@functools.cache
def load() -> dict[str, Domains]:
    """Split each domain's first documents: a fifteenth validate, and a fifteenth test."""
    splits: dict[str, Domains] = {s: {domain: [] for domain in layout().domains} for s in SPLITS}
    for domain in layout().domains:
        for document in _first_documents(domain):
            split = "test" if _withheld(document) else corpus.split_of(document.body)
            splits[split][domain].append(document)
        if not all(domains[domain] for domains in splits.values()):
            raise UserError(f"{_path(domain)} has too few documents to hold some out.")
    return splits


def training_documents(domain: str) -> Iterator[Document]:
    """Yield all of a domain but the held-out documents, their copies, and withheld addresses."""
    held = (d for split in ("valid", "test") for own in load()[split].values() for d in own)
    bodies = {document.body for document in held}
    return (d for d in _documents(domain) if d.body not in bodies and not _withheld(d))


def _withheld(document: Document) -> bool:
    return layout().withheld(document.facts.get("section", ""), document.facts.get("month", ""))


def _first_documents(domain: str) -> Iterator[Document]:
    return itertools.islice(_documents(domain), HELD_DOCUMENTS)


def _documents(domain: str) -> Iterator[Document]:
    for number, line in enumerate(supplied.lines(NAME, f"{domain}.txt"), 1):
        if not (text := normalise(line)):
            continue
        if domain not in _PATTERNS:
            yield Document(plain(text), plain(text))
        elif found := _PATTERNS[domain].fullmatch(text):
            yield _document(domain, *map(plain, found.groups()))
        else:
            raise UserError(f"Line {number} of {_path(domain)} must read: {_FORMS[domain]}")


def _document(domain: str, *parts: str) -> Document:
    if domain == LINKS:
        story = corpus.linked(*parts)
        return replace(story, facts=story.facts | {"site": parts[0]})
    if domain in (QUESTIONS, TRANSLATION):
        asks, _, answers, _ = _FORMS[domain].split()
        return corpus.task(asks, parts[0], answers, parts[1])
    if domain == real_layout.LAYOUT.rated:
        return corpus.rated(int(parts[0]), parts[1])
    return corpus.titled(parts[0], parts[1])


def _path(domain: str) -> Path:
    return supplied.folder(NAME) / f"{domain}.txt"
