"""Speculative decoding with two drafts; and the identities between decoders."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor

from genpapers.backend.device import Hardware
from genpapers.decoding.experiments.common import timed_on
from genpapers.decoding.jobs import LanguageModelJob, Passages
from genpapers.decoding.profiles import DecodingContext
from genpapers.decoding.speculative import Bigrams, Rewindable, Speculation, speculate
from genpapers.errors import UserError
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.metrics.timing import time_interleaved
from genpapers.models.causal import CausalModel
from genpapers.models.continuation import Continuation, generate
from genpapers.runs.claims import Claim, Clause
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.job import Job
from genpapers.runs.records import Record
from genpapers.runs.scores import Metric, Row, Table
from genpapers.search.beam import beam_search
from genpapers.search.strategy import Strategy
from genpapers.text.pretrained import DISTILGPT2, GPT2

GUESSES = (1, 3)
TIMED_PROMPTS = 4

Speculator = Callable[[list[int], int, int], Speculation]  # of a prompt, guesses and a seed


@dataclass(frozen=True)
class Speculating(Job):
    """Continues each prompt speculatively. With no draft model, the draft is a bigram table."""

    passages: Passages
    draft: LanguageModelJob | None
    guesses: int
    seed: int

    @property
    def label(self) -> str:
        return f"speculating with {self.draft.title if self.draft else 'bigrams'}"

    def speculator(self, cache: Path, target: CausalModel) -> Speculator:
        """Load the draft, and return a function that continues one prompt."""
        start_draft, limit = self._load_draft(cache, _vocabulary(target)), self.passages.length

        @torch.inference_mode()
        def run(tokens: list[int], guesses: int, seed: int) -> Speculation:
            prompt = torch.tensor([tokens], device=target.device)
            judge = Continuation(target, prompt, limit)
            draft = start_draft(prompt) if guesses else judge  # which is then never asked
            generator = torch.Generator().manual_seed(seed)
            return speculate(judge, draft, prompt, limit, guesses, generator)

        return run

    def _load_draft(self, cache: Path, vocabulary: int) -> Callable[[Tensor], Rewindable]:
        """Return a function that has the draft read a prompt."""
        if self.draft is None:
            articles = map("\n\n".join, self.passages.corpus.load().articles("train"))
            texts = self.passages.model.tokenizer(cache).encode(articles)
            bigrams = Bigrams([token for text in texts for token in text], vocabulary)
            return lambda _: bigrams
        if _vocabulary(model := self.draft.packed(cache)) != vocabulary:
            raise UserError(f"{self.draft.title} cannot draft for a model of another vocabulary.")
        return lambda prompt: Continuation(model, prompt, self.passages.length)

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        target, prompts = self.passages.model.packed(cache), self.passages.load(cache)[0]
        run = self.speculator(cache, target)
        runs = [run(p, self.guesses, 1000 * self.seed + row) for row, p in enumerate(prompts)]
        texts, quantiles = [each.tokens for each in runs], []
        for states, text in zip(target.states_before(prompts, texts), texts, strict=True):
            # The mass of the likelier tokens, plus half its own, averages 1/2 for draws from p.
            p = target.logits(states).softmax(-1)
            drawn = p.gather(1, torch.tensor(text, device=p.device)[:, None])
            above = (p * ((p > drawn) + (p == drawn) / 2)).sum(-1)
            quantiles.append(round(float(above.mean()), 4))
        counts = {n: [getattr(each, n) for each in runs] for n in ("passes", "judged", "accepted")}
        return {**counts, "tokens": self.passages.length, "places": quantiles}


@dataclass(frozen=True)
class SpeculationTiming(Job):
    """Times plain sampling from the target beside each speculative system, a prompt at a time."""

    runs_alone: ClassVar[bool] = True

    names: tuple[str, ...]
    systems: tuple[Speculating, ...]
    hardware: Hardware
    machine: str  # in the key, so that another machine times again

    @property
    def label(self) -> str:
        return "timing speculative decoding"

    def compute(self, cache: Path) -> dict[str, Any]:
        passages = self.systems[0].passages
        target, prompts = passages.model.packed(cache), passages.load(cache)[0]
        by_draft = {system.draft: system for system in self.systems}
        runs = {draft: system.speculator(cache, target) for draft, system in by_draft.items()}
        drafts = {"plain": (self.systems[0].draft, 0)}
        drafts |= {n: (s.draft, s.guesses) for n, s in zip(self.names, self.systems, strict=True)}

        def timed(draft: LanguageModelJob | None, guesses: int, row: int) -> Speculation:
            return runs[draft](prompts[row], guesses, row)

        functions = {name: functools.partial(timed, *how) for name, how in drafts.items()}
        seconds = time_interleaved(functions, range(TIMED_PROMPTS), self.hardware)
        return {"machine": self.machine, "tokens": passages.length, "seconds": seconds}


@dataclass(frozen=True)
class Identities(Job):
    """For each prompt, whether decoders that should agree give the very same tokens."""

    passages: Passages

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        model, prompts = self.passages.model.packed(cache), self.passages.load(cache)[0]
        limit, batch = self.passages.length, torch.tensor(prompts, device=model.device)
        write = functools.partial(generate, model, prompts, limit)
        steps = Continuation(model, batch, limit)
        beams = beam_search(steps, batch, [limit] * len(prompts), model.end, width=1)
        greedy = write(Strategy())
        pairs = {
            "beam_1": ([best.tokens for (best,) in beams], greedy),
            "top_k_1": (write(Strategy(top_k=1)), greedy),
            "nucleus_tiny": (write(Strategy(nucleus=1e-9)), greedy),
            "nucleus_1": (write(Strategy(nucleus=1.0)), write(Strategy(temperature=1.0))),
        }
        return {n: [int(a == b) for a, b in zip(*pair, strict=True)] for n, pair in pairs.items()}


def _vocabulary(model: CausalModel) -> int:
    return model.logits(model.norm.weight.detach()[None]).size(1)


def _smaller_model(context: DecodingContext) -> LanguageModelJob:
    return context.language_model(context.gpt2 and DISTILGPT2, width=24)


# A draft's method takes a context, and returns the job of its model.
MODEL_DRAFT = Row("model_draft", "smaller model drafts", _smaller_model, at="{} {}")
BIGRAM_DRAFT = Row("bigram_draft", "bigram table drafts", lambda _: None, at="{} {}")
DRAFTS, PLAIN = [MODEL_DRAFT, BIGRAM_DRAFT], Row("plain", "plain sampling")


def _passages(context: DecodingContext) -> Passages:
    """distilgpt2 is the draft, so it gives way to GPT-2 as the target."""
    target = context.language_model(GPT2 if context.gpt2 == DISTILGPT2 else context.gpt2)
    return replace(context.passages(), model=target, count=16, length=32)


def _jobs(context: DecodingContext) -> Jobs:
    passages = _passages(context)
    systems = {
        (row.name, str(guesses)): Speculating(passages, row.method(context), guesses, context.seed)
        for row in DRAFTS
        for guesses in GUESSES
    }
    yield from ((name, setting, job) for (name, setting), job in systems.items())
    if context.first:
        names, jobs = tuple(map(" ".join, systems)), tuple(systems.values())
        yield "", "", SpeculationTiming(names, jobs, context.hardware, context.machine)
        yield "", "", Identities(passages)


def _seconds(record: Record, system: str, guesses: str = "") -> list[list[float]]:
    return [record.data("SpeculationTiming")[0]["seconds"][f"{system} {guesses}".strip()]]


def _tokens_per_second(record: Record, system: str, guesses: str) -> Estimate:
    return ratio(record.data("SpeculationTiming")[0]["tokens"], _seconds(record, system, guesses))


def _speedup(record: Record, system: str, guesses: str) -> Estimate | None:
    if system == PLAIN.name:
        return None
    return ratio(_seconds(record, PLAIN.name), _seconds(record, system, guesses))


def _acceptance(record: Record, system: str, guesses: str) -> Estimate:
    counts = functools.partial(record.array, "Speculating", system, guesses)
    return ratio(counts("accepted"), counts("judged"), scale=100)


def _tokens_per_pass(record: Record, system: str, guesses: str) -> Estimate:
    tokens, passes = (record.array("Speculating", system, guesses, n) for n in ("tokens", "passes"))
    return ratio(tokens[:, None], passes)


def _predicted_per_pass(record: Record, system: str, guesses: str) -> float:
    """What a pass would yield if every guess had the same chance."""
    rate = _acceptance(record, system, guesses).value / 100
    return sum(rate**n for n in range(int(guesses) + 1))


def _identity(name: str, text: str) -> Clause:
    def measure(record: Record) -> Estimate:
        return ratio(record.array("Identities", "", "", name), scale=100)

    return Clause(f"per cent of prompts on which {text}", measure, above=99.9)


def _unbiased(row: Row) -> Clause:
    name = f"{row.label}: mean place of a token in the target's distribution"
    return Clause(
        name, lambda r: ratio(r.array("Speculating", row.name, "3", "places")), 0.45, 0.55
    )


TABLE = Table(
    "decoding_speculative",
    [
        Metric("tokens_per_second", "tokens/s", ".1f", _tokens_per_second, seeds=1),
        Metric("speedup", "speed-up", ".2f", _speedup, seeds=1),
        Metric("acceptance", "accepted, %", ".0f", _acceptance),
        Metric("tokens_per_pass", "tokens a pass", ".2f", _tokens_per_pass),
        Metric("predicted_per_pass", "by the formula", ".2f", _predicted_per_pass),
    ],
    lambda record: [(PLAIN.name, ""), *record.systems("Speculating")],
    method=timed_on("SpeculationTiming"),
    machine=timed_on("SpeculationTiming"),
)
IDENTITIES = [
    _identity("beam_1", "a beam of 1 is greedy"),
    _identity("top_k_1", "top-k 1 is greedy"),
    _identity("nucleus_tiny", "a tiny nucleus is greedy"),
    _identity("nucleus_1", "a nucleus of 1 is pure sampling"),
]
EXPERIMENT = Experiment(
    "decoding_speculative",
    DecodingContext,
    _jobs,
    lambda context: _passages(context).about(),
    rows=[PLAIN, *DRAFTS],
    tables=[TABLE],
    claims=[Claim(17, [*IDENTITIES, _unbiased(MODEL_DRAFT), _unbiased(BIGRAM_DRAFT)])],
)
