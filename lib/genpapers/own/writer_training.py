"""Training a CTRL model on a user's coded texts, from nothing or from GPT-2.

Each code is a token of its own, after the tokenizer's last. So no text can be taken for a code.
"""

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from genpapers.backend import hub
from genpapers.backend.device import Hardware
from genpapers.ctrl.model import CTRL, tune_top_blocks
from genpapers.errors import UserError
from genpapers.files import sha256
from genpapers.models import gpt2
from genpapers.models.causal import CausalModel, LanguageModel
from genpapers.models.transformer import Size
from genpapers.own import examples, training
from genpapers.own.corpus import Corpus
from genpapers.own.examples import Example, Skipped
from genpapers.own.lines import File, as_text
from genpapers.own.options import Options, Recipe
from genpapers.own.subwords import learn_subwords
from genpapers.own.task import Row, Task
from genpapers.text import pretrained
from genpapers.text.special import EOS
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


def train_ctrl(
    texts: File,
    out: File,
    options: Options | None = None,
    *,
    start: File | None = None,
    valid: File | None = None,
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
    task = CtrlTask(options.size, columns, paragraphs, code)
    if start is not None:
        if options.vocabulary:
            raise UserError("GPT-2 brings its own vocabulary, so leave --vocabulary out.")
        source = STARTS.get(str(start)) or str(Path(start).expanduser().as_posix())
        task = TuningTask(options.size, columns, paragraphs, code, pretrained.locate(source))
    return training.train(task, texts, valid, out, options)


class CtrlTask(Task):
    """Trains our own language model on chunks of `window` tokens, each after its code."""

    kind, coded = "ctrl", True
    tokenizer: Subwords | pretrained.Tokenizer

    def __init__(self, size: str, names: Sequence[str], paragraphs: bool, code: str | None) -> None:
        self.recipe, self.window = RECIPES[size], WINDOWS[size]
        self.names, self.paragraphs, self.only_code = names, paragraphs, code
        self.before_code: list[int] = []
        self.settings = {"gpt2": None, "end": EOS, "reads": self.window}

    def read(self, files: File, encoding: str, skipped: Skipped) -> Iterator[Example]:
        if code := normalise(as_text(self.only_code or "", "--code")):
            texts = examples.texts(files, encoding, self.paragraphs, self.names[1])
            return ((number, (code, text)) for number, (text,) in texts)
        if (path := Path(files).expanduser()).is_dir():
            return examples.coded_texts(path, encoding, self.paragraphs, skipped, self.names[1])
        return examples.rows(files, self.names, encoding, skipped)

    def learn(self, corpus: Corpus, entries: int) -> bytes:
        self.tokenizer = learn_subwords(corpus.sample(), entries)
        self.settings |= {"codes": corpus.codes, "first_code": len(self.tokenizer)}
        return self.tokenizer.serialised

    def encode(self, examples: Iterable[Example], skipped: Skipped) -> Iterator[Row]:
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


class TuningTask(CtrlTask):
    """Trains only the top blocks of a GPT-2, which then learn what each new token asks for."""

    def __init__(
        self, size: str, names: Sequence[str], paragraphs: bool, code: str | None, start: Path
    ) -> None:
        super().__init__(size, names, paragraphs, code)
        model, self.start, self.tokenizer = gpt2.load(start), start, pretrained.Tokenizer(start)
        checksums = " ".join(map(sha256, hub.weight_files(start)))
        self.window = min(self.window, model.context - 1)
        self.before_code = [model.start]  # `codes.lead` says why
        self.recipe = Recipe(model.size, 0, 5e-4, 528, TUNING_TOKENS[size], 2, weight_decay=0.01)
        self.settings = {
            "gpt2": {"context": model.context, "sha256": checksums},
            "end": model.end,
            "reads": min(GPT2_WINDOW, model.context),
            "first_code": len(model.words.weight),
        }

    def learn(self, corpus: Corpus, entries: int) -> bytes:
        self.settings["codes"] = corpus.codes
        return self.tokenizer.serialised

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
