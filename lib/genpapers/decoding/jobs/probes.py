"""Two probes of a language model: the pull of a repeat, and the harm of one unlikely token."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from genpapers.decoding.jobs.continuations import NUCLEUS
from genpapers.decoding.jobs.writers import Passages
from genpapers.models.continuation import generate
from genpapers.runs.job import Job
from genpapers.search import rules
from genpapers.search.sampling import draw
from genpapers.search.strategy import Strategy

PHRASE = " I don't know."
REPEATS = 12
PHRASES = 16


@dataclass(frozen=True)
class Feedback(Job):
    """Makes the model read a phrase again and again, and notes each token's probability."""

    passages: Passages

    def compute(self, cache: Path) -> dict[str, Any]:
        writer, (prompts, texts) = self.passages.writer, self.passages.load(cache)
        model, rng = writer.load(cache), random.Random(0)
        seen = sorted({token for text in texts for token in text})
        groups = {
            "i_dont_know": writer.tokenizer(cache).encode([PHRASE]),
            "corpus_phrases": [prompt[1:7] for prompt in prompts[:PHRASES]],
            "random_tokens": [rng.choices(seen, k=6) for _ in range(PHRASES)],
        }
        data = {}
        for name, phrases in groups.items():
            log_p = model.log_probabilities([[]] * len(phrases), [p * REPEATS for p in phrases])
            by_repeat = np.exp(log_p).reshape(len(phrases), REPEATS, -1)
            data[name] = by_repeat.round(4).tolist()  # (phrases, repeats, tokens)
        return data


@dataclass(frozen=True)
class Drift(Job):
    r"""Draws the first new token from the nucleus or the tail, and the others from the nucleus.

    For each later token, it notes the surprise, and the *pull of the prompt*:

    .. math:: \log p(y_t \mid \text{prompt}, y_{<t}) - \log p(y_t \mid y_{<t})

    which is zero once the text has nothing more to do with its prompt.
    """

    passages: Passages
    first_from: Literal["nucleus", "tail"]
    seed: int

    @property
    def label(self) -> str:
        return f"drifting from a token of the {self.first_from}"

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        writer, (prompts, texts) = self.passages.writer, self.passages.load(cache)
        model, decode = writer.load(cache), writer.tokenizer(cache).decode
        logits = model.logits(torch.cat(model.states_before(prompts, [t[:1] for t in texts])))
        allowed = rules.nucleus(logits, NUCLEUS).isfinite() == (self.first_from == "nucleus")
        weights = logits.softmax(-1) * allowed
        firsts = draw(weights, torch.Generator().manual_seed(self.seed))[:, None].tolist()

        started = [prompt + first for prompt, first in zip(prompts, firsts, strict=True)]
        onward = Strategy(nucleus=NUCLEUS, banned=(model.end,))  # so that all are equally long
        later = generate(model, started, self.passages.length, onward, self.seed + 1000)
        with_prompt = np.array(model.log_probabilities(started, later))
        alone = np.array(model.log_probabilities([[model.start, *f] for f in firsts], later))
        return {
            "surprise": (-with_prompt).round(2).tolist(),
            "pull": (with_prompt - alone).round(2).tolist(),
            "examples": list(
                zip(*(decode(part[:2]) for part in (prompts, firsts, later)), strict=True)
            ),
        }
