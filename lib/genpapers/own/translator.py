"""Translating lines with a model that `train_translator` made."""

import logging
from collections.abc import Iterable, Iterator

from genpapers.backend.device import choose
from genpapers.errors import UserError
from genpapers.glat import NAT, methods
from genpapers.glat.decoding import MAX_SOURCE_TOKENS, Decoding, System
from genpapers.models import translator
from genpapers.models.packed import fix
from genpapers.models.transformer import Size
from genpapers.own import folder, streams
from genpapers.own.lines import File
from genpapers.own.options import check_range
from genpapers.text.subwords import Subwords

BEAM, MASK_PREDICT_PASSES = 5, 4
MOST = 100  # of beams, passes or candidates


def _stored(family: str, count: str | None = None, inputs: str = "uniform") -> dict:
    glancing = count and {"start": 0.5, "end": 0.3, "count": count, "choice": "random"}
    return {"family": family, "inputs": inputs, "glancing": glancing}


# For each name that `--method` takes: the method, and how a model's settings describe it.
METHODS = {
    "at": (methods.AT, _stored("at")),
    "nat": (methods.NAT, _stored("nat")),
    "glat": (methods.GLAT, _stored("nat", "hamming")),
    "mask-predict": (methods.MASK_PREDICT, _stored("nat", "uniform", "mask")),
    "ctc": (methods.CTC, _stored("ctc")),
    "glat-ctc": (methods.GLAT_CTC, _stored("ctc", "hamming")),
}

log = logging.getLogger(__name__)


class Translator:
    """A trained translator, on any device. `report` says how it was trained."""

    def __init__(self, model: File, device: str = "auto") -> None:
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
        """Yield the same lines as they are ready. `name` and `live` are `streams.answers`'s."""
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

        return streams.answers(lines, self._parse, answer, name, live)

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
            ("beam", beam, translator.Translator, "at"),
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
