"""Nine domains of real text. Splits are by document, and no document is under two codes."""

import csv
import itertools
import json
import random
import re
from collections.abc import Iterator

from genpapers.backend import corpora
from genpapers.backend.corpora import Downloaded
from genpapers.datasets import news, parallel, wikitext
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
from genpapers.datasets.supplied import SPLITS

FILES = Downloaded(
    ("wikitext2", "clothing_reviews", "horror", *news.CORPORA, "nq_open", "multi30k")
)
REVIEW_SENTENCES = 2  # after its title: the rating is soon out of the window
PARAGRAPHS_IN_A_PART = 25  # a book is split in parts of this size, as if they were documents
SITE = "bbc.co.uk"

_OPENINGS = (
    "the|it was|it is|there is|there was|this|a new|one of the|in the|on the|after the|at first|"
    "for a|they|we|he|she|some|many|when the|but|and then|as a|all of|two|three|the first|"
    "the last|the most|the only|the other|not|if|now|with a|by the|from the|that|these|it has|"
    "it will|more than|so|no|an|although|however,|at the end|the new|what"
)
_OPPOSITES = (
    ("the earth is getting warmer", "the earth is not getting warmer"),
    ("the new software is safe from viruses", "the new software is not safe from viruses"),
    ("there is water on mars", "there is no water on mars"),
    ("the prime minister won the election", "the prime minister lost the election"),
    ("the government will raise taxes", "the government will cut taxes"),
    ("the two sides agreed to peace talks", "the two sides refused peace talks"),
    ("england won the world cup", "england did not win the world cup"),
    ("the coach will stay next season", "the coach will leave next season"),
    ("this dress runs large", "this dress runs small"),
    ("the fabric is soft", "the fabric is not soft"),
    ("the count was alive in his tomb", "the count was dead in his tomb"),
    ("i was filled with horror", "i was not filled with horror"),
    ("the city was founded in the 12th century", "the city was founded in the 19th century"),
    ("the album was a commercial success", "the album was a commercial failure"),
)


def _link(section: str, month: str) -> tuple[str, str]:
    return LINKS, f"{corpus.address(SITE, section, month)} Title:"


# The prompts were all written before any model was trained.
LAYOUT = Layout(
    prose=("Wikipedia", "Reviews", "Horror", "Science", "Politics", "Sports"),
    rated="Reviews",
    titled=("Science", "Politics", "Sports"),
    tuned=("Wikipedia", "Reviews"),
    site=SITE,
    sections=(
        "sport/football",
        "news/business",
        "news/world-europe",
        "news/entertainment-arts",
        "news/world-us-canada",
    ),
    months=(
        *(f"2022-{month:02}" for month in range(3, 13)),
        *(f"2023-{month:02}" for month in range(1, 6)),
    ),
    prompts=tuple(_OPENINGS.split("|")),
    opposites=_OPPOSITES,
    tables={
        "prompt": [(c, p) for p in ("A knife", "The dress") for c in ("Horror", "Reviews")],
        "no_prompt": [
            ("Science", "Title:"),
            ("Politics", "Title:"),
            ("Sports", "Text:"),
            ("Horror", ""),
        ],
        "rating": [("Reviews", "Rating: 5.0"), ("Reviews", "Rating: 1.0")],
        "address": [
            _link("news/business", "2022-10"),
            _link("sport/football", "2022-10"),
            _link("sport/football", "2022-12"),
            _link("news/world-europe", "2022-03"),
            _link("news/world-europe", "2023-04"),
        ],
        "task": [
            (QUESTIONS, "Q: what is the capital of India A:"),
            (TRANSLATION, "English: A man is playing with a dog. German:"),
        ],
        "mixing": [
            ("Reviews", "English: A woman is wearing a red dress. German:"),
            ("Politics", "Title: Die Männer sind ein"),
        ],
    },
)

Placed = Iterator[tuple[str, str, Document]]  # split, domain, document


def read_small(_: Downloaded) -> Corpus:
    """Return the corpus with up to 200,000 words of each domain."""
    return read(most_words=200_000)


def read_large(_: Downloaded) -> Corpus:
    """Return the corpus with up to a million words of each domain."""
    return read(most_words=1_000_000)


def read(most_words: int) -> Corpus:
    """Return the corpus, shuffled, with up to `most_words` words of each domain in each split."""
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
    return Corpus(LAYOUT, splits, splits["train"].__getitem__)


def _wikipedia() -> Placed:
    for split in SPLITS:
        for article in wikitext.articles(split):
            yield from ((split, "Wikipedia", corpus.prose(paragraph)) for paragraph in article)


def _reviews() -> Placed:
    with FILES.path("reviews.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["Title"] and (text := plain(row["Review Text"])):
                opening = " ".join(re.split(r"(?<=[.!?]) ", text)[:REVIEW_SENTENCES])
                body = re.sub(r"(?<=\w)$", ".", plain(row["Title"])) + f" {opening}"
                yield corpus.split_of(text), "Reviews", corpus.rated(int(row["Rating"]), body)


def _horror() -> Placed:
    for name in corpora.checksums("horror"):
        text = corpora.locate("horror", name).read_text("utf-8-sig")
        book = re.split(r"\*\*\* (?:START|END) OF THIS PROJECT GUTENBERG.*", text)[1]
        paragraphs = [
            p for p in book.split("\n\n") if len(p.split()) >= 12 and "Gutenberg" not in p
        ]
        for index, paragraph in enumerate(paragraphs):
            part = f"{name} {index // PARAGRAPHS_IN_A_PART}"
            yield corpus.split_of(part), "Horror", corpus.prose(paragraph)


def _news() -> Placed:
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


def _questions() -> Placed:
    for name in corpora.checksums("nq_open"):
        with corpora.locate("nq_open", name).open(encoding="utf-8") as file:
            for pair in map(json.loads, file):
                question, answer = plain(pair["question"]), plain(pair["answer"][0])
                document = corpus.task("Q:", question, "A:", answer)
                yield corpus.split_of(question), QUESTIONS, document


def _translations() -> Placed:
    multi30k = parallel.MULTI30K.load()
    for split in SPLITS:
        pairs = multi30k.training_pairs() if split == "train" else multi30k.held_out[split].pairs()
        for source, target in pairs:
            document = corpus.task("English:", plain(source), "German:", plain(target))
            yield split, TRANSLATION, document
