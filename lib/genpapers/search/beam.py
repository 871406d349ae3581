"""Beam search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from genpapers.errors import UserError
from genpapers.search.steps import Prefixes, Rule, Steps, all_banned, check_limits


@dataclass(frozen=True)
class Hypothesis:
    """A finished output, without its EOS, and its length-normalised log-probability."""

    tokens: list[int]
    score: float


@dataclass
class Beam:
    """One sentence's search: the live prefixes, and the best finished outputs, best first."""

    width: int
    limit: int
    alpha: float
    eos: int | None
    n_best: int
    narrowing: bool
    prefixes: list[list[int]] = field(default_factory=lambda: [[]])
    finished: list[Hypothesis] = field(default_factory=list)

    def advance(self, totals: list[float], parents: list[int], tokens: list[int]) -> list[int]:
        """Take candidates, best first; return the ranks of those that go on, if any can win."""
        ranks: list[int] = []
        prefixes, places = [], self.width
        for rank, total in enumerate(totals):
            if total == -math.inf or len(ranks) == places:
                break
            prefix = [*self.prefixes[parents[rank]], tokens[rank]]
            if tokens[rank] != self.eos and len(prefix) < self.limit:
                ranks.append(rank)
                prefixes.append(prefix)
            elif rank < places:  # only a candidate that is in the beam may finish
                output = prefix[:-1] if tokens[rank] == self.eos else prefix
                self.finished.append(Hypothesis(output, total / len(prefix) ** self.alpha))
                self.width -= self.narrowing
        self.finished = sorted(self.finished, key=lambda found: -found.score)[: self.n_best]
        self.prefixes, ranks = prefixes[: self.width], ranks[: self.width]
        return ranks if ranks and self.can_improve(totals[ranks[0]]) else []

    def can_improve(self, best_total: float) -> bool:
        """Say whether a live prefix could still enter the n-best list.

        Its log-probability can only fall, and is divided by limit^alpha at most. Stopping when
        the top prefix ends, or when `width` outputs have, would be too early.
        """
        hope = best_total / self.limit**self.alpha
        return len(self.finished) < self.n_best or hope > self.finished[-1].score


def beam_search(
    model: Steps,
    prompts: Tensor,
    limits: Sequence[int],
    eos: int | None,
    rule: Rule | None = None,
    *,
    width: int,
    alpha: float = 1.0,
    n_best: int = 1,
    narrowing: bool = False,
) -> list[list[Hypothesis]]:
    r"""Keep the `width` likeliest prefixes of each row; return its `n_best` outputs, best first.

    .. math:: \text{score}(y) = \frac{1}{|y|^\alpha} \sum_t \log p(y_t \mid y_{<t})

    The length counts EOS. A finished output's place goes to the next candidate, as in fairseq and
    transformers, unless the beam is `narrowing`. A beam of one always narrows, and so is greedy.
    `rule` sees log-probabilities, and must not raise any. The other arguments are those of
    `greedy_search`.
    """
    if not (1 <= n_best <= width and alpha >= 0):
        raise UserError(f"A beam needs 1 <= n_best <= width and 0 <= alpha; got {n_best=}, "
                        f"{width=} and {alpha=}.")  # fmt: skip
    check_limits(limits, prompts)
    beams = [Beam(width, n, alpha, eos, n_best, narrowing or width == 1) for n in limits]
    prefixes, searching, tokens = Prefixes(model, prompts, rule), beams, prompts[:, -1]
    totals = torch.zeros(len(beams), 1, device=prompts.device)  # (sentences, places)
    while searching:
        log_probs = prefixes.step(tokens, normalise=True)  # (sentences × places, vocabulary)
        # Each prefix has one EOS, so these candidates always hold `width` that go on.
        places, choices = totals.size(1), min(width + 1, log_probs.size(1))
        log_probs, words = log_probs.topk(choices)
        candidates = (totals.view(-1, 1) + log_probs).view(len(searching), places * choices)
        totals, picked = candidates.topk(min(width + places, places * choices))
        parents = picked // choices
        tokens = words.view(len(searching), -1).gather(1, picked)

        steps = zip(searching, totals.tolist(), parents.tolist(), tokens.tolist(), strict=True)
        going_on = {
            i: ranks for i, (beam, *step) in enumerate(steps) if (ranks := beam.advance(*step))
        }
        searching = [searching[index] for index in going_on]
        if searching:  # keep the rows rectangular: a spare place gets rank -1, and no probability
            widest = max(map(len, going_on.values()))
            kept = tokens.new_tensor([r + [-1] * (widest - len(r)) for r in going_on.values()])
            sentences = tokens.new_tensor(list(going_on))[:, None]
            prefixes.reorder((sentences * places + parents[sentences, kept]).flatten())
            tokens = tokens[sentences, kept].flatten()
            totals = totals[sentences, kept].masked_fill(kept < 0, -torch.inf)
    if not all(beam.finished for beam in beams):
        raise all_banned()
    return [beam.finished for beam in beams]
