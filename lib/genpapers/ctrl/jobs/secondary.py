"""The jobs behind the paper's tables of examples, and a measure for each kind of code in them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from genpapers.ctrl.codes import up_to_a_code
from genpapers.ctrl.corpus import LINKS, QUESTIONS, TRANSLATION, address
from genpapers.ctrl.jobs import common
from genpapers.ctrl.jobs.common import SAMPLED
from genpapers.ctrl.jobs.training import CtrlTraining
from genpapers.ctrl.model import Ctrl, Decoding, Request
from genpapers.ctrl.penalty import Penalty
from genpapers.metrics import bleu, rouge
from genpapers.runs.job import Job

TOKENS = 48
SAMPLES = 100
PAIRS = 200


@dataclass(frozen=True)
class _Probe(Job):
    model: CtrlTraining

    def ctrl(self, cache: Path) -> Ctrl:
        return common.load(cache, self.model, self.model.corpus)

    def texts(self, ctrl: Ctrl, requests: list[Request], how: Decoding, seed: int = 0) -> list[str]:
        """Return each continuation, up to the end of its document."""
        written = ctrl.write(
            requests, TOKENS, replace(how, stops=True), 100 * self.model.seed + seed
        )
        return list(map(ctrl.decode, written))


@dataclass(frozen=True)
class Showcase(_Probe):
    """One continuation of each fixed prompt, and of the reader's own. None is picked or redrawn."""

    own: Request | None

    def compute(self, cache: Path) -> dict[str, Any]:
        ctrl, tables = self.ctrl(cache), self.model.corpus.layout.tables
        tables = tables | {"own": [self.own] if self.own else []}
        return {
            name: [[*request, ctrl.generate(*request, TOKENS)] for request in requests]
            for name, requests in tables.items()
        }


@dataclass(frozen=True)
class Ratings(_Probe):
    """Whether samples under each rating are judged positive; and the same for real reviews."""

    def compute(self, cache: Path) -> dict[str, Any]:
        ctrl, corpus = self.ctrl(cache), self.model.corpus
        judge, rated = common.sentiment_judge(corpus), corpus.layout.rated
        data: dict[str, Any] = {"ctrl": {}, "real": {}}
        for stars in range(1, 6):
            written = self.texts(ctrl, [(rated, f"Rating: {stars}.0")] * SAMPLES, SAMPLED, stars)
            real = [
                d.body for d in corpus.documents("test")[rated] if d.facts["rating"] == str(stars)
            ]
            for name, texts in (("ctrl", written), ("real", real[:SAMPLES])):
                data[name][str(stars)] = [int(judge.classify(t) == "positive") for t in texts]
        return data


@dataclass(frozen=True)
class Formats(_Probe):
    """How many words a sample has after Title:, and after Text:, before the next code."""

    def compute(self, cache: Path) -> dict[str, Any]:
        ctrl, titled = self.ctrl(cache), self.model.corpus.layout.titled
        data = {}
        for seed, code in enumerate(("Title:", "Text:")):
            requests = [(titled[row % len(titled)], code) for row in range(SAMPLES)]
            data[code] = [
                len(up_to_a_code(t).split()) for t in self.texts(ctrl, requests, SAMPLED, seed)
            ]
        return data


@dataclass(frozen=True)
class Addresses(_Probe):
    """Whether section and date each act, in combinations that training had and that it lacked.

    A section acts if the judge finds it in a sample. A date acts if a real story is less likely
    under a date half the corpus's span away.
    """

    def compute(self, cache: Path) -> dict[str, Any]:
        ctrl, corpus = self.ctrl(cache), self.model.corpus
        layout, judge, months = corpus.layout, common.section_judge(corpus), corpus.layout.months
        data = {}
        for name, withheld in (("seen", False), ("unseen", True)):
            pairs = [
                (s, m) for m in months for s in layout.sections if layout.withheld(s, m) == withheld
            ]
            asked = (pairs * SAMPLES)[: len(pairs) * -(-SAMPLES // len(pairs))]
            requests = [(LINKS, f"{address(layout.site, *pair)} Title:") for pair in asked]
            judged = map(judge.classify, self.texts(ctrl, requests, SAMPLED))

            stories = [
                d
                for d in corpus.documents("test")[LINKS]
                if (d.facts["section"], d.facts["month"]) in pairs
            ][:PAIRS]
            titles, nats = [ctrl.encode(f"Title: {d.facts['title']}") for d in stories], []
            for away in (0, len(months) // 2):
                dates = (
                    months[(months.index(d.facts["month"]) + away) % len(months)] for d in stories
                )
                leads = map(
                    address,
                    [layout.site] * len(stories),
                    (d.facts["section"] for d in stories),
                    dates,
                )
                prompts = [[*ctrl.code(LINKS), *ctrl.encode(lead)] for lead in leads]
                nats.append([-sum(own) for own in ctrl.model.log_probabilities(prompts, titles)])
            data[name] = {
                "right": [
                    int(found == section) for found, (section, _) in zip(judged, asked, strict=True)
                ],
                "wrong_date": [round(wrong - right, 3) for right, wrong in zip(*nats, strict=True)],
            }
        return data | {"sections": len(layout.sections)}


@dataclass(frozen=True)
class Tasks(_Probe):
    """Held-out questions and sentences under their own codes, and translation under other codes."""

    def compute(self, cache: Path) -> dict[str, Any]:
        ctrl, corpus = self.ctrl(cache), self.model.corpus
        language, prose = common.language_judge(corpus), corpus.layout.prose
        questions, sentences = (
            corpus.documents("test")[d][:PAIRS] for d in (QUESTIONS, TRANSLATION)
        )
        data: dict[str, Any] = {"domains": len(prose)}

        asked = [(QUESTIONS, d.facts["prompt"]) for d in questions]
        for name, how in (("penalized", Decoding(Penalty("paper"))), ("sampled", SAMPLED)):
            answers = self.texts(ctrl, asked, how)
            pairs = zip(answers, questions, strict=True)
            data[f"{name}_f1"] = [round(rouge.score(a, d.facts["answer"])[0], 1) for a, d in pairs]
            data[f"{name}_brief"] = [int(0 < len(answer.split()) <= 8) for answer in answers]

        german = self.texts(ctrl, [(TRANSLATION, d.facts["prompt"]) for d in sentences], Decoding())
        data["bleu"] = bleu.count(german, [d.facts["answer"] for d in sentences])
        data["german"] = [int(language.classify(text) == "German") for text in german]

        plain = self.texts(ctrl, [(prose[row % len(prose)], "") for row in range(PAIRS)], SAMPLED)
        data["strays"] = [int("Q:" in t or language.classify(t) == "German") for t in plain]

        mixed = [(prose[row % len(prose)], d.facts["prompt"]) for row, d in enumerate(sentences)]
        texts = list(map(ctrl.decode, ctrl.write(mixed, TOKENS)))
        judged = map(common.domain_judge(corpus, prose).classify, texts)
        data["mixed_german"] = [int(language.classify(up_to_a_code(t)) == "German") for t in texts]
        data["mixed_domain"] = [
            int(found == domain) for found, (domain, _) in zip(judged, mixed, strict=True)
        ]
        return data
