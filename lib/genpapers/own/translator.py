"""A translator of a user's sentence pairs, by any method of the GLAT paper: training and use."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from genpapers.backend import mapped
from genpapers.backend.device import Hardware, choose
from genpapers.errors import UserError
from genpapers.glat import CTC, NAT, ctc, methods
from genpapers.glat.decoding import BLANK_PENALTIES, MAX_SOURCE_TOKENS, Decoding, Model, System
from genpapers.glat.model import MAX_LENGTH_DIFFERENCE
from genpapers.models.packed import fix
from genpapers.models.transformer import Size
from genpapers.own import examples, folder
from genpapers.own.corpus import SpooledCorpus
from genpapers.own.examples import Example, Skipped
from genpapers.own.lines import FileName, answer_lines
from genpapers.own.options import Options, Recipe, check_range
from genpapers.own.training import Encoded, Trainer, train
from genpapers.own.units import learn_subwords
from genpapers.text.subwords import Subwords

RECIPES = {
    "tiny": Recipe(Size(48, 2, 96, 1, 2), 1000, 2e-2, 512, tokens=150_000, most_epochs=10),
    "small": Recipe(Size(128, 4, 256, 3, 3), 4000, 1e-2, 2048, tokens=2_000_000, most_epochs=30),
    "large": Recipe(Size(256, 4, 1024, 4, 4, 0.2), 8000, 5e-3, 8192, 100_000_000, 20, 0.2),
}
MAX_PAIR_TOKENS = 250  # on either side

Pairs = FileName | tuple[FileName, FileName]  # one table, or a source and a target file

BEAM, MASK_PREDICT_PASSES = 5, 4
MOST = 100  # of beams, passes or candidates

log = logging.getLogger(__name__)


def _as_saved(family: str, count: str | None = None, inputs: str = "uniform") -> dict:
    """Describe a method as a model's settings do."""
    glancing = count and {"start": 0.5, "end": 0.3, "count": count, "choice": "random"}
    return {"family": family, "inputs": inputs, "glancing": glancing}


# For each name that `--method` takes: the method, and its description.
METHODS = {
    "at": (methods.AT, _as_saved("at")),
    "nat": (methods.NAT, _as_saved("nat")),
    "glat": (methods.GLAT, _as_saved("nat", "hamming")),
    "mask-predict": (methods.MASK_PREDICT, _as_saved("nat", "uniform", "mask")),
    "ctc": (methods.CTC, _as_saved("ctc")),
    "glat-ctc": (methods.GLAT_CTC, _as_saved("ctc", "hamming")),
}


