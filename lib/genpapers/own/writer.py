"""Writing under a code with a model that `train_ctrl` made, by any decoder of the survey."""

import logging
import reprlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from genpapers.backend.device import choose
from genpapers.ctrl import codes
from genpapers.ctrl.model import SlidingWindow, check_code
from genpapers.ctrl.penalty import Penalty
from genpapers.decoding.mbr import minimum_bayes_risk
from genpapers.decoding.speculative import speculate
from genpapers.errors import UserError
from genpapers.models.causal import CausalModel, LanguageModel
from genpapers.models.continuation import Continuation
from genpapers.models.gpt2 import GPT2
from genpapers.models.packed import fix
from genpapers.models.transformer import Size
from genpapers.own import folder
from genpapers.own.lines import File, as_text
from genpapers.own.options import check_range, check_seed
from genpapers.search.steps import LEFT_PAD, Prefixes, Rule
from genpapers.search.strategy import Strategy
from genpapers.text.pretrained import Tokenizer
from genpapers.text.special import UNK
from genpapers.text.subwords import Subwords, normalise

MAX_TOKENS = 10_000  # of a prompt, and of what is written after it
MAX_SAMPLES, MAX_BEAM = 1000, 100
BATCH_ROWS = 32
NUCLEUS = 0.9  # where samples are wanted, and no rule is named
GUESSES = 4  # that a draft makes for each pass of the model
ANCHOR = "a."  # any text will do: see `Writer._spell`

log = logging.getLogger(__name__)


