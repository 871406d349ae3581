"""A CTRL model of a user's coded texts: training it, and writing by any decoder of the survey.

Each code is a token of its own, after the tokenizer's last. So no text can be taken for a code.
"""

import itertools
import logging
import math
import random
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from genpapers.backend import hub
from genpapers.backend.device import Hardware, choose
from genpapers.ctrl.codes import lead
from genpapers.ctrl.model import CTRL, SlidingWindow, check_code, tune_top_blocks
from genpapers.ctrl.penalty import Penalty
from genpapers.decoding.mbr import minimum_bayes_risk
from genpapers.decoding.speculative import speculate
from genpapers.errors import UserError
from genpapers.files import sha256
from genpapers.models import gpt2
from genpapers.models.causal import CausalModel, LanguageModel
from genpapers.models.continuation import Continuation
from genpapers.models.packed import fix
from genpapers.models.transformer import Size
from genpapers.own import examples, folder
from genpapers.own.corpus import SpooledCorpus
from genpapers.own.examples import Example, Skipped
from genpapers.own.lines import FileName, as_text
from genpapers.own.options import Options, Recipe, check_range, check_seed
from genpapers.own.training import Encoded, Trainer, train
from genpapers.own.units import learn_subwords
from genpapers.search.steps import NOTHING, Prefixes, Rule
from genpapers.search.strategy import Strategy
from genpapers.text import pretrained
from genpapers.text.pretrained import Tokenizer
from genpapers.text.special import EOS, UNK
from genpapers.text.subwords import Subwords, normalise

RECIPES = {
    "tiny": Recipe(Size(48, 4, 64, 0, 2), 1000, 2e-2, 1040, tokens=200_000, most_epochs=8),
    "small": Recipe(Size(128, 2, 256, 0, 4), 4000, 6e-3, 2080, tokens=3_000_000, most_epochs=8),
    "large": Recipe(Size(384, 6, 1536, 0, 6, 0.1), 8000, 3e-3, 8256, 100_000_000, 10, 0.2),
}
WINDOWS = {"tiny": 64, "small": 64, "large": 128}
TUNING_TOKENS = {"tiny": 5000, "small": 100_000, "large": 10_000_000}
GPT2_WINDOW = 256  # it has learnt longer texts than our chunks, so it need not slide so soon
STARTS = {name.partition("/")[2]: name for name in pretrained.GPT2S}

MAX_TOKENS = 10_000  # of a prompt, and of what is written after it
MAX_SAMPLES, MAX_BEAM = 1000, 100
BATCH_ROWS = 32
NUCLEUS = 0.9  # where samples are wanted, and no rule is named
GUESSES = 4  # that a draft makes for each pass of the model
ANCHOR = "a."  # any text will do: see `Writer._spell`

log = logging.getLogger(__name__)


def train_ctrl(
    texts: FileName,
    out: FileName,
    options: Options | None = None,
    *,
    start: FileName | None = None,
    valid: FileName | None = None,
    columns: tuple[str, str] = ("code", "text"),
    paragraphs: bool = False,
    code: str | None = None,
) -> dict[str, Any]:
    """Train a model that writes under a code into the folder `out`, and return its report.

    Args:
        texts: a table that has these `columns`, or a folder with a folder or a file for each code.
            Those files have one text a line; or, with `paragraphs`, blank lines between texts.
        start: "distilgpt2", "gpt2" or a folder with a GPT-2, whose top blocks are then tuned.
        valid: texts to validate on. Without them, some of `texts` are held out.
        code: `texts` is one plain file instead, all of which has this code.
    """
    options = options or Options()

    def read(file: FileName, skipped: Skipped) -> Iterator[Example]:
        if only_code := normalise(as_text(code or "", "--code")):
            uncoded = examples.texts(file, options.encoding, paragraphs, columns[1])
            return ((number, (only_code, text)) for number, (text,) in uncoded)
        if (path := Path(file).expanduser()).is_dir():
            return examples.coded_texts(path, options.encoding, paragraphs, skipped, columns[1])
        return examples.rows(file, columns, options.encoding, skipped)

    if start is None:
        return train(CtrlTrainer(options.size), read, texts, valid, out, options)
    if options.vocabulary:
        raise UserError("GPT-2 brings its own vocabulary, so leave --vocabulary out.")
    gpt2_folder = pretrained.locate(STARTS.get(str(start)) or Path(start).expanduser().as_posix())
    return train(GPT2Tuner(options.size, gpt2_folder), read, texts, valid, out, options)


