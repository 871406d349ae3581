"""The jobs that measure speculative decoding, and the identities between decoders."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch

from genpapers.backend.device import Hardware
from genpapers.decoding.jobs.writers import Passages, Writer, articles
from genpapers.decoding.speculative import Bigrams, Reader, Speculation, speculate
from genpapers.errors import UserError
from genpapers.metrics.timing import time_interleaved
from genpapers.models.causal import CausalModel
from genpapers.models.continuation import Continuation, generate
from genpapers.runs.job import Job
from genpapers.search.beam import beam_search
from genpapers.search.strategy import Strategy

TIMED_PROMPTS = 4

Speculator = Callable[[list[int], int, int], Speculation]  # of a prompt, guesses and a seed


@dataclass(frozen=True)
class Speculating(Job):
    """Continues each prompt speculatively. With no draft model, the draft is a bigram table."""

    passages: Passages
    draft: Writer | None
    guesses: int
    seed: int

    @property
    def label(self) -> str:
        return f"speculating with {self.draft.title if self.draft else 'bigrams'}"

    def speculator(self, cache: Path, target: CausalModel) -> Speculator:
        """Load the draft, and return a function that continues one prompt."""
        tokenizer, limit = self.passages.writer.tokenizer(cache), self.passages.length
        draft: Bigrams | CausalModel
        if self.draft is None:
            texts = tokenizer.encode(map("\n\n".join, articles(self.passages.corpus, "train")))
            draft = Bigrams([token for text in texts for token in text], _vocabulary(target))
        elif _vocabulary(draft := self.draft.load(cache)) != _vocabulary(target):
            raise UserError(f"{self.draft.title} cannot draft for a model of another vocabulary.")

        @torch.inference_mode()
        def run(tokens: list[int], guesses: int, seed: int) -> Speculation:
            prompt = torch.tensor([tokens], device=target.device)
            judge = Continuation(target, prompt, limit)
            guesser: Reader = judge  # which is never asked for no guesses
            if guesses:
                guesser = (
                    draft if isinstance(draft, Bigrams) else Continuation(draft, prompt, limit)
                )
            generator = torch.Generator().manual_seed(seed)
            return speculate(judge, guesser, prompt, limit, guesses, generator)

        return run

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        target, prompts = self.passages.writer.load(cache), self.passages.load(cache)[0]
        run = self.speculator(cache, target)
        found = [run(p, self.guesses, 1000 * self.seed + row) for row, p in enumerate(prompts)]
        texts, places = [each.tokens for each in found], []
        for states, text in zip(target.states_before(prompts, texts), texts, strict=True):
            # The mass of the likelier tokens, plus half its own, averages 1/2 for draws from p.
            p = target.logits(states).softmax(-1)
            own = p.gather(1, torch.tensor(text, device=p.device)[:, None])
            places.append(round(float((p * ((p > own) + (p == own) / 2)).sum(-1).mean()), 4))
        counts = {n: [getattr(each, n) for each in found] for n in ("passes", "judged", "accepted")}
        return {**counts, "tokens": self.passages.length, "places": places}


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
        target, prompts = passages.writer.load(cache), passages.load(cache)[0]
        by_draft = {system.draft: system for system in self.systems}
        runs = {draft: system.speculator(cache, target) for draft, system in by_draft.items()}
        drafts = {"plain": (self.systems[0].draft, 0)}
        drafts |= {n: (s.draft, s.guesses) for n, s in zip(self.names, self.systems, strict=True)}

        def timed(draft: Writer | None, guesses: int, row: int) -> Speculation:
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
        model, prompts = self.passages.writer.load(cache), self.passages.load(cache)[0]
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
