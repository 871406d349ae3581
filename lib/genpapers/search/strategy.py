"""A way to decode, as settings: one search, and the rules before each choice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import torch
from torch import Tensor

from genpapers.errors import UserError, check_rule
from genpapers.search import rules
from genpapers.search.beam import beam_search
from genpapers.search.sampling import greedy_search, sample
from genpapers.search.steps import Rule, Steps, all_banned, token_ids

# In the order that transformers applies them. Each sees the renormalised result of the last.
RESHAPING: dict[str, Callable[..., Tensor]] = {
    "temperature": rules.temperature,
    "top_k": rules.top_k,
    "nucleus": rules.nucleus,
    "min_p": rules.min_p,
    "typical": rules.typical,
    "epsilon": rules.epsilon,
    "eta": rules.eta,
}
_SAMPLING = (*RESHAPING, "rule")
_KINDS = {
    **dict.fromkeys(("beam", "block"), (Integral, "a whole number")),
    **dict.fromkeys(("alpha", *RESHAPING), (Real, "a number")),
    "narrowing": (bool, "True or False"),
}


@dataclass(frozen=True)
class Strategy:
    """A decoding strategy: greedy search by default, beam search, or sampling.

    It samples if `rule` is set, or any of `temperature`, `top_k`, `nucleus` (top-p), `min_p`,
    `typical`, `epsilon` and `eta`. Those are the functions of `search.rules`, and act in this
    order. A temperature of 1 is pure sampling.

    Attributes:
        beam: the width. `alpha` and `narrowing` are those of `beam_search`, and need 2 or more.
        block: no n-gram of this length may occur twice, the prompt included.
        banned: the ids of tokens that may never be written.
        rule: a sampler of your own. It takes the logits, (rows, vocabulary), and each row's tokens
            so far, and returns new logits. It acts after the bans and before the temperature.
    """

    beam: int = 1
    alpha: float = 1.0
    narrowing: bool = False
    block: int | None = None
    banned: tuple[int, ...] = ()
    temperature: float | None = None
    top_k: int | None = None
    nucleus: float | None = None
    min_p: float | None = None
    typical: float | None = None
    epsilon: float | None = None
    eta: float | None = None
    rule: Rule | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "banned", token_ids(self.banned, "Strategy's banned"))
        for name, (kind, description) in _KINDS.items():
            value = getattr(self, name)
            if value is not getattr(Strategy, name) and not isinstance(value, kind):
                raise UserError(f"{name} must be {description}; got {value!r}.")
        if self.rule is not None:
            check_rule("Strategy's rule", self.rule, "logits", "history")
        if self.beam == 1 and (self.alpha != 1 or self.narrowing):
            raise UserError("alpha and narrowing act only on a beam. Set beam to 2 or more.")
        if self.samples and self.beam != 1:
            raise UserError(f"Choose a beam or sampling ({', '.join(_SAMPLING)}), not both.")

    @property
    def samples(self) -> bool:
        return any(getattr(self, name) is not None for name in _SAMPLING)

    def apply(self, scores: Tensor, history: Tensor) -> Tensor:
        """Apply all the rules to (rows, vocabulary), given each row's tokens so far."""
        if self.block is not None:
            scores = rules.block_ngrams(scores, history, self.block)
        if self.banned:
            scores = rules.ban(scores, self.banned)
        if self.rule is not None:
            shape, scores = scores.shape, self.rule(scores, history)
            if not isinstance(scores, Tensor) or scores.shape != shape or scores.isnan().any():
                raise UserError(f"The rule must return logits of shape {tuple(shape)}, none NaN.")
        if self.samples and not scores.amax(-1).isfinite().all():
            raise all_banned()
        for name, reshape in RESHAPING.items():
            if (value := getattr(self, name)) is not None:
                scores = reshape(scores, value)
        return scores

    def decode(
        self,
        model: Steps,
        prompts: Tensor,
        limits: Sequence[int],
        eos: int | None,
        generator: torch.Generator,
    ) -> list[list[int]]:
        """Return one output for each row. The arguments are those of `sample`."""
        rule = self.apply if self.samples or self.banned or self.block is not None else None
        search = (model, prompts, limits, eos, rule)
        if self.samples:
            return sample(*search, generator=generator)
        if self.beam == 1:
            return greedy_search(*search)
        n_best = beam_search(*search, width=self.beam, alpha=self.alpha, narrowing=self.narrowing)
        return [best.tokens for (best,) in n_best]
