"""BLM as a language model: the paper's Table 1, and its estimators against the exact values."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch

from genpapers.blm.baselines import left_to_right
from genpapers.blm.baselines.insertion import InsertionTransformer
from genpapers.blm.experiments.common import row, setting_title
from genpapers.blm.jobs import TextTraining
from genpapers.blm.likelihood import Lattice, efficient_loss, naive_loss
from genpapers.blm.model import BLM
from genpapers.blm.perplexity import ORDER_COUNTS, nats_by_orders, score, spread_sample
from genpapers.blm.profiles import Benchmark, BlmContext
from genpapers.blm.search import GAP, fill
from genpapers.blm.templates import names
from genpapers.metrics import bootstrap
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.runs.claims import Claim, Clause, Finding, Load, Measure, Result, difference
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.job import Job
from genpapers.runs.records import Record
from genpapers.runs.scores import BLACK, BLUE, GREY, Metric, Row, Table
from genpapers.text.special import UNK
from genpapers.text.words import Words

VALIDATION_ORDERS = 3
SHORT_TOKENS = 8
SHORT_SENTENCES = 60
LOSS_DRAWS = 500

TRANSFORMER = row("transformer", "Transformer", left_to_right.transformer)
LEFT_TO_RIGHT = [
    row("lstm", "LSTM", left_to_right.LSTM),
    row("tcn", "TCN", left_to_right.TCN),
    TRANSFORMER,
]
INST = row("inst", "InsT", InsertionTransformer)
OURS = row("blm", "BLM", BLM)
SYSTEMS = [*LEFT_TO_RIGHT, INST, OURS]
QUOTED = [
    row("awd_lstm", "AWD-LSTM"),
    row("transformer_xl", "Transformer-XL"),
    row("adaptive", "adaptive inputs"),
    row("blm_v1", "BLM, first version"),
]
ESTIMATES = [
    row("estimate", "Monte-Carlo estimate", colour=BLUE),
    row("exact", "exact", colour=BLACK, marker=""),
    row("bound", "Jensen's bound", colour=GREY, marker=""),
    row("naive", "naive estimator"),
    row("efficient", "efficient estimator"),
]


@dataclass(frozen=True)
class ValidatedTraining(TextTraining):
    """Keeps the checkpoint with the best perplexity on so many `validated` tokens."""

    best_by: ClassVar[str] = "perplexity"

    validated: int

    def check(self, model: Any, cache: Path) -> Callable[[], dict[str, Any]]:
        sentences = spread_sample(self.text.load().ids["valid"], self.validated)

        def validate() -> dict[str, Any]:
            scores = score(model, sentences, VALIDATION_ORDERS, self.seed)
            return scores | {"perplexity": math.exp(sum(scores["nats"]) / sum(scores["tokens"]))}

        return validate


@dataclass(frozen=True)
class Perplexity(Job):
    """Each sentence's nats, on the same sample for every model: exact, or from random orders."""

    model: TextTraining
    tokens: int
    orders: int

    @property
    def label(self) -> str:
        return f"scoring {self.model.name}, seed {self.model.seed}"

    def compute(self, cache: Path) -> dict[str, Any]:
        sentences = spread_sample(self.model.text.load().ids["test"], self.tokens)
        return score(self.model.packed(cache), sentences, self.orders, self.model.seed)


@dataclass(frozen=True)
class ShortSentences(Job):
    """Where every canvas can be listed: the exact nats, the bound, and each estimator."""

    model: TextTraining

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        model, generator = self.model.packed(cache), torch.Generator().manual_seed(self.model.seed)
        torch.manual_seed(self.model.seed)
        measured = []
        for ids in _short_sentences(self.model):
            sentence = torch.tensor(ids, device=self.model.hardware.device)
            lattice, copies = Lattice(model, sentence), sentence.expand(LOSS_DRAWS, -1)
            orders = torch.rand(4 * ORDER_COUNTS[-1], len(ids), generator=generator).argsort(1)
            nats = {"tokens": len(ids), "exact": -lattice.exact(), "bound": -lattice.bound()}
            for name, draws in (
                ("naive", naive_loss(model, copies)),
                ("efficient", efficient_loss(model, copies, model.hide(copies))),
            ):
                nats[f"{name}_mean"] = float(draws.mean())
                nats[f"{name}_variance"] = float(draws.var())
            measured.append(nats | nats_by_orders(lattice.trajectories(orders), len(ids)))
        return {name: [round(nats[name], 3) for nats in measured] for name in measured[0]}


