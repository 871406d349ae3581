"""Beam search."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from genpapers.backend.device import largest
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
        """Take one sentence's candidates from `beam_step`, best first, and finish those that end.

        Returns:
            The ranks of the candidates that go on; none, once no live prefix can win.
        """
        ranks: list[int] = []
        prefixes, width = [], self.width
        for rank, total in enumerate(totals):
            if total == -math.inf or len(ranks) == width:
                break
            prefix = [*self.prefixes[parents[rank]], tokens[rank]]
            if tokens[rank] != self.eos and len(prefix) < self.limit:
                ranks.append(rank)
                prefixes.append(prefix)
            elif rank < width:  # only a candidate that is in the beam may finish
                output = prefix[:-1] if tokens[rank] == self.eos else prefix
                self.finished.append(Hypothesis(output, total / len(prefix) ** self.alpha))
                self.width -= self.narrowing  # a narrowing beam does not refill the place
        self.finished = sorted(self.finished, key=lambda output: -output.score)[: self.n_best]
        self.prefixes, ranks = prefixes[: self.width], ranks[: self.width]
        return ranks if ranks and self.can_improve(totals[ranks[0]]) else []

    def can_improve(self, best_total: float) -> bool:
        """Say whether a live prefix could still enter the n-best list.

        Its log-probability can only fall, and is divided by limit^alpha at most. Stopping when
        the top prefix ends, or when `width` outputs have, would be too early.
        """
        upper_bound = best_total / self.limit**self.alpha
        return len(self.finished) < self.n_best or upper_bound > self.finished[-1].score


def beam_step(totals: Tensor, log_probs: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    r"""Extend every prefix by every token, and keep each sentence's `count` best, best first.

    .. math:: \log p(y_{\le t}) = \log p(y_{<t}) + \log p(y_t \mid y_{<t})

    Args:
        totals: (sentences, prefixes), the log-probability of each prefix.
        log_probs: (sentences, prefixes, vocabulary), that of the token after each prefix.
        count: at most prefixes × vocabulary.

    Returns:
        The new totals, the index of the prefix that each extends, and its new token. Each is
        (sentences, count).

    >>> totals, log_probs = torch.tensor([[-1.0, -2.0]]), torch.tensor([[[-3, -1], [-0.5, -4]]])
    >>> [part.tolist() for part in beam_step(totals, log_probs, count=2)]
    [[[-2.0, -2.5]], [[0, 1]], [[1, 0]]]
    """
    vocabulary = log_probs.size(2)
    candidates = (totals[:, :, None] + log_probs).flatten(1)  # (sentences, prefixes × vocabulary)
    totals, picked = largest(candidates, count)
    return totals, picked // vocabulary, picked % vocabulary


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

    The length counts EOS. A finished output is replaced by the next candidate, as in fairseq and
    transformers, unless the beam is `narrowing`. A beam of one always narrows, and so is greedy.
    `alpha` is the length penalty. `rule` sees log-probabilities, and may only lower them. The other
    arguments are those of `greedy_search`.
    """
    if not (1 <= n_best <= width and alpha >= 0):
        raise UserError(f"A beam needs 1 <= n_best <= width and 0 <= alpha; got {n_best=}, "
                        f"{width=} and {alpha=}.")  # fmt: skip
    check_limits(limits, prompts)
    if alpha * math.log(longest := max([2, *limits])) >= math.log(sys.float_info.max):
        raise UserError(f"alpha is too large: {longest}^{alpha:g} overflows. Try 0 to 2.")
    beams = [Beam(width, n, alpha, eos, n_best, narrowing or width == 1) for n in limits]
    prefixes, searching, tokens = Prefixes(model, prompts, rule), beams, prompts[:, -1]
    totals = torch.zeros(len(beams), 1, device=prompts.device)  # (sentences, prefixes)
    while searching:
        held = totals.size(1)  # prefixes of each sentence
        log_probs = prefixes.step(tokens, normalise=True).view(len(searching), held, -1)
        # Each prefix has one EOS, so these candidates always hold `width` that go on.
        count = min(width + held, held * log_probs.size(2))
        totals, parents, tokens = beam_step(totals, log_probs, count)

        going_on = {}  # for each sentence that is not done, the ranks of the candidates it keeps
        candidates = zip(totals.tolist(), parents.tolist(), tokens.tolist(), strict=True)
        for index, (beam, ranked) in enumerate(zip(searching, candidates, strict=True)):
            if ranks := beam.advance(*ranked):
                going_on[index] = ranks
        searching = [searching[index] for index in going_on]
        if searching:  # keep the rows rectangular: a spare one gets rank -1, and no probability
            widest = max(map(len, going_on.values()))
            kept = tokens.new_tensor([r + [-1] * (widest - len(r)) for r in going_on.values()])
            sentences = tokens.new_tensor(list(going_on))[:, None]
            prefixes.reorder((sentences * held + parents[sentences, kept]).flatten())
            tokens = tokens[sentences, kept].flatten()
            totals = totals[sentences, kept].masked_fill(kept < 0, -torch.inf)
    if not all(beam.finished for beam in beams):
        raise all_banned()
    return [beam.finished for beam in beams]
