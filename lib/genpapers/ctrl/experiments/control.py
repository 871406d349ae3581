"""Does a domain code steer? What it does to the text that is written, and to the loss."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from genpapers.ctrl.codes import domain_chunks, without_codes
from genpapers.ctrl.experiments import common
from genpapers.ctrl.experiments.common import CTRL_ROW, FAR, REAL, Scorer
from genpapers.ctrl.jobs import CtrlTraining, ModelJob, packed_model
from genpapers.ctrl.judge import domain_judge
from genpapers.ctrl.model import SAMPLED, Decoding
from genpapers.ctrl.profiles import CtrlContext
from genpapers.datasets.coded.corpus import Corpus
from genpapers.datasets.registry import Dataset
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.metrics.diversity import distinct
from genpapers.runs.claims import Claim, Clause, Load, Measure, Result, difference
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.job import Job
from genpapers.runs.records import Record
from genpapers.runs.scores import BLUE, GREY, RED, Metric, Row, Table

JUDGED_TOKENS = 48
TEXTS_EACH = 50  # of each domain: prompts, real passages, or chunks for the loss
POSITIONS = ((1, 1), (2, 4), (5, 16), (17, 32), (33, 1024))  # in a chunk: the first and the last


@dataclass(frozen=True)
class Control(Job):
    """Continues each neutral prompt under each domain, and shows the judge the continuation alone.

    Attributes:
        models: one for all the domains, or one for each.
        prompts: how many of the corpus's prompts. Unless `prompted`, as many empty ones.
        skipped: how many tokens are written before those that are judged.
    """

    corpus: Dataset[Corpus]
    models: tuple[ModelJob, ...]
    domains: tuple[str, ...]
    how: Decoding
    seed: int
    scorer: Scorer | None = None
    prompts: int = TEXTS_EACH
    prompted: bool = True
    skipped: int = 0

    @property
    def label(self) -> str:
        return f"judging control, seed {self.seed}"

    def compute(self, cache: Path) -> dict[str, Any]:
        corpus = self.corpus.load()
        prompts = [p if self.prompted else "" for p in corpus.layout.prompts[: self.prompts]]
        models = itertools.cycle(packed_model(cache, job, self.domains) for job in self.models)
        outputs, texts, words_by_domain = [], list[str](), []
        for index, (domain, model) in enumerate(zip(self.domains, models, strict=False)):
            requests, limit = [(domain, prompt) for prompt in prompts], self.skipped + JUDGED_TOKENS
            written = model.generate_tokens(requests, limit, self.how, 100 * self.seed + index)
            outputs += [tokens[self.skipped :] for tokens in written]
            texts += map(model.decode, outputs[-len(prompts) :])
            words_by_domain.append([without_codes(text).split() for text in texts[-len(prompts) :]])

        scored = each_prompt_once(texts, len(prompts))
        return {
            "domains": self.domains,
            "asked": [domain for domain in self.domains for _ in prompts],
            "judged": list(map(domain_judge(corpus, self.domains).classify, texts)),
            "among_all": list(map(domain_judge(corpus, corpus.layout.prose).classify, texts)),
            "rep4": common.repetition(outputs),
            "distinct": [np.mean([distinct(w, n) for w in words_by_domain]) for n in (1, 2, 3)],
            "examples": [[prompts[0], text] for text in texts[:: len(prompts)]],
            "fluency": self.scorer and common.fluency(cache, self.scorer, scored),
        }


def each_prompt_once(texts: list[str], prompts: int) -> list[str]:
    """Take one continuation of each prompt, from the domains in turn.

    A model without codes writes the same under every domain, and copies would narrow an interval.

    >>> each_prompt_once(["a1", "a2", "a3", "b1", "b2", "b3"], prompts=3)
    ['a1', 'b2', 'a3']
    """
    return [texts[(row * prompts + row) % len(texts)] for row in range(prompts)]


@dataclass(frozen=True)
class RealText(Job):
    """Judges and scores held-out passages, which shows how good the judge is."""

    corpus: Dataset[Corpus]
    scorer: Scorer

    def compute(self, cache: Path) -> dict[str, Any]:
        corpus = self.corpus.load()
        asked, texts = map(list, zip(*common.passages(corpus, TEXTS_EACH), strict=True))
        return {
            "domains": corpus.layout.prose,
            "asked": asked,
            "judged": list(map(domain_judge(corpus, corpus.layout.prose).classify, texts)),
            "fluency": common.fluency(cache, self.scorer, texts),
        }


@dataclass(frozen=True)
class Losses(Job):
    """The nats at each position of held-out chunks: under the right code, a wrong one, and none."""

    coded: CtrlTraining
    uncoded: CtrlTraining

    def compute(self, cache: Path) -> dict[str, Any]:
        corpus = self.coded.corpus.load()
        coded, uncoded = self.coded.packed(cache), self.uncoded.packed(cache)
        prose, texts, right, wrong = corpus.layout.prose, [], [], []
        for index, domain in enumerate(prose):
            chunks = domain_chunks(corpus.splits["test"][domain], coded.tokenizer, [], coded.window)
            others = itertools.cycle([*prose[index + 1 :], *prose[:index]])
            for chunk in itertools.islice(chunks, TEXTS_EACH):
                texts.append(chunk)
                right.append(domain)
                wrong.append(next(others))
        data = {}
        for name, model, domains in (
            ("right_code", coded, right),
            ("wrong_code", coded, wrong),
            ("no_codes", uncoded, right),
        ):
            codes = [model.codes[domain] for domain in domains]
            scores = model.language_model.log_probabilities(codes, texts)
            data[name] = (-np.array(scores)).round(2).tolist()
        return data


NO_CODES = Row("no_codes", "no codes", colour=GREY, marker="s")
PER_STYLE = Row("per_style", "one model for each style")
CTRL_SAMPLED = Row("ctrl_sampled", "CTRL, sampled")
NO_PROMPT = Row("ctrl_no_prompt", "CTRL, sampled with no prompt")
CODE_KEPT = Row("window_keeps_code", "past the window, code kept", SAMPLED)
CODE_DROPPED = Row(
    "window_drops_code", "past the window, code dropped", replace(SAMPLED, keeps_code=False)
)
RIGHT_CODE = Row("right_code", "the right code", colour=BLUE)
WRONG_CODE = Row("wrong_code", "a wrong code", colour=RED, marker="v")


def jobs(context: CtrlContext) -> Jobs:
    """Judge each system. The models for each style take as many steps, together, as CTRL."""
    setup, ctrl, uncoded = context.setup, context.train(), context.uncoded()
    layout, scorer = setup.layout, context.gpt2()
    greedy = Control(setup.corpus, (ctrl,), layout.prose, Decoding(), context.seed, scorer)
    yield CTRL_ROW, "", greedy
    yield NO_CODES, "", replace(greedy, models=(uncoded,))
    if context.whole:
        styles = {d: context.train(f"the model of {d}", d, coded=False) for d in layout.domains}
        yield PER_STYLE, "", replace(greedy, models=tuple(styles[d] for d in layout.prose))
        yield from ((PER_STYLE, "", style) for style in styles.values())
    yield CTRL_SAMPLED, "", replace(greedy, how=SAMPLED)
    yield NO_PROMPT, "", replace(greedy, how=SAMPLED, prompted=False)
    past_the_window = replace(greedy, skipped=2 * setup.window, prompts=16, scorer=None)
    for row in (CODE_KEPT, CODE_DROPPED):
        yield row, "", replace(past_the_window, how=row.method)
    yield REAL, "", RealText(setup.corpus, scorer)
    yield "", "", Losses(ctrl, uncoded)
    yield CTRL_ROW, "", ctrl
    yield NO_CODES, "", uncoded
    yield "", "", ctrl.vocabulary


# What is written, and what the models cost


def accuracy_of(verdicts: str, name: str, heading: str) -> Metric:
    """Return the per cent of texts that a judge's `verdicts` put in the domain asked for."""

    def measure(record: Record, system: str, setting: str) -> Estimate:
        row = common.judged_by("Control", system), system, setting
        return ratio(record.array(*row, "asked") == record.array(*row, verdicts), scale=100)

    return Metric(name, heading, ".1f", measure)