@dataclass(frozen=True)
class Growth(Job):
    """Sentences grown from one blank, and a case where the search's winner is not the likeliest."""

    model: TextTraining

    def compute(self, cache: Path) -> dict[str, Any]:
        model, words = self.model.packed(cache), self.model.text.load().words
        grown = [c for (c,) in fill(model, [[GAP]] * 60, seed=0, budget=30, banned=(UNK,))]
        short = min(grown, key=lambda canvas: abs(len(canvas.tokens) - 7))
        return {
            "samples": [names(words, canvas.tokens) for canvas in grown[:6]],
            "trajectory": [[names(words, c.tokens), round(c.score, 2)] for c in short.trajectory()],
            "case": self._first_disagreement(model, words),
        }

    def _first_disagreement(self, model: BLM, words: Words) -> dict[str, Any]:
        """Blank three words of each short sentence in turn, until the two rankings part."""
        cases = []
        for ids in _short_sentences(self.model):
            template = [*ids[:1], GAP, *ids[4:]]
            [completions] = fill(model, [template], width=20, n_best=5, budget=5)
            ranked: list[list[Any]] = []
            for canvas in completions:
                sentence = torch.tensor(canvas.tokens, device=self.model.hardware.device)
                lattice = Lattice(model, sentence, range(1, len(sentence) - len(template) + 2))
                scores = lattice.best_trajectory(), lattice.exact()
                ranked.append([names(words, canvas.tokens), *scores])
            ranked.sort(key=lambda candidate: -candidate[1])
            cases.append({"template": names(words, template), "candidates": ranked})
            if max(ranked, key=lambda candidate: candidate[2]) is not ranked[0]:
                return cases[-1] | {"tried": len(cases)}
        return cases[0] | {"tried": len(cases)}


def _short_sentences(model: TextTraining) -> list[list[int]]:
    """Return the first short test sentences; where all are longer, the shortest."""
    test = [ids for ids in model.text.load().ids["test"] if len(ids) >= 5]
    limit = max(SHORT_TOKENS, min(map(len, test)))
    return [ids for ids in test if len(ids) <= limit][:SHORT_SENTENCES]


def train(context: BlmContext, benchmark: Benchmark, system: Row) -> TextTraining:
    """Return the training of one language model."""
    if benchmark.left_to_right and system in LEFT_TO_RIGHT:
        size, schedule = benchmark.left_to_right
        benchmark = replace(benchmark, size=size, schedule=schedule)
    if tokens := benchmark.validated:
        return context.train(
            benchmark, system.name, system.method, ValidatedTraining, validated=tokens
        )
    return context.train(benchmark, system.name, system.method)


def _benchmarks(context: BlmContext) -> tuple[Benchmark, ...]:
    return context.setup.language if context.whole else context.setup.language[:1]


