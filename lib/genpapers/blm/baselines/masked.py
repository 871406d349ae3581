"""A masked language model, which must be told how many words each gap holds."""

from collections.abc import Callable

import torch
from torch import Tensor

from genpapers.blm.canvas import hide_at_random
from genpapers.blm.model import Bidirectional
from genpapers.blm.search import BATCH_TOKENS
from genpapers.blm.templates import unfold
from genpapers.errors import UserError, check_rule
from genpapers.search.rules import ban
from genpapers.text.batches import Sentences, map_batches, pad, unpad
from genpapers.text.special import EOS, MASK, UNK


class MaskedModel(Bidirectional):
    """BLM's encoder and word head, with one MASK for each hidden word."""

    def loss(self, tokens: Tensor) -> dict[str, Tensor]:
        """Return the nats per hidden word. The masks are drawn as BLM's are."""
        hidden = hide_at_random(tokens)
        states = self.encode(tokens.masked_fill(hidden, MASK))
        share = (hidden / hidden.sum(1, keepdim=True) / len(tokens))[hidden]  # as in BLM's loss
        right = (states[hidden] * self.embedding(tokens[hidden])).sum(-1) / states.size(-1) ** 0.5
        normaliser = self.embedding.log_normaliser(states[hidden], share)
        return {"loss": normaliser - share @ right.float()}


# An order says which of the masks to fill in this pass. It is given where the masks are, and the
# log-probability of the best word at each, with -infinity elsewhere. All three are (batch, time).
Order = Callable[[Tensor, Tensor], Tensor]


def surest_first(masks: Tensor, confidence: Tensor) -> Tensor:
    """Fill the mask whose best word is likeliest."""
    return torch.zeros_like(masks).scatter(1, confidence.argmax(1, keepdim=True), True)


def left_to_right(masks: Tensor, confidence: Tensor) -> Tensor:
    """Fill the first mask."""
    return masks & (masks.cumsum(1) == 1)


def at_once(masks: Tensor, confidence: Tensor) -> Tensor:
    """Fill every mask, in one pass."""
    return masks


@torch.inference_mode()
def fill(model: MaskedModel, templates: Sentences, order: Order = surest_first) -> list[list[int]]:
    """Fill templates whose blanks say their lengths, in as many passes as the order takes."""
    check_rule("order", order, "masks", "confidence")
    masked = [unfold(template, MASK) for template in templates]

    def fill_rows(rows: list[int]) -> Sentences:
        tokens = pad([masked[row] for row in rows]).to(model.embedding.weight.device)
        while (active := (tokens == MASK).any(1)).any():
            unfinished = tokens[active]
            masks = unfinished == MASK
            logits = model.embedding.logits(model.encode(unfinished)[masks])
            best, words = ban(logits, (UNK, EOS)).log_softmax(-1).max(-1)
            confidence = best.new_full(masks.shape, -torch.inf).masked_scatter(masks, best)
            if not (chosen := order(masks, confidence) & masks).any():
                raise UserError("An order must choose at least one of the masks in each pass.")
            tokens[active] = unfinished.masked_scatter(masks, words).where(chosen, unfinished)
        return unpad(tokens)

    return map_batches(fill_rows, list(map(len, masked)), BATCH_TOKENS)
