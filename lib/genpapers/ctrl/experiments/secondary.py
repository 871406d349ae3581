"""The paper's Tables 1 to 5 of examples, and a measure for each kind of secondary code in them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from genpapers.ctrl import judge, penalty
from genpapers.ctrl.codes import up_to_a_code
from genpapers.ctrl.experiments.common import CTRL_ROW, FAR, MOST, REAL, mean, percent
from genpapers.ctrl.jobs import CtrlTraining
from genpapers.ctrl.model import CTRL, SAMPLED, Decoding, Request, check_code
from genpapers.ctrl.penalty import Penalty
from genpapers.ctrl.profiles import CtrlContext
from genpapers.datasets.coded.corpus import (
    LINKS,
    QUESTIONS,
    TRANSLATION,
    Corpus,
    Document,
    Layout,
    address,
)
from genpapers.metrics import bleu, rouge
from genpapers.metrics.bootstrap import Estimate
from genpapers.runs.claims import Claim, Clause, Finding, Load, Measure, difference
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.job import Job
from genpapers.runs.records import Record
from genpapers.runs.scores import Metric, Row, Table

TOKENS = 48
SAMPLES = 100
PAIRS = 200


@dataclass(frozen=True)
class Probe(Job):
    """A job that puts requests to one trained model."""

    model: CtrlTraining

    def load(self, cache: Path) -> tuple[CTRL, Corpus]:
        """Return the model, packed, and its corpus."""
        return self.model.packed(cache), self.model.corpus.load()

    def texts(
        self, model: CTRL, requests: list[Request], how: Decoding, seed: int = 0
    ) -> list[str]:
        """Return each continuation, up to the end of its document."""
        how, seed = replace(how, stops=True), 100 * self.model.seed + seed
        return list(map(model.decode, model.generate_tokens(requests, TOKENS, how, seed)))


@dataclass(frozen=True)
class Showcase(Probe):
    """One continuation of each fixed prompt, and of the reader's. None is picked or redrawn."""

    request: Request | None

    def compute(self, cache: Path) -> dict[str, Any]:
        model, corpus = self.load(cache)
        tables = corpus.layout.tables | {"own": [self.request] if self.request else []}
        return {
            name: [[*request, model.generate(*request, TOKENS)] for request in requests]
            for name, requests in tables.items()
        }


@dataclass(frozen=True)
class Ratings(Probe):
    """Whether samples under each rating are judged positive; and the same for real reviews."""

    def compute(self, cache: Path) -> dict[str, Any]:
        model, corpus = self.load(cache)
        classify, rated = judge.sentiment_judge(corpus).classify, corpus.layout.rated
        data: dict[str, Any] = {"ctrl": {}, "real": {}}
        for stars in "12345":
            requests = [(rated, f"Rating: {stars}.0")] * SAMPLES
            written = self.texts(model, requests, SAMPLED, seed=int(stars))
            reviews = [d.body for d in corpus.splits["test"][rated] if d.facts["rating"] == stars]
            for name, texts in (("ctrl", written), ("real", reviews[:SAMPLES])):
                data[name][stars] = [int(classify(text) == "positive") for text in texts]
        return data


@dataclass(frozen=True)
class Formats(Probe):
    """How many words a sample has after Title:, and after Text:, before the next code."""

    def compute(self, cache: Path) -> dict[str, Any]:
        model, corpus = self.load(cache)
        titled, data = corpus.layout.titled, {}
        for seed, code in enumerate(("Title:", "Text:")):
            requests = [(titled[row % len(titled)], code) for row in range(SAMPLES)]
            texts = self.texts(model, requests, SAMPLED, seed)
            data[code] = [len(up_to_a_code(text).split()) for text in texts]
        return data


