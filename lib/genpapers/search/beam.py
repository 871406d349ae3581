"""Beam search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from genpapers.search.steps import Steps


@dataclass(frozen=True)
class Hypothesis:
    """A finished output, without its EOS, and its length-normalised log-probability."""

    tokens: list[int]
    score: float


@dataclass
class _Beam:
    """One sentence's search. A hypothesis that finishes keeps its place, so the beam narrows."""

    width: int
    limit: int
    alpha: float
    eos: int
    prefixes: list[list[int]] = field(default_factory=lambda: [[]])
    finished: list[Hypothesis] = field(default_factory=list)

    def advance(self, totals: list[float], parents: list[int], tokens: list[int]) -> list[int]:
        """Take candidates, best first; return the ranks of those that go on, if any can win."""
        ranks, prefixes = [], []
        for rank, total in enumerate(totals[: self.width - len(self.finished)]):
            if total == -math.inf:
                break
            prefix = [*self.prefixes[parents[rank]], tokens[rank]]
            score = total / len(prefix) ** self.alpha
            if tokens[rank] == self.eos:
                self.finished.append(Hypothesis(prefix[:-1], score))
            elif len(prefix) == self.limit:
                self.finished.append(Hypothesis(prefix, score))
            else:
                ranks.append(rank)
                prefixes.append(prefix)
        self.prefixes = prefixes
        if ranks and self.finished:
            # A log-probability can only fall, and is divided by limit^alpha at most.
            hope = totals[ranks[0]] / self.limit**self.alpha
            return ranks if hope > self.best().score else []
        return ranks

    def best(self) -> Hypothesis:
        return max(self.finished, key=lambda hypothesis: hypothesis.score)


def beam_search(
    model: Steps, first: Tensor, limits: Sequence[int], eos: int, *, width: int, alpha: float = 1.0
) -> list[Hypothesis]:
    r"""Keep the `width` likeliest prefixes of each row; return each row's best output.

    .. math:: \text{score}(y) = \frac{1}{|y|^\alpha} \sum_t \log p(y_t \mid y_{<t})

    The length counts EOS. The other arguments are those of `greedy_search`.
    """
    if width < 1 or alpha < 0:
        raise ValueError(f"width must be 1 or more and alpha 0 or more, got {width} and {alpha}")
    beams = [_Beam(width, limit, alpha, eos) for limit in limits]
    searching, tokens = beams, first
    totals = torch.zeros(len(beams), 1, device=first.device)  # (sentences, places)
    while True:
        log_probs = model.step(tokens).log_softmax(-1)  # (sentences × places, vocabulary)
        places, choices = totals.size(1), min(width, log_probs.size(1))
        log_probs, words = log_probs.topk(choices)  # no prefix has more than `width` children
        candidates = (totals.view(-1, 1) + log_probs).view(len(searching), places * choices)
        totals, picked = candidates.topk(min(width, places * choices))
        parents = picked // choices
        tokens = words.view(len(searching), -1).gather(1, picked)

        steps = zip(searching, totals.tolist(), parents.tolist(), tokens.tolist(), strict=True)
        going_on = {
            i: ranks for i, (beam, *step) in enumerate(steps) if (ranks := beam.advance(*step))
        }
        if not going_on:
            return [beam.best() for beam in beams]

        # Keep the rows rectangular: a spare place gets rank -1, and no probability.
        widest = max(map(len, going_on.values()))
        kept = first.new_tensor([r + [-1] * (widest - len(r)) for r in going_on.values()])
        sentences = first.new_tensor(list(going_on))[:, None]
        model.reorder((sentences * places + parents[sentences, kept]).flatten())
        tokens = tokens[sentences, kept].flatten()
        totals = totals[sentences, kept].masked_fill(kept < 0, -torch.inf)
        searching = [searching[index] for index in going_on]
