"""Decoding with a non-autoregressive model. Nothing here sees a reference, and nothing glances.

Tokens are (batch, time), with padding where there is no token, and `lengths` are (batch,).
`System` translates plain lists of ids, with these functions or with the autoregressive model (AT).
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from genpapers.backend.device import argmax
from genpapers.errors import UserError
from genpapers.glat import ctc
from genpapers.glat.glancing import choose_slots
from genpapers.glat.inputs import Encoded
from genpapers.glat.model import NAT, make_slots
from genpapers.models.transformer import MAX_POSITIONS
from genpapers.models.translator import Translator, translate
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Sentences, map_batches, pad, unpad
from genpapers.text.special import BLANK, PAD

MAX_SOURCE_TOKENS = 500
BLANK_PENALTIES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0)  # those that validation chooses from
NPD_CANDIDATES = 7

Model = Translator | NAT | ctc.CTC


def one_pass(model: NAT, encoded: Encoded, lengths: Tensor) -> Tensor:
    r"""Take :math:`y_t = \arg\max_y p(y \mid X)` in all slots at once."""
    slots = make_slots(lengths)  # (batch, longest), false beyond a sentence's own length
    states = model.decode(encoded, model.decoder_inputs(encoded, slots), slots)
    return model.embedding.best(states).masked_fill(~slots, PAD)


def ctc_slots(model: ctc.CTC, encoded: Encoded, blank_penalty: float) -> Tensor:
    """Fill twice as many slots as the source has tokens; `ctc.collapse` makes them a sentence.

    Our addition: a word whose slot is in doubt spreads its probability over several, and can lose
    each of them to the blank. Lowering the blank's logit by `blank_penalty` brings such words back.
    """
    slots = make_slots(ctc.SLOTS_PER_SOURCE_TOKEN * encoded.lengths)
    states = model.decode(encoded, model.decoder_inputs(encoded, slots), slots)
    tokens = []
    for logits in model.embedding.logits_in_parts(states):
        logits[:, BLANK].sub_(blank_penalty)
        tokens.append(argmax(logits))
    return torch.cat(tokens).view(slots.shape).masked_fill(~slots, PAD)


def mask_predict(
    model: NAT, encoded: Encoded, lengths: Tensor, passes: int
) -> tuple[Tensor, Tensor]:
    r"""Decode, mask the least likely tokens, and predict those again (Ghazvininejad et al., 2019).

    After pass i of I, :math:`\lfloor T (1 - i / I) \rfloor` of a sentence's T tokens are masked.

    Returns:
        The tokens, and each one's log-probability when it was last predicted; both (batch, time).
    """
    slots = make_slots(lengths)
    inputs = model.decoder_inputs(encoded, slots)
    tokens = torch.full_like(slots, PAD, dtype=torch.long)
    scores = torch.zeros_like(slots, dtype=torch.float32)
    masked = slots  # the first pass predicts every slot
    for done in range(passes):
        if done:
            masked = choose_slots(lengths * (passes - done) // passes, slots, priority=-scores)
        states = model.decode(encoded, model.reveal(inputs, tokens, slots & ~masked), slots)[masked]
        tokens[masked], scores[masked] = model.embedding.best_with_log_probability(states)
    return tokens, scores


def in_passes(model: NAT, encoded: Encoded, lengths: Tensor, passes: int) -> Tensor:
    """Decode in any number of passes. A single one needs no scores, and is quicker without."""
    if passes == 1:
        return one_pass(model, encoded, lengths)
    return mask_predict(model, encoded, lengths, passes)[0]


def length_candidates(
    model: NAT, encoded: Encoded, count: int, passes: int, reranker: Translator | None
) -> tuple[Tensor, Tensor]:
    """Decode each source at `count` lengths around the predicted one, and score every output.

    The score is the mean log-probability of a token, since a sum would favour short outputs. It is
    the reranker's, which reads a whole candidate in one pass, or else the model's own.

    Returns:
        Tokens (batch, count, time) and scores (batch, count).
    """
    batch, device = len(encoded.tokens), encoded.tokens.device
    offsets = torch.arange(count, device=device) - count // 2
    lengths = (model.predict_lengths(encoded)[:, None] + offsets).clamp_min(1).flatten()
    rows = torch.arange(batch, device=device).repeat_interleave(count)
    if reranker is None:
        tokens, scores = mask_predict(model, encoded.select(rows), lengths, passes)
        scored = tokens
    else:
        tokens = in_passes(model, encoded.select(rows), lengths, passes)  # (batch × count, time)
        memory = reranker.memory(encoded.tokens).select(rows)
        states, scored = reranker.teacher_force(memory, tokens)  # the tokens, and EOS
        scores = reranker.embedding.log_probability(states, scored)
    means = scores.masked_fill(scored == PAD, 0).sum(1) / (scored != PAD).sum(1)
    return tokens.view(batch, count, -1), means.view(batch, count)


def noisy_parallel(
    model: NAT, encoded: Encoded, count: int, passes: int, reranker: Translator | None
) -> Tensor:
    """Noisy parallel decoding (NPD): keep the best of `count` lengths."""
    tokens, scores = length_candidates(model, encoded, count, passes, reranker)
    return tokens[torch.arange(len(tokens), device=tokens.device), scores.argmax(1)]


@dataclass(frozen=True)
class Decoding:
    """How to decode. The defaults are greedy search for AT, and a single pass for the others."""

    beam: int = 1  # the autoregressive model's beam width
    passes: int = 1  # more than one refines the output, as Mask-Predict does
    candidates: int = 1  # the lengths that noisy parallel decoding (NPD) tries
    blank_penalty: float = 0.0  # taken from CTC's logit for a blank


@dataclass(frozen=True)
class System:
    """A model and a way to decode with it: `System(model).translate(sources)`.

    `reranker` is an autoregressive model that picks among the candidates of noisy parallel
    decoding. With none, the model's own scores pick.
    """

    model: Model
    how: Decoding = Decoding()
    reranker: Translator | None = None
    stretch: int = 2  # the most tokens that AT may write for each token of the source

    def limit(self, source_tokens: int) -> int:
        """Return the length at which AT's output is cut."""
        return min(self.stretch * source_tokens + 10, MAX_POSITIONS)

    def translate(
        self, sources: Sentences, batch_tokens: int = 2048, lengths: list[int] | None = None
    ) -> list[list[int]]:
        """Translate lists of token ids into lists of token ids, in the same order.

        A batch holds up to `batch_tokens` source tokens. `lengths` replace the predicted lengths.
        """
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
        if not isinstance(self.model, Translator):
            return unpad(self._fill_slots(self.model, source, lengths))
        limits = [self.limit(len(sentence)) for sentence in sources]  # its own, not the batch's
        strategy = Strategy(beam=self.how.beam, narrowing=self.how.beam > 1)
        return translate(self.model, source, limits, strategy)

    def _fill_slots(self, model: NAT | ctc.CTC, source: Tensor, given: list[int] | None) -> Tensor:
        encoded, how = model.encode(source), self.how
        if isinstance(model, ctc.CTC):
            return ctc.collapse(ctc_slots(model, encoded, how.blank_penalty))
        if how.candidates > 1:
            return noisy_parallel(model, encoded, how.candidates, how.passes, self.reranker)
        lengths = model.predict_lengths(encoded) if given is None else source.new_tensor(given)
        return in_passes(model, encoded, lengths, how.passes)