class CtrlTrainer(Trainer):
    """Trains our own language model on chunks of `window` tokens, each after its code."""

    kind, coded = "ctrl", True

    def __init__(self, size: str) -> None:
        self.recipe, self.window = RECIPES[size], WINDOWS[size]
        self.before_code: list[int] = []
        self.settings = {"gpt2": None, "end": EOS, "reads": self.window}

    def learn(self, corpus: SpooledCorpus, entries: int) -> None:
        self.tokenizer = learn_subwords(corpus.sample(), entries)
        self.settings |= {"codes": corpus.codes, "first_code": len(self.tokenizer)}

    def encode(self, examples: Iterable[Example], skipped: Skipped) -> Iterator[Encoded]:
        codes = self._codes()
        streams = {code: Chunks(self.window, self.settings["end"]) for code in codes}
        for number, (code, text) in examples:
            if code not in streams:
                raise UserError(f"Validation, line {number}: no training text has the code {code}.")
            [tokens] = self.tokenizer.encode([text])
            yield from ((codes[code] + chunk,) for chunk in streams[code].add(tokens))
        for code, stream in streams.items():
            yield from ((codes[code] + chunk,) for chunk in stream.rest())

    def build(self, size: Size) -> CTRL:
        return CTRL(self._language_model(size), self.tokenizer, self._codes(), self.window)

    def network(self, model: CTRL) -> CausalModel:
        return model.language_model

    def validation_loss(
        self,
        model: CTRL,
        valid: Sequence[Example],
        batch_tokens: int,
        most_batches: int,
        hardware: Hardware,
    ) -> float:
        """Score each text alone, and each of its tokens once, its end included.

        Training's chunks would not do: they repeat text, and a repeat is easy to predict.
        """
        codes, end, step = self._codes(), self.settings["end"], max(self.window - 1, 1)
        pieces = []  # a code, and tokens of which all but the first are predicted
        for _, (code, text) in valid:
            tokens = [end, *self.tokenizer.encode([text])[0], end]
            pieces += [(code, tokens[at : at + step + 1]) for at in range(0, len(tokens) - 1, step)]
        random.Random(0).shuffle(pieces)
        prompts, texts, codes_read, room = [], [], set(), batch_tokens * most_batches
        for code, tokens in pieces:
            if room > 0 or code not in codes_read:
                prompts.append([*codes[code], tokens[0]])
                texts.append(tokens[1:])
                codes_read.add(code)
                room -= len(tokens) - 1
        scores = model.language_model.log_probabilities(prompts, texts)
        return -sum(map(sum, scores)) / sum(map(len, texts))

    def score(
        self, model: CTRL, valid: Sequence[Example], loss: float, hardware: Hardware
    ) -> dict[str, float]:
        return {"perplexity": math.exp(min(loss, 100))}

    def _language_model(self, size: Size) -> CausalModel:
        return LanguageModel(self.settings["first_code"] + len(self.settings["codes"]), size)

    def _codes(self) -> dict[str, list[int]]:
        """Return the tokens that stand before each code's text."""
        numbered = enumerate(self.settings["codes"], self.settings["first_code"])
        return {code: [*self.before_code, token] for token, code in numbered}


class GPT2Tuner(CtrlTrainer):
    """Trains only the top blocks of a GPT-2, which then learn what each new token asks for."""

    def __init__(self, size: str, start: Path) -> None:
        model, self.start, self.tokenizer = gpt2.load(start), start, Tokenizer(start)
        checksums = " ".join(map(sha256, hub.weight_files(start)))
        self.window = min(WINDOWS[size], model.context - 1)
        self.before_code = [model.start]  # `lead` says why
        self.recipe = Recipe(model.size, 0, 5e-4, 528, TUNING_TOKENS[size], 2, weight_decay=0.01)
        self.settings = {
            "gpt2": {"context": model.context, "sha256": checksums},
            "end": model.end,
            "reads": min(GPT2_WINDOW, model.context),
            "first_code": len(model.words.weight),
        }

    def learn(self, corpus: SpooledCorpus, entries: int) -> None:
        self.settings["codes"] = corpus.codes

    def _language_model(self, size: Size) -> CausalModel:
        """A code starts as the mean of its name's tokens, with noise to tell 1 from 2."""
        model = gpt2.load(self.start)
        words = model.words.weight.detach()
        names = self.tokenizer.encode(f" {code}" for code in self.settings["codes"])
        means = torch.stack([words[tokens].mean(0) for tokens in names])
        codes = means + words.std() * torch.randn_like(means)
        model.words = nn.Embedding.from_pretrained(torch.cat([words, codes]))
        return tune_top_blocks(model)


class Chunks:
    """Cuts one code's texts, with an end token between them, into whole chunks to train on.

    Writing starts after an end token, so where a text starts in a chunk's second half, the next
    chunk goes back to there. The last chunk is filled up from the first text.

    >>> chunks = Chunks(4, end=0)
    >>> [*chunks.add([1, 2]), *chunks.add([3, 4, 5, 6]), *chunks.rest()]
    [[0, 1, 2, 0], [0, 3, 4, 5], [6, 0, 1, 2]]
    """

    def __init__(self, length: int, end: int) -> None:
        self._length, self._end = length, end
        self._waiting, self._opening = [end], list[int]()

    def add(self, text: list[int]) -> Iterator[list[int]]:
        """Yield the chunks that one more text completes."""
        self._opening += [*text, self._end][: self._length - len(self._opening)]
        tokens, start = [*self._waiting, *text, self._end], 0
        while len(chunk := tokens[start : start + self._length]) == self._length:
            yield chunk
            late = range(self._length - 1, self._length // 2 - 1, -1)
            start += next((at for at in late if chunk[at] == self._end), self._length)
        self._waiting = tokens[start:]

    def rest(self) -> Iterator[list[int]]:
        """Yield a last chunk, if any text is in none yet."""
        if len(self._waiting) > 1:
            more = itertools.chain(self._waiting, itertools.cycle(self._opening))
            yield list(itertools.islice(more, self._length))


class Writer:
    """A trained CTRL model, on any device. `codes` are those that it knows."""

    def __init__(self, model: FileName, device: str = "auto") -> None:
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
                tuned = gpt2.GPT2(entries, size, settings["gpt2"]["context"], settings["end"])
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
        coded = lead(self._model, [self._first_code + self.codes.index(code)])
        start, rule = [*coded, self._model.end, *given], self._rule(penalty or Penalty(), banned)

        def write(start: list[int], limit: int, rows: int) -> list[list[int]]:
            batch = torch.tensor([start] * rows, device=self._model.device)
            window = SlidingWindow(self._model, batch, self._window, kept=len(coded))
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
            logits = penalty(logits, history.masked_fill(history == end, NOTHING)).clone()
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