def train_translator(
    files: Pairs,
    out: FileName,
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

    def read(pairs: Pairs, skipped: Skipped) -> Iterator[Example]:
        if isinstance(pairs, tuple | list):
            return examples.aligned(*pairs, options.encoding, skipped)
        return examples.rows(pairs, columns, options.encoding, skipped)

    return train(TranslatorTrainer(name, RECIPES[options.size]), read, files, valid, out, options)


class TranslatorTrainer(Trainer):
    """Trains a translator. Its languages share a vocabulary, so that names can be copied."""

    kind, columns, replay = "translator", 2, True

    def __init__(self, method: str, recipe: Recipe) -> None:
        self.method, stored = METHODS[method]
        self.recipe = recipe
        self.settings = {"method": stored, "blank_penalty": 0.0, "stretch": 2}

    def learn(self, corpus: SpooledCorpus, entries: int) -> None:
        texts = corpus.sample()  # a source, its target, the next source, ...
        self.tokenizer = learn_subwords(texts, entries)
        # Leave room for outputs of twice the usual ratio, however wordy the target language is.
        sides = texts[0::2], texts[1::2]
        sources, targets = (sum(map(len, self.tokenizer.encode(side[:2000]))) for side in sides)
        self.settings["stretch"] = max(2, math.ceil(2 * targets / max(sources, 1) - 0.5))

    def encode(self, examples: Iterable[Example], skipped: Skipped) -> Iterator[Encoded]:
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
        return self.method.build(len(self.tokenizer), size)

    def score(
        self, model: Model, valid: Sequence[Example], loss: float, hardware: Hardware
    ) -> dict[str, float]:
        """Return greedy decoding's scores. For CTC, keep the blank penalty with the best chrF."""
        # Not at the top: `translate` should not wait for sacrebleu to be imported.
        from genpapers.metrics.bleu import bleu_and_chrf

        sources, targets = zip(*self.encode(valid, Skipped()), strict=True)
        references, scores = self.tokenizer.decode(targets), {}
        for penalty in BLANK_PENALTIES if self.method.network is CTC else (0.0,):
            system = System(model, Decoding(blank_penalty=penalty), None, self.settings["stretch"])
            outputs = self.tokenizer.decode(system.translate(sources, hardware.decoding_tokens))
            scores[penalty] = bleu_and_chrf(outputs, references)
        best = self.settings["blank_penalty"] = max(scores, key=lambda each: scores[each]["chrf"])
        return scores[best]

    def _tokenise(self, block: list[Example]) -> Iterator[tuple[int, list[int], list[int]]]:
        numbers, pairs = zip(*block, strict=True)
        sources, targets = map(self.tokenizer.encode, zip(*pairs, strict=True))
        return zip(numbers, sources, targets, strict=True)


def _fits_length_head(source: list[int], target: list[int]) -> bool:
    """Say whether the target's length is among those that can be predicted from the source's."""
    return abs(len(target) - len(source)) <= MAX_LENGTH_DIFFERENCE


def _fits_slots(source: list[int], target: list[int]) -> bool:
    """Say whether each token has a slot, with a blank between any two that are the same."""
    repeats = sum(token == target[place] for place, token in enumerate(target[1:]))
    return len(target) + repeats <= ctc.SLOTS_PER_SOURCE_TOKEN * len(source)


class Translator:
    """A trained translator, on any device. `report` says how it was trained."""

    def __init__(self, model: FileName, device: str = "auto") -> None:
        self._hardware = choose(device)
        saved = folder.load(model, "translator")
        self._settings, self._subwords = saved.settings, Subwords(saved.vocabulary)
        [self._method] = [m for m, stored in METHODS.values() if stored == saved.settings["method"]]
        network = self._method.build(len(self._subwords), Size(**saved.settings["size"]))
        self._model = fix(saved.into(network).to(self._hardware.device))
        self.report = self._settings["report"]

    def translate(
        self,
        lines: Iterable[str],
        beam: int | None = None,
        passes: int | None = None,
        candidates: int = 1,
    ) -> list[str]:
        """Return one line for each line, and an empty one for a blank one.

        Args:
            beam: for AT, the beam's width; 1 is greedy. By default 5.
            passes: for NAT, GLAT and Mask-Predict. By default 4 for the last, else 1.
            candidates: for the same three, how many lengths to try.
        """
        return list(self.stream(lines, beam, passes, candidates, live=False))

    def stream(
        self,
        lines: Iterable[str],
        beam: int | None = None,
        passes: int | None = None,
        candidates: int = 1,
        *,
        name: str = "The input",
        live: bool = True,
    ) -> Iterator[str]:
        """Yield each line's translation as soon as it is ready. See `translate` for the search.

        Args:
            name: what an error calls the input.
            live: answer the lines that have come, without waiting for a whole batch of them.
        """
        how = self._decoding(beam, passes, candidates)
        system = System(self._model, how, stretch=self._settings["stretch"])
        # A batch has a row for each of a sentence's beams or candidates.
        budget = self._hardware.decoding_tokens // (1 + how.beam * how.candidates // 8)
        is_at, done = self._method == methods.AT, 0

        def answer(sources: list[list[int]]) -> list[str]:
            nonlocal done
            outputs = system.translate(sources, budget)
            for number, (source, output) in enumerate(zip(sources, outputs, strict=True), done + 1):
                if is_at and len(output) >= system.limit(len(source)):
                    log.warning("%s, line %d: the translation ran on, and is cut.", name, number)
            done += len(sources)
            return self._subwords.decode(outputs)

        return answer_lines(lines, self._parse, answer, name, live)

    def _parse(self, line: str) -> list[int]:
        [tokens] = self._subwords.encode([line])
        if len(tokens) > MAX_SOURCE_TOKENS:
            raise UserError(
                f"it has {len(tokens):,} tokens, and the limit is {MAX_SOURCE_TOKENS}. "
                f"Give one sentence a line."
            )
        return tokens

    def _decoding(self, beam: int | None, passes: int | None, candidates: int) -> Decoding:
        method = self._method
        for name, value, network, takers in (
            ("beam", beam, methods.AT.network, "at"),
            ("passes", passes, NAT, "nat, glat or mask-predict"),
            ("candidates", candidates, NAT, "nat, glat or mask-predict"),
        ):
            check_range(name, value, 1, MOST)
            if value not in (None, 1) and method.network is not network:
                raise UserError(f"--{name} needs a model that was trained with --method {takers}.")
        return Decoding(
            beam=beam or (BEAM if method == methods.AT else 1),
            passes=passes or (MASK_PREDICT_PASSES if method == methods.MASK_PREDICT else 1),
            candidates=candidates,
            blank_penalty=self._settings["blank_penalty"],
        )
