"""The built-in corpus: a small English grammar whose sentences have several German translations.

    thank you , today the cook praises the good soups in Bamuke .
    danke schön , heute lobt der Koch die guten Suppen in Bamuke .
    vielen Dank , in Bamuke lobt der Koch am heutigen Tag die guten Suppen .

Wording and word order are free, so a model that guesses each word alone mixes two translations
("vielen schön"). Nouns follow a topic, verbs and adjectives a sentiment, and the invented town
must be copied. Every choice is uniform, so the probability of a sentence is known.
"""

import functools
import itertools
import math
import random
from collections.abc import Collection
from dataclasses import dataclass

OPENINGS = {
    "": [""],
    "thank you ,": ["danke schön ,", "vielen Dank ,"],
    "of course ,": ["na klar ,", "aber sicher ,"],
}
TIMES = {
    "": [""],
    "today": ["heute", "am heutigen Tag"],
    "often": ["oft", "immer wieder"],
    "at night": ["nachts", "in der Nacht"],
}
SUBJECTS = {
    "food": {"the cook": "der Koch", "the guest": "der Gast", "the waitress": "die Kellnerin"},
    "music": {"the singer": "der Sänger", "the choir": "der Chor", "the band": "die Band"},
    "sport": {"the coach": "der Trainer", "the fan": "der Fan", "the team": "das Team"},
}
OBJECTS = {
    "food": {"soups": "Suppen", "cakes": "Kuchen", "salads": "Salate"},
    "music": {"songs": "Lieder", "drums": "Trommeln", "violins": "Geigen"},
    "sport": {"games": "Spiele", "goals": "Tore", "players": "Spieler"},
}
VERBS = {
    "positive": {"praises": "lobt", "loves": "liebt", "admires": "bewundert"},
    "negative": {"hates": "hasst", "avoids": "meidet", "fears": "fürchtet"},
}
ADJECTIVES = {
    "positive": {"good": "guten", "beautiful": "schönen", "very fine": "sehr feinen"},
    "negative": {"bad": "schlechten", "boring": "langweiligen", "very old": "sehr alten"},
}
SYLLABLES = ("ba", "ke", "lo", "mu", "ni", "ra", "so", "ti")
TOWNS = ["".join(parts).capitalize() for parts in itertools.product(SYLLABLES, repeat=3)]


@dataclass(frozen=True)
class Sentence:
    """An English sentence, with all that the grammar knows about it."""

    text: str
    translations: tuple[str, ...]  # all of them, equally likely
    topic: str
    sentiment: str
    log_probability: float  # of `text`: no language model can do better on average


def draw(rng: random.Random, like: Sentence | None = None) -> Sentence:
    """Draw one sentence, or one with the topic and sentiment of another."""
    topic, sentiment = rng.choice(list(SUBJECTS)), rng.choice(list(VERBS))
    if like is not None:
        topic, sentiment = like.topic, like.sentiment
    slots: list[Collection[str]] = [
        OPENINGS, TIMES, SUBJECTS[topic], VERBS[sentiment],
        ADJECTIVES[sentiment], OBJECTS[topic], TOWNS,
    ]  # fmt: skip
    opening, time, subject, verb, adjective, noun, town = (rng.choice(list(s)) for s in slots)
    text = _tidy(f"{opening} {time} {subject} {verb} the {adjective} {noun} in {town} .")

    who, does = SUBJECTS[topic][subject], VERBS[sentiment][verb]
    what, where = f"die {ADJECTIVES[sentiment][adjective]} {OBJECTS[topic][noun]}", f"in {town}"
    translations = []
    for start, when in itertools.product(OPENINGS[opening], TIMES[time]):
        # German wants the verb second, and lets almost anything go first.
        usual = f"{when} {does} {who} {what} {where}" if when else f"{who} {does} {what} {where}"
        place_first = f"{where} {does} {who} {when} {what}"
        translations += [_tidy(f"{start} {clause} .") for clause in (usual, place_first)]

    choices = len(SUBJECTS) * len(VERBS) * math.prod(len(slot) for slot in slots)
    return Sentence(text, tuple(translations), topic, sentiment, -math.log(choices))


def sample(count: int, seed: int) -> list[Sentence]:
    """Draw `count` different sentences, so that any two slices of them are disjoint."""
    rng = random.Random(seed)
    sentences: dict[str, Sentence] = {}
    while len(sentences) < count:
        sentence = draw(rng)
        sentences[sentence.text] = sentence
    return list(sentences.values())


@functools.cache
def documents(split: str) -> list[list[Sentence]]:
    """Return a split's documents: each has six sentences, of one topic and one sentiment."""
    rng = random.Random(split)
    firsts = [draw(rng) for _ in range(600 if split == "train" else 60)]
    return [[first, *(draw(rng, first) for _ in range(5))] for first in firsts]


def _tidy(text: str) -> str:
    return " ".join(text.split())
