"""A system: a trained model and a way to decode with it."""

from dataclasses import dataclass

import torch

from genpapers.errors import UserError
from genpapers.glat import ctc, decoding
from genpapers.glat.methods import Model
from genpapers.glat.model import OnePass
from genpapers.models.attention import MAX_POSITIONS
from genpapers.models.translator import Translator, translate
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Sentences, map_batches, pad, unpad

MAX_SOURCE_TOKENS = 500


@dataclass(frozen=True)
class Decoding:
    """How to decode. The defaults are greedy search for AT, and a single pass for the others."""

    beam: int = 1  # AT's beam width
    passes: int = 1  # Mask-Predict's passes
    candidates: int = 1  # NPD's lengths
    blank_penalty: float = 0.0  # taken from CTC's logit for a blank


@dataclass(frozen=True)
class System:
    """Translates token ids. With no reranker, NPD ranks by the model's own scores."""

    model: Model
    how: Decoding = Decoding()
    reranker: Translator | None = None
    stretch: int = 2  # the most tokens that AT may write for each token of the source

    def limit(self, source_tokens: int) -> int:
        """Return the length at which AT's output is cut."""
        return min(self.stretch * source_tokens + 10, MAX_POSITIONS)

    def translate(
        self, sources: Sentences, batch_tokens: int, lengths: list[int] | None = None
    ) -> list[list[int]]:
        """Translate any number of sentences, in order. `lengths` replace the predicted lengths."""
        sizes = [len(source) for source in sources]
        if (longest := max(sizes, default=0)) > MAX_SOURCE_TOKENS:
            raise UserError(
                f"Sentence {sizes.index(longest) + 1} has {longest} tokens, and the limit is "
                f"{MAX_SOURCE_TOKENS}. Split it into shorter sentences."
            )

        def translate_rows(rows: list[int]) -> list[list[int]]:
            given = None if lengths is None else [lengths[row] for row in rows]
            return self.translate_batch([sources[row] for row in rows], given)

        return map_batches(translate_rows, sizes, batch_tokens)

    @torch.inference_mode()
    def translate_batch(
        self, sources: Sentences, lengths: list[int] | None = None
    ) -> list[list[int]]:
        """Translate sentences as one batch. None of them may be empty."""
        source = pad(sources).to(self.model.embedding.weight.device)
        if isinstance(self.model, OnePass):
            return unpad(self._fill_slots(self.model, source, lengths))
        limits = [self.limit(len(sentence)) for sentence in sources]  # its own, not the batch's
        strategy = Strategy(beam=self.how.beam, narrowing=self.how.beam > 1)
        return translate(self.model, source, limits, strategy)

    def _fill_slots(
        self, model: OnePass, source: torch.Tensor, given: list[int] | None
    ) -> torch.Tensor:
        encoded, how = model.read(source), self.how
        if model.ctc:
            return ctc.collapse(decoding.ctc_slots(model, encoded, how.blank_penalty))
        if how.candidates > 1:
            return decoding.noisy_parallel(
                model, encoded, how.candidates, how.passes, self.reranker
            )
        lengths = model.predict_lengths(encoded) if given is None else source.new_tensor(given)
        return decoding.fill(model, encoded, lengths, how.passes)
