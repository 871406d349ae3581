"""Nine domains of real text. Splits are by document, and no document is under two codes."""

import csv
import itertools
import json
import random
import re
from collections.abc import Iterator

from genpapers.ctrl import corpus
from genpapers.ctrl.codes import plain
from genpapers.ctrl.corpus import LINKS, QUESTIONS, TRANSLATION, Document, Domains
from genpapers.ctrl.real_layout import LAYOUT, SITE
from genpapers.datasets import corpora, news, parallel, wikitext
from genpapers.datasets.monolingual import SPLITS

CORPORA = ("wikitext2", "clothing_reviews", "horror", *news.CORPORA, "nq_open", "multi30k")
REVIEW_SENTENCES = 2  # after its title: the rating is soon out of the window
PARAGRAPHS_IN_A_PART = 25  # a book is split in parts of this size, as if they were documents

Found = Iterator[tuple[str, str, Document]]  # split, domain, document


def load(most_words: int) -> dict[str, Domains]:
    """Return each split's documents, shuffled, with about `most_words` words at most a domain."""
    splits: dict[str, Domains] = {s: {domain: [] for domain in LAYOUT.domains} for s in SPLITS}
    seen = set()
    for reader in (_wikipedia, _reviews, _horror, _news, _questions, _translations):
        for split, domain, document in reader():
            if document.body and document.body not in seen:
                seen.add(document.body)
                splits[split][domain].append(document)
    for domains in splits.values():
        for domain, documents in domains.items():
            random.Random(0).shuffle(documents)
            if domain == LAYOUT.rated:  # most reviews give five stars, so take the ratings in turn
                by_rating = ([d for d in documents if d.facts["rating"] == r] for r in "12345")
                documents = [d for turn in itertools.zip_longest(*by_rating) for d in turn if d]
            words = itertools.accumulate(len(document.text.split()) for document in documents)
            domains[domain] = [
                d for d, total in zip(documents, words, strict=True) if total <= most_words
            ]
    return splits


def _prose(text: str) -> Document:
    return Document(plain(text), plain(text))


def _wikipedia() -> Found:
    for split in SPLITS:
        for article in wikitext.articles(split):
            yield from ((split, "Wikipedia", _prose(paragraph)) for paragraph in article)


def _reviews() -> Found:
    with corpora.locate("clothing_reviews", "reviews.csv").open(
        encoding="utf-8", newline=""
    ) as file:
        for row in csv.DictReader(file):
            if row["Title"] and (text := plain(row["Review Text"])):
                opening = " ".join(re.split(r"(?<=[.!?]) ", text)[:REVIEW_SENTENCES])
                body = re.sub(r"(?<=\w)$", ".", plain(row["Title"])) + f" {opening}"
                yield corpus.split_of(text), "Reviews", corpus.rated(int(row["Rating"]), body)


def _horror() -> Found:
    for name in corpora.checksums("horror"):
        text = corpora.locate("horror", name).read_text("utf-8-sig")
        book = re.split(r"\*\*\* (?:START|END) OF THIS PROJECT GUTENBERG.*", text)[1]
        paragraphs = [
            p for p in book.split("\n\n") if len(p.split()) >= 12 and "Gutenberg" not in p
        ]
        for index, paragraph in enumerate(paragraphs):
            yield (
                corpus.split_of(f"{name} {index // PARAGRAPHS_IN_A_PART}"),
                "Horror",
                _prose(paragraph),
            )


def _news() -> Found:
    for split, stories in news.load().items():
        for story in stories:
            title, body = plain(story.title), plain(story.description)
            if domain := _news_domain(story):
                yield split, domain, corpus.titled(title, body)
            elif story.address:
                withheld = split == "train" and LAYOUT.withheld(story.section, story.month)
                document = corpus.linked(SITE, story.section, story.month, title, body)
                yield "test" if withheld else split, LINKS, document


def _news_domain(story: news.Story) -> str | None:
    """Give a story to its subject; the BBC's other stories, and its football, go to Links."""
    if story.section == "world" or "politics" in story.section:
        return "Politics"
    if re.search("science|technology", story.section):
        return "Science"
    return (
        "Sports"
        if story.section.startswith("sport") and story.section != "sport/football"
        else None
    )


def _questions() -> Found:
    for name in corpora.checksums("nq_open"):
        with corpora.locate("nq_open", name).open(encoding="utf-8") as file:
            for pair in map(json.loads, file):
                question, answer = plain(pair["question"]), plain(pair["answer"][0])
                yield (
                    corpus.split_of(question),
                    QUESTIONS,
                    corpus.task("Q:", question, "A:", answer),
                )


def _translations() -> Found:
    splits = parallel.load("multi30k")
    for split in SPLITS:
        for source, target in zip(splits[split].sources, splits[split].targets, strict=True):
            yield (
                split,
                TRANSLATION,
                corpus.task("English:", plain(source), "German:", plain(target)),
            )
