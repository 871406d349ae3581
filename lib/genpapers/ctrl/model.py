"""A causal language model with domain codes: its loss, writing under a code, and attribution."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

import torch
from torch import Tensor, nn

from genpapers.ctrl.codes import Codes, coded_chunks, lead, window, with_codes
from genpapers.ctrl.penalty import NO_PENALTY, Penalty
from genpapers.errors import UserError, check_rule
from genpapers.models.causal import CausalModel
from genpapers.models.continuation import Continuation, pad_left
from genpapers.search.sampling import greedy_search, sample
from genpapers.search.steps import NOTHING
from genpapers.search.strategy import Strategy
from genpapers.text.pretrained import Tokenizer
from genpapers.text.subwords import Subwords

BATCH_ROWS = 128
TUNED_BLOCKS = 2

Request = tuple[str, str]  # a domain code, and a prompt, which may hold secondary codes


@dataclass(frozen=True)
class Decoding:
    """How to write. By default as the paper advises: greedily, with a penalty on repeats.

    Attributes:
        sampler: the rules to sample with, after the penalty.
        stops: end at the end of a document, rather than going on to the next.
        keeps_code: the sliding window keeps the code. Switch it off only to see why.
    """

    penalty: Penalty = Penalty()  # noqa: RUF009 (it is frozen)
    sampler: Strategy | None = None
    stops: bool = False
    keeps_code: bool = True

    def __post_init__(self) -> None:
        check_rule("penalty", self.penalty, "logits", "history")

    def rule(self, logits: Tensor, history: Tensor) -> Tensor:
        """Return the logits that the next token is chosen from."""
        logits = self.penalty(logits, history)
        return self.sampler.apply(logits, history) if self.sampler else logits


SAMPLED = Decoding(NO_PENALTY, Strategy(nucleus=0.9))


class CTRL(nn.Module):
    """A conditional language model: an ordinary one, whose every text starts with a control code.

    Args:
        language_model: ours or GPT-2. It has all the weights.
        codes: for each domain, the tokens that its texts start with. If all domains have the same
            ones, this is a model without codes.
        window: how many tokens of text a training chunk has, and how many the model reads at once.
    """

    def __init__(
        self,
        language_model: CausalModel,
        tokenizer: Subwords | Tokenizer,
        codes: Codes,
        window: int,
    ) -> None:
        super().__init__()
        self.language_model, self.tokenizer = language_model, tokenizer
        self.codes, self.window = codes, window
        if hasattr(language_model, "HIDDEN"):  # the optimiser asks the outermost module
            self.HIDDEN = language_model.HIDDEN

    def loss(self, chunks: Tensor) -> dict[str, Tensor]:
        r"""Return the loss per token of text. The code :math:`c` is read, and never predicted.

        .. math:: -\frac{1}{n} \sum_{i=1}^{n} \log p(x_i \mid x_{<i}, c)

        Args:
            chunks: (batch, time). Each row has its code, and then `window` tokens.
        """
        inputs, targets = chunks[:, :-1], chunks[:, 1:]
        states = self.language_model(inputs)  # (batch, time - 1, width)
        text = slice(-self.window, None)  # a code may be several tokens long
        return {"loss": self.language_model.cross_entropy(states[:, text], targets[:, text])}

    def encode(self, text: str) -> list[int]:
        """Return the tokens of a text, in the plain form that the model was trained on."""
        text = with_codes(text)
        return self.tokenizer.encode([f" {text}"])[0] if text else []

    def decode(self, tokens: Sequence[int]) -> str:
        """Return the text of some tokens, with ¶ between documents."""
        runs = groupby(tokens, lambda token: token == self.language_model.end)
        return " ".join(
            "¶" if ends else self.tokenizer.decode([list(run)])[0].strip() for ends, run in runs
        )

    def prompt_tokens(self, domain: str, prompt: str = "") -> list[int]:
        """Return a domain's code, followed by the tokens of a prompt."""
        check_code(domain, self.codes)
        return [*self.codes[domain], *self.encode(prompt)]

    def generate(
        self,
        domain: str,
        prompt: str = "",
        limit: int = 64,
        how: Decoding | None = None,
        seed: int = 0,
    ) -> str:
        """Return the text that continues a prompt under a code, of `limit` tokens at most."""
        return self.decode(self.generate_tokens([(domain, prompt)], limit, how, seed)[0])

    @torch.inference_mode()
    def generate_tokens(
        self, requests: Sequence[Request], limit: int, how: Decoding | None = None, seed: int = 0
    ) -> list[list[int]]:
        """Continue each code and prompt by `limit` tokens, which may be more than a window."""
        model, how = self.language_model, how or Decoding()
        prompts = [self.prompt_tokens(*request) for request in requests]
        generator, end = torch.Generator().manual_seed(seed), model.end if how.stops else None
        kept = len(lead(model, None)) if how.keeps_code else 0
        outputs = []
        for start in range(0, len(prompts), BATCH_ROWS):
            batch = pad_left(prompts[start : start + BATCH_ROWS], model.start).to(model.device)
            steps, limits = SlidingWindow(model, batch, self.window, kept), [limit] * len(batch)
            if how.sampler:
                outputs += sample(steps, batch, limits, end, how.rule, generator=generator)
            else:
                outputs += greedy_search(steps, batch, limits, end, how.rule)
        return outputs

    def log_likelihoods(self, texts: Sequence[str], domains: Sequence[str]) -> Tensor:
        r"""Return the log-likelihood of each text under each code, as (texts, domains).

        .. math:: \log p(x \mid c) = \sum_i \log p(x_i \mid x_{<i}, c)

        A text is cut into chunks as in training, and has the same tokens under every code.
        """
        encoded = [self.encode(text) for text in texts]
        if not all(encoded):
            raise UserError("An empty text has no source. Give it a word or more.")
        rows, chunks = [], []
        for row, tokens in enumerate(encoded):
            for chunk in coded_chunks(tokens, [], self.window):
                rows.append(row)
                chunks.append(chunk)
        totals = torch.zeros(len(texts), len(domains), dtype=torch.float64)
        for column, code in enumerate(map(self.prompt_tokens, domains)):
            scores = self.language_model.log_probabilities([code] * len(chunks), chunks)
            for row, log_probabilities in zip(rows, scores, strict=True):
                totals[row, column] += sum(log_probabilities)
        return totals


