"""Holtzman et al.: why likely text reads badly (their Table 1), and how much of the tail to cut.

Perplexities match when they are within a quarter of each other, and "far" lower means less than
half. Looping "far more" than people means by over `MANY_LOOPS` points, and "no more" by under
`FEW_LOOPS`.
"""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from genpapers.decoding.experiments.common import (
    BEAM,
    GREEDY,
    NUCLEUS,
    NUCLEUS_P,
    PURE,
    TEMPERATURE,
    TOP_K,
    Dial,
    at,
    beam,
    ends,
    settings,
    strategies,
)
from genpapers.decoding.jobs import EXAMPLES, Passages
from genpapers.decoding.profiles import DecodingContext
from genpapers.metrics import bootstrap, diversity
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.models.continuation import generate
from genpapers.runs.claims import Claim, Clause, Finding, Load, Measure, difference
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.job import Job
from genpapers.runs.records import Record
from genpapers.runs.scores import BLACK, BLUE, GREY, ORANGE, RED, SKY, Metric, Row, Table
from genpapers.search import rules
from genpapers.search.strategy import Strategy

MANY_LOOPS, FEW_LOOPS = 10, 5
PHRASE, PHRASES, READINGS = " I don't know.", 16, 12


@dataclass(frozen=True)
class Continuations(Job):
    """Continues each prompt and measures the result. With no strategy, the author continues it.

    Every text is scored by the plain model: with no temperature, and no truncation.
    """

    passages: Passages
    strategy: Strategy | None
    seed: int
    name: str = field(default="a decoder", compare=False)

    @property
    def label(self) -> str:
        return f"continuing passages ({self.name})"

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        job, (prompts, human) = self.passages.model, self.passages.load(cache)
        model, decode, length = job.packed(cache), job.tokenizer(cache).decode, len(human[0])
        texts = human
        if self.strategy is not None:
            texts = generate(model, prompts, length, self.strategy, self.seed)
        # A text that stopped early did write its end token, and pays for it.
        written = [[*text, model.end][:length] for text in texts]
        log_probs = [np.array(row) for row in model.log_probabilities(prompts, written)]
        # Zipf's coefficient grows with the amount of text, so compare it with as much human text.
        as_long = [original[: len(text)] for original, text in zip(human, texts, strict=True)]
        examples = zip(decode(prompts[:EXAMPLES]), decode(texts[:EXAMPLES]), strict=True)
        data = {
            "nats": [round(-log_p.sum(), 3) for log_p in log_probs],
            "tokens": [len(log_p) for log_p in log_probs],
            "mean_probability": [round(np.exp(log_p).mean(), 4) for log_p in log_probs],
            "probability_spread": [round(np.exp(log_p).std(), 4) for log_p in log_probs],
            "self_bleu": np.round(diversity.self_bleu(texts), 4).tolist(),
            "zipf": np.round(diversity.zipf_shares(texts), 4).tolist(),
            "human_zipf": np.round(diversity.zipf_shares(as_long), 4).tolist(),
            "loops": [int(diversity.ends_in_loop(text)) for text in texts],
            "three_copies": [int(diversity.ends_in_three_copies(text)) for text in texts],
            "first_probabilities": np.exp(log_probs[0]).round(4).tolist(),
            "examples": list(examples),
        }
        if self.strategy is None:  # every fourth position is plenty
            logits = (model.logits(states[::4]) for states in model.states_before(prompts, texts))
            nuclei = (rules.nucleus(passage, NUCLEUS_P).isfinite() for passage in logits)
            data["nucleus_sizes"] = [kept.sum(-1).tolist() for kept in nuclei]
        return data


