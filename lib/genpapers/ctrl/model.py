"""A causal language model with domain codes: writing under a code, and finding a text's code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import torch
import torch.nn.functional as F
from torch import Tensor

from genpapers.ctrl import codes
from genpapers.ctrl.penalty import Penalty
from genpapers.errors import UserError
from genpapers.models.causal import CausalModel, LanguageModel
from genpapers.models.continuation import Continuation, pad_left
from genpapers.search.greedy import greedy_search
from genpapers.search.sampling import sample
from genpapers.search.steps import LEFT_PAD
from genpapers.search.strategy import Strategy
from genpapers.text.pretrained import Tokenizer
from genpapers.text.special import PAD
from genpapers.text.subwords import Subwords

BATCH_ROWS = 128
TUNED_BLOCKS = 2

Request = tuple[str, str]  # a domain code, and a prompt, which may hold secondary codes
Slide = Callable[[Sequence[int], int, int], list[int]]  # as `codes.window`


@dataclass(frozen=True)
class Decoding:
    """The paper's advice by default: greedy choice, with a penalty on repeats.

    Attributes:
        stops: end at the end of a document, rather than going on to the next.
        keeps_code: the sliding window keeps the code. Switch it off only to see why.
    """

    penalty: Penalty = Penalty()  # noqa: RUF009 (it is frozen)
    sampler: Strategy | None = None
    stops: bool = False
    keeps_code: bool = True


@dataclass(frozen=True)
class Ctrl:
    """A model that reads `window` tokens. Unless `coded`, a start token replaces each code."""

    model: CausalModel
    tokenizer: Subwords | Tokenizer
    domains: tuple[str, ...]
    window: int
    coded: bool = True
    slide: Slide = codes.window

    def code(self, domain: str) -> list[int]:
        """Return the tokens that a text of this domain starts with."""
        check_code(domain, self.domains)
        return codes.lead(self.model, self.encode(domain) if self.coded else None)

    def encode(self, text: str) -> list[int]:
        """Return the tokens of a text that is already plain."""
        return self.tokenizer.encode([f" {text}"])[0] if text else []

    def decode(self, tokens: Sequence[int]) -> str:
        """Return the text, with ¶ between documents."""
        runs = groupby(tokens, lambda token: token == self.model.end)
        return " ".join(
            "¶" if ends else self.tokenizer.decode([list(run)])[0].strip() for ends, run in runs
        )

    @torch.inference_mode()
    def write(
        self, requests: Sequence[Request], limit: int, how: Decoding | None = None, seed: int = 0
    ) -> list[list[int]]:
        """Continue each request by `limit` tokens, which may be more than the window holds."""
        how, generator = how or Decoding(), torch.Generator().manual_seed(seed)
        prompts = [
            [*self.code(domain), *self.encode(codes.with_codes(text))] for domain, text in requests
        ]

        def rule(logits: Tensor, history: Tensor) -> Tensor:
            logits = how.penalty(logits, history)
            return how.sampler.apply(logits, history) if how.sampler else logits

        outputs = []
        for start in range(0, len(prompts), BATCH_ROWS):
            batch = pad_left(prompts[start : start + BATCH_ROWS], self.model.start).to(
                self.model.device
            )
            kept = len(codes.lead(self.model, None)) * how.keeps_code
            steps = Sliding(self.model, batch, self.window, kept, self.slide)
            task = (steps, batch, [limit] * len(batch), self.model.end if how.stops else None, rule)
            outputs += sample(*task, generator=generator) if how.sampler else greedy_search(*task)
        return outputs

    def generate(self, domain: str, prompt: str = "", limit: int = 64) -> str:
        """Continue one prompt under one code, in the default way."""
        return self.decode(self.write([(domain, prompt)], limit)[0])

    def log_likelihoods(self, texts: Sequence[str], domains: Sequence[str]) -> Tensor:
        """Return log p(text | code), as (texts, domains). The code itself is not scored.

        A text is cut into chunks as in training, and has the same tokens under every code.
        """
        tokens = [self.encode(codes.with_codes(text)) for text in texts]
        if not all(tokens):
            raise UserError("An empty text has no source. Give it a word or more.")
        totals = torch.zeros(len(texts), len(domains), dtype=torch.float64)
        for column, code in enumerate(map(self.code, domains)):
            chunks = [
                (row, c)
                for row, own in enumerate(tokens)
                for c in codes.coded_chunks(own, code, self.window)
            ]
            scores = self.model.log_probabilities(
                [code] * len(chunks), [c[len(code) :] for _, c in chunks]
            )
            for (row, _), own in zip(chunks, scores, strict=True):
                totals[row, column] += sum(own)
        return totals


def chunk_loss(model: CausalModel, chunks: Tensor, window: int) -> Tensor:
    r"""Return :math:`-\sum_i \log p(x_i \mid x_{<i}, c)` per token. The code is no target.

    `chunks` is (batch, time): each row has its code, and then `window` tokens.
    """
    states, text = model(chunks[:, :-1])[:, -window:], chunks[:, -window:]
    if isinstance(model, LanguageModel):
        return model.embedding.cross_entropy(states, text, text != PAD, smooth=0.0)
    return F.cross_entropy(model.logits(states.flatten(0, 1)).float(), text.flatten())


def tune_top_blocks(model: CausalModel) -> CausalModel:
    """Freeze all of a finished model but its last `TUNED_BLOCKS` blocks, and return it."""
    model.requires_grad_(False).blocks[-TUNED_BLOCKS:].requires_grad_()
    return model


def posterior(log_likelihoods: Tensor, prior: Sequence[float]) -> Tensor:
    r"""Return :math:`p(c \mid x) \propto p(x \mid c) \, p(c)`, as (texts, codes).

    The likelihoods are sums over a text's tokens. Means, or perplexities, would rank the codes
    alike under a uniform prior, but would give no probabilities.

    >>> posterior(torch.tensor([[0.02, 0.06]]).log(), prior=[0.75, 0.25])
    tensor([[0.5000, 0.5000]])
    """
    return (log_likelihoods + log_likelihoods.new_tensor(prior).log()).softmax(-1)


def check_code(domain: str, known: Sequence[str]) -> None:
    """Refuse a code that the model never learnt: it would write junk."""
    if domain not in known:
        raise UserError(f"Unknown code {domain!r}. The known ones: {', '.join(known)}.")


class Sliding:
    """Decoding past the window. Once it is full, every step reads the window anew."""

    def __init__(
        self,
        model: CausalModel,
        prompts: Tensor,
        window: int,
        kept: int,
        slide: Slide = codes.window,
    ) -> None:
        self._model, self._window, self._kept, self._slide = model, window, kept, slide
        self._tokens = prompts[:, :-1]
        room = window - self._tokens.size(1)
        self._cached = Continuation(model, prompts, room) if room > 0 else None

    def step(self, tokens: Tensor) -> Tensor:
        """Read one token a row, (rows,); return the next token's logits, (rows, vocabulary)."""
        self._tokens = torch.cat([self._tokens, tokens[:, None]], dim=1)
        if self._cached is not None and self._tokens.size(1) <= self._window:
            return self._cached.step(tokens)
        self._cached = None
        rows = ([token for token in row if token != LEFT_PAD] for row in self._tokens.tolist())
        visible = [self._slide(row, self._window, self._kept) for row in rows]
        return self._model.logits(
            torch.cat(self._model.states_before(visible, [[0]] * len(visible)))
        )

    def reorder(self, rows: Tensor) -> None:
        """Go on with these rows only, in this order."""
        self._tokens = self._tokens[rows]
        if self._cached is not None:
            self._cached.reorder(rows)