def posterior(log_likelihoods: Tensor, prior: Sequence[float]) -> Tensor:
    r"""Return the probability of each code given each text, as (texts, codes).

    .. math:: p(c \mid x) \propto p(x \mid c) \, p(c)

    The likelihoods are sums over a text's tokens. Means, or perplexities, would rank the codes
    alike under a uniform prior, but would give no probabilities.

    >>> posterior(torch.tensor([[0.02, 0.06]]).log(), prior=[0.75, 0.25])
    tensor([[0.5000, 0.5000]])
    """
    return (log_likelihoods + log_likelihoods.new_tensor(prior).log()).softmax(-1)


def tune_top_blocks(model: CausalModel) -> CausalModel:
    """Freeze all of a finished model but its last `TUNED_BLOCKS` blocks, and return it."""
    model.requires_grad_(False).blocks[-TUNED_BLOCKS:].requires_grad_()
    return model


def check_code(domain: str, known: Collection[str]) -> None:
    """Refuse a code that the model never learnt: it would write junk."""
    if domain not in known:
        raise UserError(f"Unknown code {domain!r}. The known ones: {', '.join(known)}.")


class SlidingWindow:
    """The `Steps` of a model that reads `length` tokens: the first `kept`, and the latest.

    It has a KV cache until the window is full. From then on, every step reads the window anew.
    """

    def __init__(self, model: CausalModel, prompts: Tensor, length: int, kept: int) -> None:
        self._model, self._length, self._kept = model, length, kept
        self._tokens = prompts[:, :-1]
        room = length - self._tokens.size(1)
        self._cached = Continuation(model, prompts, room) if room > 0 else None

    def step(self, tokens: Tensor) -> Tensor:
        """Read one token a row, (rows,); return the next token's logits, (rows, vocabulary)."""
        self._tokens = torch.cat([self._tokens, tokens[:, None]], dim=1)
        if self._cached is not None and self._tokens.size(1) <= self._length:
            return self._cached.step(tokens)
        self._cached = None
        rows = ([token for token in row if token != NOTHING] for row in self._tokens.tolist())
        return next_logits(self._model, [window(row, self._length, self._kept) for row in rows])

    def reorder(self, rows: Tensor) -> None:
        """Go on with these rows only, in this order."""
        self._tokens = self._tokens[rows]
        if self._cached is not None:
            self._cached.reorder(rows)


@torch.inference_mode()
def next_logits(model: CausalModel, prompts: Sequence[Sequence[int]]) -> Tensor:
    """Return the logits of the token after each prompt, as (prompts, vocabulary)."""
    return model.logits(torch.cat(model.states_before(prompts, [[0]] * len(prompts))))