@dataclass(frozen=True)
class Feedback(Job):
    """Makes the model read a phrase again and again, and notes each token's probability."""

    passages: Passages

    def compute(self, cache: Path) -> dict[str, Any]:
        job, (prompts, texts) = self.passages.model, self.passages.load(cache)
        model, rng = job.packed(cache), random.Random(0)
        seen = sorted({token for text in texts for token in text})
        groups = {
            "i_dont_know": job.tokenizer(cache).encode([PHRASE]),
            "corpus_phrases": [prompt[1:7] for prompt in prompts[:PHRASES]],
            "random_tokens": [rng.choices(seen, k=6) for _ in range(PHRASES)],
        }
        data = {}
        for name, phrases in groups.items():
            log_p = model.log_probabilities([[]] * len(phrases), [p * READINGS for p in phrases])
            by_reading = np.exp(log_p).reshape(len(phrases), READINGS, -1)
            data[name] = by_reading.round(4).tolist()  # (phrases, readings, tokens)
        return data


def continued(rows: Sequence[Row], context: DecodingContext) -> Jobs:
    """Yield the job of each of these decoders, at each of its settings."""
    for row, setting, strategy in strategies(rows, context):
        seed = context.seed if strategy and strategy.samples else 0  # seeds share what is certain
        yield row, setting, Continuations(context.passages(), strategy, seed, row.title(setting))


def _about(context: DecodingContext) -> str:
    return context.passages().about()


# Metrics, and the forms of the claims


def _perplexity(record: Record, system: str, setting: str) -> Estimate:
    fields = (record.array("Continuations", system, setting, f) for f in ("nats", "tokens"))
    return bootstrap.perplexity(*fields)


def _mean(name: str, heading: str, format: str = ".2f", entry: str = "", scale: int = 1) -> Metric:
    def measure(record: Record, system: str, setting: str) -> Estimate:
        return ratio(record.array("Continuations", system, setting, entry or name), scale=scale)

    return Metric(name, heading, format, measure)


PERPLEXITY = Metric("perplexity", "perplexity", ".1f", _perplexity)
SELF_BLEU, ZIPF = _mean("self_bleu", "self-BLEU"), _mean("zipf", "Zipf")
REPETITION = _mean("repetition", "repetition, %", ".1f", "loops", scale=100)
THREE_COPIES = _mean("three_copies", "by the paper's wording, %", ".1f", scale=100)
HUMAN_ZIPF = _mean("human_zipf", "Zipf of as much human text")
MEAN_PROBABILITY = _mean("mean_probability", "mean token probability")
SPREAD = _mean("probability_spread", "its spread")


def _table(name: str) -> Table:
    return Table(
        name,
        [PERPLEXITY, SELF_BLEU, ZIPF, REPETITION, THREE_COPIES, _mean("tokens", "tokens", ".0f")],
        lambda record: record.systems("Continuations"),
        "scored by the plain model, on its own tokens; repetition by the authors' script's rule",
    )


Decoder = Row | tuple[Row, str]  # a row, alone or at a setting


def _of(metric: Metric, decoder: Decoder) -> Measure:
    if decoder is BEAM:  # whose width depends on the profile
        return lambda r: metric(r, BEAM, settings(r, "Continuations", BEAM.name)[0])
    row, setting = (decoder, "") if isinstance(decoder, Row) else decoder
    return lambda record: metric(record, row, setting)


def _name(decoder: Decoder) -> str:
    return decoder.label if isinstance(decoder, Row) else decoder[0].title(decoder[1])


def _gap(metric: Metric, first: Decoder, second: Decoder, **bounds: float) -> Clause:
    name = f"{metric.heading}: {_name(first)} minus {_name(second)}"
    return difference(name, _of(metric, first), _of(metric, second), **bounds)


def _perplexities(first: Decoder, second: Decoder, **bounds: float) -> Clause:
    name = f"perplexity: {_name(first)} over {_name(second)}"
    return Clause(name, lambda r: _of(PERPLEXITY, first)(r) / _of(PERPLEXITY, second)(r), **bounds)


# Their Table 1, and Figures 2, 4 and 5

