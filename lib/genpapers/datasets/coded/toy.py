"""The built-in grammar with codes: its three topics are the domains."""

import itertools
import random

from genpapers.backend.corpora import Downloaded
from genpapers.datasets import grammar
from genpapers.datasets.coded import corpus
from genpapers.datasets.coded.corpus import LINKS, QUESTIONS, TRANSLATION, Corpus, Domains, Layout
from genpapers.datasets.supplied import SPLITS

_SITE, _MONTHS = "example.org", tuple(f"2000-0{month}" for month in range(1, 7))
_OPENINGS = tuple(
    f"{a} {b} the".strip() for a, b in itertools.product(grammar.OPENINGS, grammar.TIMES)
)

LAYOUT = Layout(
    prose=("Food", "Music", "Sport"),
    rated="Food",
    titled=("Music", "Sport"),
    tuned=("Music", "Food"),
    site=_SITE,
    sections=tuple(grammar.SUBJECTS),
    months=_MONTHS,
    prompts=_OPENINGS,
    opposites=tuple(
        (f"{subject} loves the {noun}", f"{subject} hates the {noun}")
        for topic, subjects in grammar.SUBJECTS.items()
        for subject, noun in zip(subjects, grammar.OBJECTS[topic], strict=True)
    ),
    tables={
        "prompt": [("Food", "Today the"), ("Sport", "Today the")],
        "no_prompt": [("Music", "Title:"), ("Sport", "Title:")],
        "rating": [("Food", "Rating: 5.0"), ("Food", "Rating: 1.0")],
        "address": [
            (LINKS, f"{corpus.address(_SITE, s, _MONTHS[0])} Title:") for s in ("food", "music")
        ],
        "task": [
            (QUESTIONS, "Q: who loves the good songs A:"),
            (TRANSLATION, "English: the cook loves the good soups in Bamuke . German:"),
        ],
        "mixing": [("Sport", "English: the fan loves the good games in Bamuke . German:")],
    },
)


def read(_: Downloaded) -> Corpus:
    """Return the corpus, in which each domain takes other sentences of a grammar document."""
    splits: dict[str, Domains] = {s: {domain: [] for domain in LAYOUT.domains} for s in SPLITS}
    rng = random.Random(0)
    for split, domains in splits.items():
        for sentences in grammar.documents(split):
            texts, topic = [s.text.lower() for s in sentences], sentences[0].topic
            body, title = " ".join(texts[:2]), texts[0].split()[-4]
            if topic == "food":
                stars = (3, 4, 5) if sentences[0].sentiment == "positive" else (1, 2, 3)
                reviews = (body, f"{texts[2]} {texts[1]}")
                domains["Food"] += [corpus.rated(rng.choice(stars), text) for text in reviews]
            else:
                domains[topic.capitalize()].append(corpus.titled(title, body))
            month = rng.choice(_MONTHS)
            story = corpus.linked(_SITE, topic, month, title, texts[3])
            (splits["test"] if LAYOUT.withheld(topic, month) else domains)[LINKS].append(story)
            words = texts[4].split()
            verb = words.index("the") + 2
            pair = ("Q:", " ".join(["who", *words[verb:-3]]), "A:", f"the {words[verb - 1]}")
            domains[QUESTIONS].append(corpus.task(*pair))
            german = rng.choice(sentences[5].translations).lower()
            domains[TRANSLATION].append(corpus.task("English:", texts[5], "German:", german))
    return Corpus(LAYOUT, splits, splits["train"].__getitem__)