@dataclass(frozen=True)
class Addresses(Probe):
    """Whether section and date each act, in combinations that training had and that it lacked.

    A section acts if the judge finds it in a sample. A date acts if a real story is less likely
    under a date half the corpus's span away.
    """

    def compute(self, cache: Path) -> dict[str, Any]:
        model, corpus = self.load(cache)
        layout, classify = corpus.layout, judge.section_judge(corpus).classify
        every_pair = [(section, month) for month in layout.months for section in layout.sections]
        data = {}
        for name, withheld in (("seen", False), ("unseen", True)):
            pairs = [pair for pair in every_pair if layout.withheld(*pair) == withheld]
            asked = pairs * math.ceil(SAMPLES / len(pairs))
            requests = [(LINKS, f"{address(layout.site, *pair)} Title:") for pair in asked]
            judged = zip(map(classify, self.texts(model, requests, SAMPLED)), asked, strict=True)

            held_out = corpus.splits["test"][LINKS]
            stories = [d for d in held_out if (d.facts["section"], d.facts["month"]) in pairs]
            right, wrong = (
                _title_nats(model, layout, stories[:PAIRS], months_later)
                for months_later in (0, len(layout.months) // 2)
            )
            data[name] = {
                "right": [int(verdict == section) for verdict, (section, _) in judged],
                "wrong_date": [round(w - r, 3) for r, w in zip(right, wrong, strict=True)],
            }
        return data | {"sections": len(layout.sections)}


def _title_nats(
    model: CTRL, layout: Layout, stories: list[Document], months_later: int
) -> list[float]:
    """Return the loss of each story's title, under its address with the date moved on."""
    months, prompts = layout.months, []
    for story in stories:
        month = months[(months.index(story.facts["month"]) + months_later) % len(months)]
        prompts.append(
            model.prompt_tokens(LINKS, address(layout.site, story.facts["section"], month))
        )
    titles = [model.encode(f"Title: {story.facts['title']}") for story in stories]
    return [-sum(title) for title in model.language_model.log_probabilities(prompts, titles)]


@dataclass(frozen=True)
class Tasks(Probe):
    """Held-out questions and sentences under their own codes, and translation under other codes."""

    def compute(self, cache: Path) -> dict[str, Any]:
        model, corpus = self.load(cache)
        language, prose = judge.language_judge(corpus).classify, corpus.layout.prose
        questions, sentences = (corpus.splits["test"][d][:PAIRS] for d in (QUESTIONS, TRANSLATION))
        data: dict[str, Any] = {"domains": len(prose)}

        requests = [(QUESTIONS, d.facts["prompt"]) for d in questions]
        for name, how in (("penalized", Decoding(Penalty(penalty.paper))), ("sampled", SAMPLED)):
            answers = self.texts(model, requests, how)
            pairs = zip(answers, questions, strict=True)
            data[f"{name}_f1"] = [round(rouge.score(a, d.facts["answer"])[0], 1) for a, d in pairs]
            data[f"{name}_brief"] = [int(0 < len(answer.split()) <= 8) for answer in answers]

        requests = [(TRANSLATION, d.facts["prompt"]) for d in sentences]
        translations = self.texts(model, requests, Decoding())
        data["bleu"] = bleu.count(translations, [d.facts["answer"] for d in sentences])
        data["german"] = [int(language(text) == "German") for text in translations]

        texts = self.texts(model, [(prose[row % len(prose)], "") for row in range(PAIRS)], SAMPLED)
        data["strays"] = [int("Q:" in text or language(text) == "German") for text in texts]

        mixed = [(prose[row % len(prose)], d.facts["prompt"]) for row, d in enumerate(sentences)]
        texts = list(map(model.decode, model.generate_tokens(mixed, TOKENS)))
        judged = zip(map(judge.domain_judge(corpus, prose).classify, texts), mixed, strict=True)
        data["mixed_german"] = [int(language(up_to_a_code(text)) == "German") for text in texts]
        data["mixed_domain"] = [int(verdict == domain) for verdict, (domain, _) in judged]
        return data


def jobs(context: CtrlContext) -> Jobs:
    """Continue the fixed prompts and the reader's, and probe each kind of secondary code."""
    model, given, request = context.train(), context.parameters.texts, None
    if given.keys() & {"code", "prompt"}:
        request = given.get("code", model.domains[0]), given.get("prompt", "")
        check_code(request[0], model.domains)
    if context.first:
        yield "", "", Showcase(model, request)
    for probe in (Ratings, Formats, Addresses, Tasks):
        yield "", "", probe(model)


# The tables. The setting of a row of ratings is its stars; that of the questions, their decoding.


def _decoded(label: str, setting: str) -> str:
    return f"{label}, the paper's penalty" if setting == "penalized" else f"{label}, {setting}"


SEEN, UNSEEN = Row("seen", "section and month seen together"), Row("unseen", "never seen together")
ANSWERS = Row("questions", "Questions", at=_decoded)
TRANSLATIONS = Row("translation", "Translation")
MIXED = Row("mixed", "a prose code, then a sentence to translate")


def _positive(record: Record, system: str, stars: str) -> Estimate:
    return percent("Ratings", system, stars)(record)


def _section_right(record: Record, system: str, setting: str) -> Estimate:
    return percent("Addresses", system, "right")(record)


def _wrong_date(record: Record, system: str, setting: str) -> Estimate:
    return mean("Addresses", system, "wrong_date")(record)


def _in_german(record: Record, system: str, setting: str) -> Estimate:
    return percent("Tasks", "mixed_german" if system == MIXED.name else "german")(record)


BRIEF = Metric(
    "brief",
    "answers of 1 to 8 words, %",
    ".0f",
    lambda r, _, how: percent("Tasks", f"{how}_brief")(r),
)
ANSWER_F1 = Metric(
    "answer_f1", "word F1 of answers", ".1f", lambda r, _, how: mean("Tasks", f"{how}_f1")(r)
)
GERMAN = Metric("german", "in German, %", ".0f", _in_german)
BLEU = Metric("bleu", "BLEU", ".1f", lambda r, *_: bleu.estimate(r.array("Tasks", "", "", "bleu")))
DOMAIN = Metric(
    "domain", "in the code's domain, %", ".0f", lambda r, *_: percent("Tasks", "mixed_domain")(r)
)


def _task_cells(record: Record) -> Iterator[tuple[str, str, Metric]]:
    for how in ("penalized", "sampled"):
        yield from ((ANSWERS.name, how, metric) for metric in (BRIEF, ANSWER_F1))
    yield from ((TRANSLATIONS.name, "", metric) for metric in (GERMAN, BLEU))
    yield from ((MIXED.name, "", metric) for metric in (GERMAN, DOMAIN))


RATINGS = Table(
    "ctrl_ratings",
    [Metric("positive", "judged positive, %", ".0f", _positive)],
    lambda _: [(row.name, stars) for row in (CTRL_ROW, REAL) for stars in "12345"],
    "nucleus sampling; model-labelled",
)
ADDRESSES = Table(
    "ctrl_addresses",
    [
        Metric("section", "section right, %", ".0f", _section_right),
        Metric("wrong_date", "nats that a wrong date costs a title", ".2f", _wrong_date),
    ],
    lambda _: [(SEEN.name, ""), (UNSEEN.name, "")],
    "nucleus sampling; model-labelled",
)
TASKS = Table(
    "ctrl_tasks",
    [BRIEF, ANSWER_F1, GERMAN, BLEU, DOMAIN],
    _task_cells,
    "held-out pairs; lower-cased sacreBLEU",
)


# The claims


def _above_chance(kind: str, classes: str, *path: str) -> Measure:
    """The per cent of right verdicts, less that of a guess among the job's number of `classes`."""
    return lambda r: percent(kind, *path)(r).map(lambda x: x - 100 / r.data(kind)[0][classes])


def _more_positive(high: str, low: str) -> Clause:
    name = f"per cent positive: rating {high} minus {low}"
    return difference(name, percent("Ratings", "ctrl", high), percent("Ratings", "ctrl", low))


def _why_codes_do_not_mix(load: Load) -> Finding:
    record = load("ctrl_codes")
    alone, mixed = (GERMAN(record, row).value for row in (TRANSLATIONS, MIXED))
    domain = DOMAIN(record, MIXED).value
    values = {"alone": alone, "mixed": mixed, "domain": domain}
    return Finding(values, fits=alone > 90 and mixed < 50 < domain)


CLAIMS = [
    Claim(
        3,
        [
            _more_positive("3", "1"),
            _more_positive("5", "3"),
            difference(
                "words: after Text: minus after Title:",
                mean("Formats", "Text:"),
                mean("Formats", "Title:"),
            ),
        ],
    ),
    Claim(
        4,
        [
            Clause(
                "unseen combinations: section accuracy above chance",
                _above_chance("Addresses", "sections", "unseen", "right"),
                above=FAR,
            ),
            Clause(
                "and the nats that a wrong date costs",
                mean("Addresses", "unseen", "wrong_date"),
                above=0,
            ),
        ],
    ),
    Claim(
        5,
        [
            Clause(
                "per cent of questions that get a brief answer",
                percent("Tasks", "penalized_brief"),
                above=MOST,
            ),
            Clause(
                "per cent of sentences that go on in German", percent("Tasks", "german"), above=MOST
            ),
            Clause(
                "per cent of prose that strays into either", percent("Tasks", "strays"), below=5
            ),
        ],
    ),
    Claim(
        6,
        [
            Clause(
                "per cent in German, under a prose code",
                percent("Tasks", "mixed_german"),
                above=MOST,
            ),
            Clause(
                "domain accuracy of the same texts, above chance",
                _above_chance("Tasks", "domains", "mixed_domain"),
                above=0,
            ),
        ],
        _why_codes_do_not_mix,
    ),
]

EXPERIMENT = Experiment(
    "ctrl_codes",
    CtrlContext,
    jobs,
    CtrlContext.about,
    rows=[CTRL_ROW, REAL, SEEN, UNSEEN, ANSWERS, TRANSLATIONS, MIXED],
    tables=[RATINGS, ADDRESSES, TASKS],
    claims=CLAIMS,
    headline=True,
)