HUMAN = Row("human", "human", None, BLACK, "*", 13)
_COLD = Dial(lambda k: Strategy(top_k=k, temperature=0.7), [40])
COLD_TOP_K = Row("top_k_cold", "temperature 0.7, top-k", _COLD, at="{} {}")
DECODERS = [
    HUMAN,
    GREEDY,
    at(replace(BEAM, method=beam(alpha=0.0)), lambda context: [context.setup.prompts.beam]),
    PURE,
    at(TEMPERATURE, [0.9]),
    at(TOP_K, [40, 640]),
    COLD_TOP_K,
    at(NUCLEUS, [NUCLEUS_P]),
]
STOCHASTIC_BEAM = Row("stochastic_beam", "stochastic beam", at="{} {}")  # only quoted
I_DONT_KNOW = Row("i_dont_know", "“I don't know.”", None, RED)
CORPUS_PHRASES = Row("corpus_phrases", "phrases from the corpus", None, BLUE, "s")
RANDOM_TOKENS = Row("random_tokens", "random tokens", None, GREY, "v")
TOP_40, THEIR_NUCLEUS = (TOP_K, "40"), (NUCLEUS, str(NUCLEUS_P))


def _degeneration_jobs(context: DecodingContext) -> Jobs:
    yield from continued(DECODERS, context)
    yield "", "", Feedback(context.passages())


def _probability(record: Record, group: str, reading: str) -> Estimate | float:
    """The mean probability of a phrase's tokens at one reading. One phrase has no interval."""
    by_phrase = record.array("Feedback", "", "", group)[:1, :, int(reading) - 1].mean(axis=-1)
    return ratio(by_phrase) if by_phrase.size > 1 else ratio(by_phrase).value


def _readings(record: Record) -> Iterator[tuple[str, str]]:
    for group, phrases in record.data("Feedback")[0].items():
        yield from ((group, str(reading)) for reading in range(1, len(phrases[0]) + 1))


PROBABILITY = Metric("probability", "mean probability of its tokens", ".2f", _probability)


def _rises(group: Row, later: str, earlier: str) -> Clause:
    name = f"{group.label}: reading {later} minus {earlier}"
    return difference(name, _of(PROBABILITY, (group, later)), _of(PROBABILITY, (group, earlier)))


def _nucleus_range(record: Record) -> Estimate:
    sizes = record.array("Continuations", HUMAN.name, "", "nucleus_sizes")
    return ratio(np.ptp(np.log10(sizes), axis=-1))


def _flatter(decoder: Decoder) -> Measure:
    """How far Zipf's coefficient lies below that of human passages of the same lengths."""
    return lambda record: _of(HUMAN_ZIPF, decoder)(record) - _of(ZIPF, decoder)(record)


def _further_than_pure(decoder: Decoder) -> Clause:
    name = f"distance from the human coefficient: {_name(decoder)} minus pure sampling"
    return Clause(name, lambda r: abs(_flatter(decoder)(r)) - abs(_flatter(PURE)(r)), above=0)


def _why_the_nucleus_is_nearer(load: Load) -> Finding:
    record = load("decoding_degeneration")
    pure, nucleus = _flatter(PURE)(record).value, _flatter(THEIR_NUCLEUS)(record).value
    return Finding({"pure": pure, "nucleus": nucleus}, fits=0 < nucleus < pure)


_ORDER = [
    _perplexities(GREEDY, TOP_40, below=0.5),
    _perplexities(BEAM, TOP_40, below=0.5),
    _perplexities(TOP_40, HUMAN, below=1),
    _perplexities(HUMAN, PURE, below=1),
]
_LOOPS = [
    *(_gap(REPETITION, search, HUMAN, above=MANY_LOOPS) for search in (GREEDY, BEAM)),
    *(_gap(REPETITION, sampler, HUMAN, below=FEW_LOOPS) for sampler in (PURE, THEIR_NUCLEUS)),
]
_FEEDBACK = [
    _rises(group, *readings)
    for group in (CORPUS_PHRASES, RANDOM_TOKENS)
    for readings in (("2", "1"), ("4", "2"), ("12", "4"))
]
_RANGE = "powers of ten from a passage's smallest nucleus to its largest"
_ZIPF = [
    _further_than_pure(GREEDY),
    _further_than_pure(TOP_40),
    _further_than_pure(THEIR_NUCLEUS),
    _gap(ZIPF, GREEDY, HUMAN),
]
DEGENERATION = Experiment(
    "decoding_degeneration",
    DecodingContext,
    _degeneration_jobs,
    _about,
    rows=[*DECODERS, STOCHASTIC_BEAM, I_DONT_KNOW, CORPUS_PHRASES, RANDOM_TOKENS],
    tables=[
        _table("degeneration"),
        Table("decoding_feedback", [PROBABILITY], _readings, "no prompt"),
    ],
    claims=[
        Claim(1, _ORDER),
        Claim(2, _LOOPS),
        Claim(3, _FEEDBACK),
        Claim(4, [_gap(MEAN_PROBABILITY, BEAM, HUMAN), _gap(SPREAD, HUMAN, BEAM)]),
        Claim(7, [_gap(REPETITION, (COLD_TOP_K, "40"), TOP_40)]),
        Claim(8, [Clause(_RANGE, _nucleus_range, above=2)]),
        Claim(9, _ZIPF, _why_the_nucleus_is_nearer),
    ],
    headline=True,
)