class Writer:
    """A trained CTRL model, on any device. `codes` are those that it knows."""

    def __init__(self, model: File, device: str = "auto") -> None:
        hardware = choose(device)
        saved = folder.load(model, "ctrl")
        settings = saved.settings
        self.codes, self.report = tuple(settings["codes"]), settings["report"]
        self._first_code, self._window = settings["first_code"], settings["reads"]
        entries, size = self._first_code + len(self.codes), Size(**settings["size"])
        self._forbidden = list(range(self._first_code, entries))
        self._model: CausalModel
        self._tokenizer: Subwords | Tokenizer
        if settings["gpt2"]:
            with torch.device("meta"):  # no random weights are needed
                tuned = GPT2(entries, size, settings["gpt2"]["context"], settings["end"])
            tuned.load_state_dict(saved.weights, assign=True)
            self._model = tuned.to(hardware.device).eval().fix()
            self._tokenizer = Tokenizer(saved.vocabulary)
        else:
            self._model = fix(saved.into(LanguageModel(entries, size)).to(hardware.device))
            self._tokenizer = Subwords(saved.vocabulary)
            self._forbidden.append(UNK)

    @torch.inference_mode()
    def generate(
        self,
        code: str,
        prompt: str = "",
        tokens: int = 64,
        strategy: Strategy | None = None,
        penalty: Penalty | None = None,
        samples: int = 1,
        seed: int = 1,
        *,
        banned: Sequence[str] = (),
        mbr: int = 1,
        draft: "Writer | None" = None,
        keep_going: bool = False,
    ) -> list[str]:
        """Return `samples` lines, each the prompt and up to `tokens` more.

        Args:
            strategy: the search and its rules. By default greedy; but a nucleus of 0.9 with
                `samples`, `mbr` or `draft`.
            penalty: on repeats, before the strategy's rules. By default `Penalty()`.
            seed: of the sampling. Greedy and beam search take none.
            banned: a list of words or phrases that are not to be written, in their usual tokens.
            mbr: each line is the one of so many samples that is most like the others.
            draft: a smaller model of the same text, for speculative sampling.
            keep_going: at the end of a text, write ¶ and start another.
        """
        _check_kind("code", code, str, "one code")
        _check_kind("prompt", prompt, str, "one text")
        _check_kind("strategy", strategy, Strategy | None, "a Strategy, such as Strategy(beam=4)")
        _check_kind("penalty", penalty, Callable | None, "a Penalty, such as Penalty(theta=1.5)")
        _check_kind("draft", draft, Writer | None, "a Writer, such as Writer(folder)")
        _check_kind("keep_going", keep_going, bool, "True or False")
        check_code(code := normalise(code), self.codes)
        check_range("tokens", tokens, 1, MAX_TOKENS)
        check_range("samples", samples, 1, MAX_SAMPLES)
        check_range("mbr", mbr, 1, MAX_SAMPLES // samples)
        check_seed(seed)
        strategy, generator = strategy or Strategy(), torch.Generator().manual_seed(seed)
        check_range("beam", strategy.beam, 1, MAX_BEAM)
        if (samples * mbr > 1 or draft) and not strategy.samples:
            if strategy.beam > 1:
                raise UserError("--samples, --mbr and --draft sample, so they take no --beam.")
            strategy = replace(strategy, nucleus=NUCLEUS)
        if seed != 1 and not strategy.samples:
            raise UserError(
                "--seed acts only on sampling. Add a rule, such as --nucleus 0.9, or leave it out."
            )

        given, end = self._encode_prompt(prompt), None if keep_going else self._model.end
        lead = codes.lead(self._model, [self._first_code + self.codes.index(code)])
        start, rule = [*lead, self._model.end, *given], self._rule(penalty or Penalty(), banned)

        def write(start: list[int], limit: int, rows: int) -> list[list[int]]:
            batch = torch.tensor([start] * rows, device=self._model.device)
            window = SlidingWindow(self._model, batch, self._window, kept=len(lead))
            steps = Prefixes(window, batch, rule)
            return strategy.decode(steps, batch, [limit] * rows, end, generator)

        outputs: list[list[int]] = []
        while (missing := samples * mbr - len(outputs)) > 0:
            if draft is None:
                outputs += write(start, tokens, min(missing, BATCH_ROWS))
                continue
            new = self._speculate(draft, start, tokens, (rule, strategy.apply), generator)
            if end is not None and end in new:
                new = new[: new.index(end)]
            elif len(new) < tokens:  # past the window, no pass can judge several tokens
                new += write(start + new, tokens - len(new), 1)[0]
            outputs.append(new)
        groups = (outputs[at : at + mbr] for at in range(0, len(outputs), mbr))
        chosen = (group[minimum_bayes_risk(group)] for group in groups)
        return [normalise(prompt + self._spell(new)) for new in chosen]

    def _encode_prompt(self, prompt: str) -> list[int]:
        [given] = self._tokenizer.encode([normalise(as_text(prompt, "The prompt"))])
        if len(given) > MAX_TOKENS:
            raise UserError(f"The prompt has {len(given):,} tokens; the limit is {MAX_TOKENS:,}.")
        if len(given) >= self._window:
            log.warning("The prompt has %d tokens, and the model reads only its code and the "
                        "latest, %d in all.", len(given), self._window)  # fmt: skip
        return given

    def _spell(self, tokens: list[int]) -> str:
        """Return the text that tokens add to a prompt, with ¶ for each end token.

        The prompt is not decoded, since a tokenizer may lose its case, spaces or rare characters.
        `ANCHOR` stands in for it, so that the first token keeps or lacks its space.
        """
        [anchor] = self._tokenizer.encode([ANCHOR])
        texts = [list(anchor)]
        for token in tokens:
            if token == self._model.end:
                texts.append(list(anchor))
            else:
                texts[-1].append(token)
        opening, *spelt = self._tokenizer.decode([anchor, *texts])
        text = " ¶ ".join(each.removeprefix(opening) for each in spelt)
        return text.replace("\N{REPLACEMENT CHARACTER}", "")  # bytes that make no whole character

    def _encode_banned(self, banned: Iterable[str]) -> set[tuple[int, ...]]:
        """Return the tokens of each phrase, at the start of a text and after a space."""
        if isinstance(banned, str) or not isinstance(banned, Iterable):
            raise UserError(f"banned takes a list of words or phrases; got {banned!r}.")
        spellings = []
        for phrase in banned:
            if not (isinstance(phrase, str) and phrase.strip()):
                raise UserError(f"Only a word or a phrase can be banned; got {phrase!r}.")
            spellings += [space + normalise(as_text(phrase, "--ban")) for space in ("", " ")]
        return {tuple(ids) for ids in self._tokenizer.encode(spellings) if ids}

    def _rule(self, penalty: Penalty, banned: Sequence[str]) -> Rule:
        """Return the rule that penalises repeats, and forbids codes, banned words and no text."""
        phrases = self._encode_banned(banned)
        end = self._model.end

        def rule(logits: Tensor, history: Tensor) -> Tensor:
            # An end token is no repeat: a penalty on it would keep the text from ending.
            logits = penalty(logits, history.masked_fill(history == end, LEFT_PAD)).clone()
            logits[:, self._forbidden] = -torch.inf
            for *before, last in {*phrases, (end, end)}:
                if (count := len(before)) <= history.size(1):
                    begun = history[:, history.size(1) - count :] == history.new_tensor(before)
                    logits[begun.all(1), last] = -torch.inf
            return logits

        return rule

    def _speculate(
        self,
        draft: "Writer",
        start: list[int],
        limit: int,
        rules: Sequence[Rule],
        generator: torch.Generator,
    ) -> list[int]:
        """Sample as many of `limit` tokens as both windows hold, distributed as without a draft."""
        if (draft._tokenizer.names, draft.codes) != (self._tokenizer.names, self.codes):
            raise UserError(
                "The draft has other tokens or codes than the model. Train both on the same text, "
                "with the same --vocabulary."
            )
        limit = min(limit, min(self._window, draft._window) - len(start))
        if limit < 1:
            log.warning("The draft is not used, since the prompt fills the window.")
            return []
        prompt = torch.tensor([start], device=self._model.device)
        target, drafter = (_Ruled(each._model, prompt, limit, rules) for each in (self, draft))
        result = speculate(target, drafter, prompt, limit, GUESSES, generator)
        log.info("The model accepted %d of %d drafted tokens.", result.accepted, result.judged)
        return result.tokens


def _check_kind(name: str, value: object, kind: Any, description: str) -> None:
    if not isinstance(value, kind):
        raise UserError(f"{name} takes {description}; got {reprlib.repr(value)}.")


class _Ruled:
    """A model as `speculate` reads it, with these rules applied at every position."""

    def __init__(
        self, model: CausalModel, prompt: Tensor, limit: int, rules: Sequence[Rule]
    ) -> None:
        self._model, self._rules = Continuation(model, prompt, limit), rules
        self._tokens = prompt[:, :-1]

    def read(self, tokens: Tensor) -> Tensor:
        before, self._tokens = self._tokens.size(1), torch.cat([self._tokens, tokens], dim=1)
        ruled = []
        for seen, logits in enumerate(self._model.read(tokens).unbind(1), before + 1):
            for rule in self._rules:
                logits = rule(logits, self._tokens[:, :seen])
            ruled.append(logits)
        return torch.stack(ruled, dim=1)

    def rewind(self, length: int) -> None:
        self._model.rewind(length)
        self._tokens = self._tokens[:, :length]
