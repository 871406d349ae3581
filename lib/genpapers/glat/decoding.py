"""Decoding with a one-pass model. Nothing here sees a reference, and nothing glances.

Every function takes and returns tokens as (batch, time), with padding where there is no token.
"""

import torch
from torch import Tensor

from genpapers.backend.device import argmax
from genpapers.glat import ctc
from genpapers.glat.glancing import choose_slots
from genpapers.glat.model import Encoded, OnePass, make_slots
from genpapers.models.translator import Translator
from genpapers.text.special import BLANK, PAD


def one_pass(model: OnePass, encoded: Encoded, lengths: Tensor) -> Tensor:
    r"""Take :math:`y_t = \arg\max_y p(y \mid X)` in all slots at once."""
    slots = make_slots(lengths)  # (batch, longest), false beyond a sentence's own length
    states = model.decode(encoded, model.decoder_inputs(encoded, slots), slots)
    return model.embedding.best(states).masked_fill(~slots, PAD)


def ctc_slots(model: OnePass, encoded: Encoded, blank_penalty: float) -> Tensor:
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
    model: OnePass, encoded: Encoded, lengths: Tensor, passes: int
) -> tuple[Tensor, Tensor]:
    r"""Decode, hide the least likely tokens, and predict those again (Ghazvininejad et al., 2019).

    After pass i of I, :math:`\lfloor T (1 - i / I) \rfloor` tokens are hidden.

    Returns:
        The tokens, and the log-probability that each had when it was last predicted.
    """
    slots = make_slots(lengths)
    inputs = model.decoder_inputs(encoded, slots)
    tokens = torch.full_like(slots, PAD, dtype=torch.long)
    scores = torch.zeros_like(slots, dtype=torch.float32)
    hidden = slots
    for done in range(passes):
        if done:
            hidden = choose_slots(lengths * (passes - done) // passes, slots, priority=-scores)
        states = model.decode(encoded, model.reveal(inputs, tokens, slots & ~hidden), slots)[hidden]
        tokens[hidden], scores[hidden] = model.embedding.best_with_log_probability(states)
    return tokens, scores


def fill(model: OnePass, encoded: Encoded, lengths: Tensor, passes: int) -> Tensor:
    """Decode in any number of passes. A single one needs no scores, and is quicker without."""
    if passes == 1:
        return one_pass(model, encoded, lengths)
    return mask_predict(model, encoded, lengths, passes)[0]


def length_candidates(
    model: OnePass, encoded: Encoded, count: int, passes: int, reranker: Translator | None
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
        tokens = fill(model, encoded.select(rows), lengths, passes)  # (batch × count, time)
        memory = reranker.memory(encoded.tokens).select(rows)
        states, scored = reranker.teacher_force(memory, tokens)  # the tokens, and EOS
        scores = reranker.embedding.log_probability(states, scored)
    means = scores.masked_fill(scored == PAD, 0).sum(1) / (scored != PAD).sum(1)
    return tokens.view(batch, count, -1), means.view(batch, count)


def noisy_parallel(
    model: OnePass, encoded: Encoded, count: int, passes: int, reranker: Translator | None
) -> Tensor:
    """Noisy parallel decoding (NPD): keep the best of `count` lengths."""
    tokens, scores = length_candidates(model, encoded, count, passes, reranker)
    return tokens[torch.arange(len(tokens), device=tokens.device), scores.argmax(1)]