def jobs(context: BlmContext) -> Jobs:
    """Score each model on each corpus; then, on the first, look inside BLM's likelihood."""
    orders = max(context.sweep("orders", (context.setup.orders,)))
    for benchmark in _benchmarks(context):
        for system in SYSTEMS if context.whole else (TRANSFORMER, OURS):
            model, corpus = train(context, benchmark, system), benchmark.text.corpus.name
            yield system, corpus, Perplexity(model, benchmark.scored, orders)
            yield system, corpus, model
    first = context.setup.language[0]
    blm = train(context, first, OURS)
    yield "many_orders", "", Perplexity(blm, first.scored // 4, 10 * orders)
    if first.text.length:  # a model of chunks knows no short texts, so these need one of sentences
        sentences = replace(first.text, length=None)
        blm = train(context, Benchmark(sentences, first.size, first.schedule.shorter(12)), OURS)
    yield "", "", ShortSentences(blm)
    if context.first:
        yield "", "", Growth(blm)


def about(context: BlmContext) -> str:
    """Describe each corpus, with the size and the training of its models."""
    descriptions = []
    for benchmark in _benchmarks(context):
        length = benchmark.text.length
        examples = f"chunks of {length}" if length else "single sentences"
        description = context.about(benchmark, f"{examples}, {benchmark.scored:,} test tokens")
        if benchmark.left_to_right:
            description += f"; left to right, {context.describe(benchmark.left_to_right[1])}"
        descriptions.append(description)
    return ". ".join(descriptions)


# The tables


def _perplexity(record: Record, system: str, corpus: str, orders: str = "") -> Estimate:
    """A model's perplexity: from all the orders that were drawn, or from so many."""
    path = ("by_orders", orders) if orders else ("nats",)
    nats = record.array("Perplexity", system, corpus, *path)
    return bootstrap.perplexity(nats, record.array("Perplexity", system, corpus, "tokens"))


def _millions(record: Record, system: str, corpus: str) -> float:
    return record.data("TextTraining", system, corpus)[0]["parameters"] / 1e6


def _orders(record: Record, system: str = "many_orders", corpus: str = "") -> list[str]:
    """The numbers of orders that a perplexity was estimated from, lowest first."""
    return list(record.data("Perplexity", system, corpus)[0]["by_orders"])


def _short_mean(record: Record, field: str) -> Estimate:
    return ratio(record.array("ShortSentences", "", "", field))


def _short_perplexity(record: Record, field: str) -> Estimate:
    """The short sentences' perplexity: "exact", by the "bound", or from so many orders."""
    nats, tokens = (record.array("ShortSentences", "", "", f) for f in (field, "tokens"))
    return bootstrap.perplexity(nats, tokens)


def _estimated(record: Record, system: str, orders: str) -> float:
    return _perplexity(record, "many_orders", "", orders).value


def _estimated_on_short(record: Record, system: str, orders: str) -> float:
    return _short_perplexity(record, orders if system == "estimate" else system).value


def _by_orders(record: Record) -> Iterator[tuple[str, str, Metric]]:
    on_sample, on_short = ORDERS.metrics
    yield from (("estimate", orders, on_sample) for orders in _orders(record))
    for orders in filter(str.isdecimal, record.data("ShortSentences")[0]):
        yield from ((system, orders, on_short) for system in ("estimate", "exact", "bound"))


def _mean_loss(record: Record, system: str, setting: str) -> float:
    return _short_mean(record, system if system in ("exact", "bound") else f"{system}_mean").value


def _deviation(record: Record, system: str, setting: str) -> Estimate:
    return _short_mean(record, f"{system}_variance").map(np.sqrt)


def _how_estimated(record: Record) -> str:
    corpus = next(corpus for system, corpus in record.systems("Perplexity") if system == "blm")
    orders = _orders(record, "blm", corpus)[-1]
    return f"an end token is predicted and counted; BLM and InsT are estimated from {orders} orders"


def _which_short(record: Record) -> str:
    tokens = record.data("ShortSentences")[0]["tokens"]
    return f"{len(tokens)} test sentences of {max(tokens)} tokens or fewer, on the first corpus"


PERPLEXITY = Metric("perplexity", "perplexity", ".1f", _perplexity)
TABLE = Table(
    "perplexity",
    [PERPLEXITY, Metric("parameters", "weights, millions", ",.3g", _millions)],
    lambda record: record.systems("TextTraining"),
    _how_estimated,
    setting=setting_title,
)
WIKITEXT103 = Table("blm_wikitext103", TABLE.metrics, lambda _: (), "")  # only quoted
ORDERS: Table = Table(
    "blm_orders",
    [
        replace(PERPLEXITY, measure=_estimated),
        Metric("short_perplexity", "perplexity of short sentences", ".1f", _estimated_on_short),
    ],
    _by_orders,
    _which_short,
)
ESTIMATORS = Table(
    "blm_estimators",
    [
        Metric("loss", "mean loss, nats", ".2f", _mean_loss),
        Metric("deviation", "standard deviation", ".2f", _deviation),
    ],
    lambda _: [(system, "") for system in ("exact", "bound", "naive", "efficient")],
    _which_short,
)


# The claims


def _short(field: str) -> Measure:
    return lambda record: _short_mean(record, field)


def _with_orders(index: int) -> Measure:
    return lambda record: _perplexity(record, "many_orders", "", _orders(record)[index])


def _fall(index: int) -> Measure:
    return lambda record: _with_orders(index)(record) - _with_orders(index + 1)(record)


def _blm_over(other: Row, corpus: str, **bounds: float) -> Clause:
    return Clause(
        f"{setting_title(corpus)}: perplexity of BLM over {other.label}",
        lambda record: PERPLEXITY(record, OURS, corpus) / PERPLEXITY(record, other, corpus),
        **bounds,
    )


def _why_inst_is_level(load: Load) -> Finding:
    record = load("blm_perplexity")
    orders = _orders(record, "blm", "ptb")[-1]
    one, most = (
        _perplexity(record, "blm", "wikitext2", m) / _perplexity(record, "inst", "wikitext2", m)
        for m in ("1", orders)
    )
    steps = [record.data("TextTraining", "blm", c)[0]["steps"] for c in ("ptb", "wikitext2")]
    ratios = {"from_one": one.value, "from_most": most.value}
    return Finding(
        {**ratios, "orders": orders, "fewest_steps": min(steps), "most_steps": max(steps)},
        fits=abs(one.value - most.value) < 0.02 and most.high < 1.1 and max(steps) < 10_000,
    )


CLAIMS = [
    Claim(
        1,
        [
            difference("nats a sentence: the bound minus exact", _short("bound"), _short("exact")),
            Clause(
                "mean loss: efficient over naive",
                lambda r: _short_mean(r, "efficient_mean") / _short_mean(r, "naive_mean"),
                above=0.97,
                below=1.03,
            ),
            difference(
                "variance: naive minus efficient",
                _short("naive_variance"),
                _short("efficient_variance"),
            ),
        ],
    ),
    Claim(
        2,
        [
            difference(
                "perplexity: the fewest orders minus the most", _with_orders(0), _with_orders(-1)
            ),
            difference("the first step's fall minus the last's", _fall(0), _fall(-2)),
            Clause(
                "short sentences: 1,000 orders over exact",
                lambda r: _short_perplexity(r, "1000") / _short_perplexity(r, "exact"),
                above=0.99,
                below=1.01,
            ),
        ],
    ),
    Claim(
        3,
        [
            _blm_over(TRANSFORMER, "ptb", above=1, below=3),
            _blm_over(INST, "ptb", below=1),
            _blm_over(TRANSFORMER, "wikitext2", above=1, below=3),
            _blm_over(INST, "wikitext2", below=1),
        ],
        _why_inst_is_level,
    ),
]


def results(load: Load) -> list[Result]:
    """Return this experiment's main result, for the scorecard."""
    record = load("blm_perplexity")
    name = f"BLM's perplexity on Penn Treebank, from {_orders(record, 'blm', 'ptb')[-1]} orders"
    return [Result("perplexity", name, record, PERPLEXITY(record, OURS, "ptb"))]


EXPERIMENT = Experiment(
    "blm_perplexity",
    BlmContext,
    jobs,
    about,
    rows=[*SYSTEMS, *QUOTED, *ESTIMATES],
    tables=[TABLE, WIKITEXT103, ORDERS, ESTIMATORS],
    claims=CLAIMS,
    headline=True,
)