# Their Figures 6, 8 and 9: each rule from cautious to bold. Then the later rules.


def _later_rule(name: str, label: str, value: float, colour: str, marker: str) -> Row:
    dial = Dial(lambda value: Strategy(**{name: value}), [value])
    return Row(name, label, dial, colour, marker, at="{} {}")


SAMPLERS = [
    HUMAN,
    PURE,
    at(TEMPERATURE, lambda context: context.sweep("temperatures", (0.5, 0.7, 0.9))),
    at(TOP_K, lambda context: context.sweep("top_ks", (5, 40, 640, 5000))),
    at(NUCLEUS, lambda context: context.sweep("top_ps", (0.5, 0.8, 0.9, NUCLEUS_P, 0.99))),
    _later_rule("typical", "typical", 0.95, SKY, "P"),
    _later_rule("epsilon", "epsilon", 3e-4, ORANGE, "<"),
    _later_rule("eta", "eta", 3e-4, RED, ">"),
    _later_rule("min_p", "min-p", 0.01, SKY, "h"),
]


def _change(row: Row, metric: Metric, **bounds: float) -> Clause:
    def measure(record: Record) -> Estimate:
        lowest, highest = ends(record, "Continuations", row.name)
        return metric(record, row, highest) - metric(record, row, lowest)

    return Clause(f"{metric.heading}: highest {row.label} minus lowest", measure, **bounds)


def _nearest_p(record: Record) -> str:
    """The p below 1 whose perplexity is nearest the human one."""

    def distance(p: str) -> float:
        gap = PERPLEXITY(record, NUCLEUS, p) / PERPLEXITY(record, HUMAN)
        return abs(math.log(gap.value)) if float(p) < 1 else math.inf

    return min(settings(record, "Continuations", NUCLEUS.name), key=distance)


_BOLDER = [
    clause
    for row in (TEMPERATURE, TOP_K, NUCLEUS)
    for clause in (
        _change(row, PERPLEXITY, above=0),
        _change(row, SELF_BLEU, below=0),
        _change(row, REPETITION, below=0),
    )
]
_LIKE_PEOPLE = [
    Clause(
        "perplexity: the nearest p over human",
        lambda r: PERPLEXITY(r, NUCLEUS, _nearest_p(r)) / PERPLEXITY(r, HUMAN),
        above=0.8,
        below=1.25,
    ),
    Clause(
        "self-BLEU: that p minus human",
        lambda r: SELF_BLEU(r, NUCLEUS, _nearest_p(r)) - SELF_BLEU(r, HUMAN),
        above=-0.05,
        below=0.05,
    ),
    _perplexities(TOP_40, HUMAN, below=0.8),
]
TRADEOFF = Experiment(
    "decoding_tradeoff",
    DecodingContext,
    lambda context: continued(SAMPLERS, context),
    _about,
    rows=SAMPLERS,
    tables=[_table("decoding_tradeoff")],
    claims=[Claim(5, _BOLDER), Claim(6, _LIKE_PEOPLE)],
)
