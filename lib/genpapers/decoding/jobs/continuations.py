"""The job behind each row of Holtzman et al.'s Table 1."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from genpapers.decoding.jobs.writers import Passages
from genpapers.metrics import diversity
from genpapers.models.continuation import generate
from genpapers.runs.job import Job
from genpapers.search import rules
from genpapers.search.strategy import Strategy

EXAMPLES = 2
NUCLEUS = 0.95


@dataclass(frozen=True)
class Continuations(Job):
    """Continues each prompt and measures the result. With no strategy, the author continues it.

    Every text is scored by the plain model: with no temperature, and no truncation.
    """

    passages: Passages
    strategy: Strategy | None
    seed: int = 0

    @property
    def label(self) -> str:
        changed = vars(self.strategy or Strategy()).items() - vars(Strategy()).items()
        how = ", ".join(f"{name} {value}" for name, value in sorted(changed))
        return f"continuing passages ({how or 'greedy' if self.strategy else 'human'})"

    @torch.inference_mode()
    def compute(self, cache: Path) -> dict[str, Any]:
        writer, (prompts, human) = self.passages.writer, self.passages.load(cache)
        model, decode, length = writer.load(cache), writer.tokenizer(cache).decode, len(human[0])
        texts = human
        if self.strategy is not None:
            texts = generate(model, prompts, length, self.strategy, self.seed)
        # A text that stopped early did write its end token, and pays for it.
        written = [[*text, model.end][:length] for text in texts]
        log_p = [np.array(own) for own in model.log_probabilities(prompts, written)]
        # Zipf's coefficient grows with the amount of text, so compare it with as much human text.
        as_long = [own[: len(text)] for own, text in zip(human, texts, strict=True)]
        data = {
            "nats": [round(-own.sum(), 3) for own in log_p],
            "tokens": [len(own) for own in log_p],
            "mean_probability": [round(np.exp(own).mean(), 4) for own in log_p],
            "probability_spread": [round(np.exp(own).std(), 4) for own in log_p],
            "self_bleu": np.round(diversity.self_bleu(texts), 4).tolist(),
            "zipf": np.round(diversity.zipf_shares(texts), 4).tolist(),
            "human_zipf": np.round(diversity.zipf_shares(as_long), 4).tolist(),
            "loops": [int(diversity.ends_in_loop(text)) for text in texts],
            "three_copies": [int(diversity.ends_in_three_copies(text)) for text in texts],
            "first_probabilities": np.exp(log_p[0]).round(4).tolist(),
            "examples": list(
                zip(decode(prompts[:EXAMPLES]), decode(texts[:EXAMPLES]), strict=True)
            ),
        }
        if self.strategy is None:  # every fourth position is plenty
            logits = (model.logits(s[::4]) for s in model.states_before(prompts, texts))
            sizes = (rules.nucleus(own, NUCLEUS).isfinite().sum(-1) for own in logits)
            data["nucleus_sizes"] = [own.tolist() for own in sizes]
        return data
