"""What one token from the distribution's tail does to the text after it."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from genpapers.decoding.experiments.common import NUCLEUS_P
from genpapers.decoding.jobs import EXAMPLES, Passages
from genpapers.decoding.profiles import DecodingContext
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.models.continuation import generate
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.job import Job
from genpapers.runs.records import Record
from genpapers.runs.scores import BLUE, RED, Metric, Row, Table
from genpapers.search import rules
from genpapers.search.sampling import draw
from genpapers.search.strategy import Strategy

LENGTH = 24
SPANS = {"1–2": slice(0, 2), "3–6": slice(2, 6), "7–12": slice(6, 12), "13–24": slice(12, LENGTH)}


def in_nucleus(logits: Tensor) -> Tensor:
    """Mark the tokens of each row's nucleus."""
    return rules.nucleus(logits, NUCLEUS_P).isfinite()


def in_tail(logits: Tensor) -> Tensor:
    """Mark the tokens outside each row's nucleus."""
    return ~in_nucleus(logits)


@dataclass(frozen=True)
class Drift(Job):
    r"""Draws the first new token among those that are `allowed`, and the others from the nucleus.

    For each later token, it notes the surprise, and the *pull of the prompt*:

    .. math:: \log p(y_t \mid \text{prompt}, y_{<t}) - \log p(y_t \mid y_{<t})

    which is zero once the text has nothing more to do with its prompt.
    """

    passages: Passages
    allowed: Callable[[Tensor], Tensor]
    seed: int

    @property
    def label(self) -> str:
        return "continuing passages after a forced token"

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        job, (prompts, texts) = self.passages.model, self.passages.load(cache)
        model, decode = job.packed(cache), job.tokenizer(cache).decode
        logits = model.logits(torch.cat(model.states_before(prompts, [t[:1] for t in texts])))
        weights = logits.softmax(-1) * self.allowed(logits)
        firsts = draw(weights, torch.Generator().manual_seed(self.seed))[:, None].tolist()

        started = [prompt + first for prompt, first in zip(prompts, firsts, strict=True)]
        onward = Strategy(nucleus=NUCLEUS_P, banned=(model.end,))  # so that all are equally long
        later = generate(model, started, self.passages.length, onward, self.seed + 1000)
        with_prompt = np.array(model.log_probabilities(started, later))
        alone = np.array(model.log_probabilities([[model.start, *f] for f in firsts], later))
        examples = (decode(part[:EXAMPLES]) for part in (prompts, firsts, later))
        return {
            "surprise": (-with_prompt).round(2).tolist(),
            "pull": (with_prompt - alone).round(2).tolist(),
            "examples": list(zip(*examples, strict=True)),
        }


USUAL = Row("nucleus_first", "first token from the nucleus", in_nucleus, BLUE, at="{}, tokens {}")
ROWS = [USUAL, Row("tail_first", "first token from the tail", in_tail, RED, "v", at=USUAL.at)]


def _passages(context: DecodingContext) -> Passages:
    return replace(context.passages(), count=context.setup.prompts.drifts, length=LENGTH)


def _jobs(context: DecodingContext) -> Jobs:
    for row in ROWS:
        yield row, "", Drift(_passages(context), row.method, context.seed)


def _with_change(name: str, heading: str) -> list[Metric]:
    """A mean over a span of tokens, and how far it lies from that after a usual first token."""

    def mean(record: Record, system: str, span: str) -> Estimate:
        return ratio(record.array("Drift", system, "", name)[..., SPANS[span]].mean(-1))

    def change(record: Record, system: str, span: str) -> Estimate | None:
        if system == USUAL.name:
            return None
        return mean(record, system, span) - mean(record, USUAL.name, span)

    return [
        Metric(name, heading, ".2f", mean),
        Metric(f"{name}_change", f"change in {name}", "+.2f", change),
    ]


TABLE = Table(
    "decoding_drift",
    _with_change("surprise", "surprise, nats") + _with_change("pull", "pull of the prompt, nats"),
    lambda record: itertools.product((system for system, _ in record.systems("Drift")), SPANS),
    f"nucleus sampling at {NUCLEUS_P}",
)
EXPERIMENT = Experiment(
    "decoding_drift",
    DecodingContext,
    _jobs,
    lambda context: _passages(context).about(),
    rows=ROWS,
    tables=[TABLE],
)