def _distinct(n: int) -> Metric:
    def measure(record: Record, system: str, setting: str) -> float:
        return record.array("Control", system, setting, "distinct").mean(0)[n - 1]

    return Metric(f"distinct_{n}", f"distinct-{n}", ".2f", measure)


def _total(field: str, heading: str, format: str, unit: float = 1) -> Metric:
    def measure(record: Record, system: str, setting: str) -> float:
        return record.array("CtrlTraining", system, setting, field).sum() / record.seeds / unit

    return Metric(field, heading, format, measure)


def _how_judged(record: Record) -> str:
    data = record.data("Control", *record.systems("Control")[0])[0]
    return (
        f"{len(data['asked'])} continuations, penalized greedy unless sampled, model-labelled by a "
        f"naive Bayes judge of {len(data['domains'])} domains"
    )


ACCURACY = accuracy_of("judged", "accuracy", "accuracy, %")
TABLE = Table(
    "control",
    [
        ACCURACY,
        common.fluency_metric("Control"),
        *map(_distinct, (1, 2, 3)),
        common.rep4_metric("Control"),
    ],
    lambda record: [*record.systems("Control"), *record.systems("RealText")],
    _how_judged,
)
COST = Table(
    "ctrl_cost",
    [
        _total("steps", "training steps", ",.0f"),
        _total("parameters", "weights, millions", ".1f", 1e6),
    ],
    lambda record: record.systems("CtrlTraining"),
    "summed over a system's models",
)


