"""What the measuring jobs share: loading a writer, the judges, and fluency."""

import functools
from pathlib import Path
from typing import Any

from genpapers.ctrl.codes import without_codes
from genpapers.ctrl.corpus import LINKS, TRANSLATION
from genpapers.ctrl.jobs.corpus import Coded
from genpapers.ctrl.jobs.training import CtrlTraining, FineTuning
from genpapers.ctrl.judge import NaiveBayes
from genpapers.ctrl.model import Ctrl, Decoding
from genpapers.ctrl.penalty import Penalty
from genpapers.metrics.diversity import repeated_ngrams
from genpapers.models.packed import fix
from genpapers.runs.pretrained import Pretrained
from genpapers.search.strategy import Strategy

Writer = CtrlTraining | FineTuning | Pretrained

NO_PENALTY = Penalty(theta=1.0)
SAMPLED = Decoding(NO_PENALTY, Strategy(nucleus=0.9))
FLUENCY_TEXTS = 48
PASSAGE_WORDS = (15, 40)  # the fewest that a passage needs, and the most that it keeps


def load(cache: Path, writer: Writer, corpus: Coded) -> Ctrl:
    """Return a model with its codes. A published model reads a code as the word that it is."""
    model, tokenizer = fix(writer.load(cache)), writer.tokenizer(cache)
    if isinstance(writer, Pretrained):
        return Ctrl(model, tokenizer, corpus.layout.domains, window=128)
    return Ctrl(model, tokenizer, writer.domains, writer.window, writer.coded)


@functools.cache
def domain_judge(corpus: Coded, domains: tuple[str, ...]) -> NaiveBayes:
    """Return the judge of these domains."""
    train = corpus.documents("train")
    return NaiveBayes({domain: [d.text for d in train[domain]] for domain in domains})


def sentiment_judge(corpus: Coded) -> NaiveBayes:
    """Return the judge of reviews: 1 or 2 stars are "negative", and 4 or 5 "positive"."""
    reviews = corpus.documents("train")[corpus.layout.rated]
    stars = {"negative": "12", "positive": "45"}
    return NaiveBayes(
        {k: [d.body for d in reviews if d.facts["rating"] in own] for k, own in stars.items()}
    )


def section_judge(corpus: Coded) -> NaiveBayes:
    """Return the judge of which section a story is from."""
    stories = corpus.documents("train")[LINKS]
    return NaiveBayes(
        {
            section: [
                f"{d.facts['title']} {d.body}" for d in stories if d.facts["section"] == section
            ]
            for section in corpus.layout.sections
        }
    )


@functools.cache
def language_judge(corpus: Coded) -> NaiveBayes:
    """Return the judge of whether a text is "English" or "German"."""
    train = corpus.documents("train")
    english = [d.body for documents in train.values() for d in documents[:500]]
    return NaiveBayes(
        {"English": english, "German": [d.facts["answer"] for d in train[TRANSLATION]]}
    )


def passages(corpus: Coded, split: str, each: int) -> list[tuple[str, str]]:
    """Return the domain and the opening words of held-out documents, with no code in them."""
    found = []
    for domain in corpus.layout.prose:
        bodies = (
            without_codes(document.text).split() for document in corpus.documents(split)[domain]
        )
        long_enough = [words for words in bodies if len(words) >= PASSAGE_WORDS[0]]
        found += [(domain, " ".join(words[: PASSAGE_WORDS[1]])) for words in long_enough[:each]]
    return found


def repetition(outputs: list[list[int]]) -> list[float]:
    """Return rep-4: the share of each output's 4-grams that came before in it."""
    counts = (repeated_ngrams(output, 4) for output in outputs)
    return [round(again / max(total, 1), 4) for again, total in counts]


def fluency(cache: Path, reader: Writer, texts: list[str]) -> dict[str, Any]:
    """Score an even sample of the texts, without their codes, under another language model."""
    count = min(FLUENCY_TEXTS, len(texts))
    chosen = [without_codes(texts[index * len(texts) // count]) for index in range(count)]
    tokens = reader.tokenizer(cache).encode(chosen)
    scores = reader.load(cache).log_probabilities([[]] * count, tokens)
    return {"nats": [round(-sum(own), 2) for own in scores], "tokens": list(map(len, tokens))}
