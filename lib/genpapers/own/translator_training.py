"""Training a translator, by any method of the GLAT paper, on a user's sentence pairs."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from genpapers.backend import mapped
from genpapers.backend.device import Hardware
from genpapers.errors import UserError
from genpapers.glat import CTC, NAT, ctc
from genpapers.glat.decoding import BLANK_PENALTIES, Decoding, Model, System
from genpapers.glat.model import MAX_LENGTH_DIFFERENCE
from genpapers.models.transformer import Size
from genpapers.own import examples, training
from genpapers.own.corpus import Corpus
from genpapers.own.examples import Example, Skipped
from genpapers.own.lines import File
from genpapers.own.options import Options, Recipe
from genpapers.own.subwords import learn_subwords
from genpapers.own.task import Row, Task
from genpapers.own.translator import METHODS

RECIPES = {
    "tiny": Recipe(Size(48, 2, 96, 1, 2), 1000, 2e-2, 512, tokens=150_000, most_epochs=10),
    "small": Recipe(Size(128, 4, 256, 3, 3), 4000, 1e-2, 2048, tokens=2_000_000, most_epochs=30),
    "large": Recipe(Size(256, 4, 1024, 4, 4, 0.2), 8000, 5e-3, 8192, 100_000_000, 20, 0.2),
}
MAX_PAIR_TOKENS = 250  # on either side

Pairs = File | tuple[File, File]  # one table, or a source and a target file


def train_translator(
    files: Pairs,
    out: File,
    options: Options | None = None,
    *,
    method: str = "at",
    valid: Pairs | None = None,
    columns: tuple[str, str] = ("source", "target"),
) -> dict[str, Any]:
    """Train a translator into the folder `out`, and return its report.

    Args:
        files: two aligned files, or one table that has these `columns`.
        method: one of `METHODS`.
        valid: pairs to validate on. Without them, some of `files` are held out.
    """
    options = options or Options()
    if (name := method.lower().replace("_", "-").replace("+", "-")) not in METHODS:
        raise UserError(f"Unknown method {method!r}. Choose from: {', '.join(METHODS)}.")
    task = Translation(name, RECIPES[options.size], columns)
    return training.train(task, files, valid, out, options)


class Translation(Task):
    """Both languages share one vocabulary, so that names and numbers can be copied."""

    kind, columns, replay = "translator", 2, True

    def __init__(self, method: str, recipe: Recipe, names: Sequence[str]) -> None:
        self.method, stored = METHODS[method]
        self.recipe, self.names = recipe, names
        self.settings = {"method": stored, "blank_penalty": 0.0, "stretch": 2}

    def read(self, files: Pairs, encoding: str, skipped: Skipped) -> Iterator[Example]:
        if isinstance(files, tuple | list):
            return examples.aligned(*files, encoding, skipped)
        return examples.rows(files, self.names, encoding, skipped)

    def learn(self, corpus: Corpus, entries: int) -> bytes:
        texts = corpus.sample()  # a source, its target, the next source, ...
        self.subwords = learn_subwords(texts, entries)
        # Leave room for outputs of twice the usual ratio, however wordy the target language is.
        sources, targets = (sum(map(len, self.subwords.encode(texts[s::2][:2000]))) for s in (0, 1))
        self.settings["stretch"] = max(2, math.ceil(2 * targets / max(sources, 1) - 0.5))
        return self.subwords.serialised

    def encode(self, examples: Iterable[Example], skipped: Skipped) -> Iterator[Row]:
        for number, source, target in mapped.in_blocks(self._tokenise, examples):
            if not (source and target):
                skipped.add("an empty side", f"line {number}")
            elif max(len(source), len(target)) > MAX_PAIR_TOKENS:
                skipped.add(f"a side longer than {MAX_PAIR_TOKENS} tokens", f"line {number}")
            elif self.method.network is CTC and not _fits_slots(source, target):
                skipped.add("a target that is too long for CTC's slots", f"line {number}")
            elif self.method.network is NAT and not _fits_length_head(source, target):
                reason = f"sides that differ by more than {MAX_LENGTH_DIFFERENCE} tokens"
                skipped.add(reason, f"line {number}")
            else:
                yield source, target

    def build(self, size: Size) -> Model:
        return self.method.build(len(self.subwords), size)

    def score(
        self, model: Model, valid: Sequence[Example], loss: float, hardware: Hardware
    ) -> dict[str, float]:
        """Return greedy decoding's scores. For CTC, keep the blank penalty with the best chrF."""
        # Not at the top: `translate` should not wait for sacrebleu to be imported.
        from genpapers.metrics.bleu import bleu_and_chrf

        sources, targets = zip(*self.encode(valid, Skipped()), strict=True)
        references, scores = self.subwords.decode(targets), {}
        for penalty in BLANK_PENALTIES if self.method.network is CTC else (0.0,):
            system = System(model, Decoding(blank_penalty=penalty), None, self.settings["stretch"])
            outputs = self.subwords.decode(system.translate(sources, hardware.decoding_tokens))
            scores[penalty] = bleu_and_chrf(outputs, references)
        best = self.settings["blank_penalty"] = max(scores, key=lambda each: scores[each]["chrf"])
        return scores[best]

    def _tokenise(self, block: list[Example]) -> Iterator[tuple[int, list[int], list[int]]]:
        numbers, pairs = zip(*block, strict=True)
        sources, targets = map(self.subwords.encode, zip(*pairs, strict=True))
        return zip(numbers, sources, targets, strict=True)


def _fits_length_head(source: list[int], target: list[int]) -> bool:
    """Say whether the target's length is among those that can be predicted from the source's."""
    return abs(len(target) - len(source)) <= MAX_LENGTH_DIFFERENCE


def _fits_slots(source: list[int], target: list[int]) -> bool:
    """Say whether each token has a slot, with a blank between any two that are the same."""
    repeats = sum(token == target[place] for place, token in enumerate(target[1:]))
    return len(target) + repeats <= ctc.SLOTS_PER_SOURCE_TOKEN * len(source)