# The loss by position in the chunk. A setting is a position, or a range such as "2–4".


def _loss(record: Record, code: str, positions: slice = slice(None)) -> Estimate:
    return ratio(record.array("Losses", "", "", code)[..., positions].mean(axis=-1))


def _loss_at(record: Record, code: str, setting: str) -> Estimate:
    ends = [int(position) for position in setting.split("–")]
    return _loss(record, code, slice(ends[0] - 1, ends[-1]))


def _excess_at(record: Record, code: str, setting: str) -> Estimate | None:
    if code == RIGHT_CODE.name:
        return None
    return _loss_at(record, code, setting) - _loss_at(record, RIGHT_CODE.name, setting)


def _ranges(record: Record) -> Iterator[tuple[str, str]]:
    for code, chunks in record.data("Losses")[0].items():
        for first, last in POSITIONS:
            last = min(last, len(chunks[0]))
            yield code, f"{first}–{last}" if first < last else str(first)


LOSSES = Table(
    "ctrl_losses",
    [
        Metric("loss", "nats a token", ".2f", _loss_at),
        Metric("excess", "nats a token over the right code", ".2f", _excess_at),
    ],
    _ranges,
    "held-out chunks of the prose domains",
)


# The claims


def _accuracy(row: Row) -> Measure:
    return lambda record: ACCURACY(record, row)


def _above_chance(row: Row) -> Measure:
    def measure(record: Record) -> Estimate:
        chance = 100 / len(record.data("Control", CTRL_ROW.name)[0]["domains"])
        return ACCURACY(record, row).map(lambda accuracy: accuracy - chance)

    return measure


def _excess(row: Row, positions: slice = slice(None)) -> Measure:
    return lambda r: _loss(r, row.name, positions) - _loss(r, RIGHT_CODE.name, positions)


CLAIMS = [
    Claim(
        1,
        [
            Clause("accuracy above chance", _above_chance(CTRL_ROW), above=FAR),
            difference("CTRL minus no codes", _accuracy(CTRL_ROW), _accuracy(NO_CODES), above=FAR),
        ],
    ),
    Claim(2, [Clause("accuracy above chance", _above_chance(NO_PROMPT), above=FAR)]),
    Claim(
        10,
        [
            Clause("accuracy above chance, two windows on", _above_chance(CODE_KEPT), above=FAR),
            difference(
                "that accuracy minus the first window's",
                _accuracy(CODE_KEPT),
                _accuracy(CTRL_SAMPLED),
                above=-15,
            ),
        ],
    ),
    Claim(
        11,
        [
            Clause("loss: wrong code minus right", _excess(WRONG_CODE), above=0),
            Clause("loss: no codes minus the right code", _excess(NO_CODES), above=0),
            difference(
                "that gain on 4 tokens, minus after 32",
                _excess(NO_CODES, slice(4)),
                _excess(NO_CODES, slice(32, None)),
            ),
        ],
    ),
]


def results(load: Load) -> list[Result]:
    """Return the paper's main results, for the scorecard."""
    record = load("ctrl_control")
    return [
        Result("accuracy", f"CTRL's domain accuracy, %: {how}", record, ACCURACY(record, row))
        for row, how in ((CTRL_ROW, "greedy, with a penalty"), (CTRL_SAMPLED, "sampled"))
    ]


EXPERIMENT = Experiment(
    "ctrl_control",
    CtrlContext,
    jobs,
    CtrlContext.about,
    rows=[
        *(CTRL_ROW, NO_CODES, PER_STYLE, CTRL_SAMPLED, NO_PROMPT, CODE_KEPT, CODE_DROPPED, REAL),
        *(RIGHT_CODE, WRONG_CODE),
    ],
    tables=[TABLE, COST, LOSSES],
    claims=CLAIMS,
    headline=True,
)
