"""Infilling with the masked model, in three orders."""

from typing import Literal

import torch

from genpapers.blm.baselines.masked import MaskedModel
from genpapers.blm.search import BATCH_TOKENS
from genpapers.blm.templates import unfold
from genpapers.search.bans import ban
from genpapers.text.batches import Sentences, map_batches, pad, unpad
from genpapers.text.special import EOS, MASK, UNK

Order = Literal["confident", "left_to_right", "at_once"]


@torch.inference_mode()
def fill(model: MaskedModel, templates: Sentences, order: Order) -> list[list[int]]:
    """Fill templates whose blanks say their lengths: a word a pass, or all in one."""
    masked = [unfold(own, MASK) for own in templates]

    def fill_rows(rows: list[int]) -> Sentences:
        tokens = pad([masked[row] for row in rows]).to(model.embedding.weight.device)
        while (active := (tokens == MASK).any(1)).any():
            part = tokens[active]
            open_ = part == MASK
            if order == "left_to_right":
                open_ &= open_.cumsum(1) == 1
            log_p = ban(model.embedding.logits(model.encode(part)[open_]), (UNK, EOS)).log_softmax(
                -1
            )
            confidence, words = log_p.max(-1)
            guesses = part.masked_scatter(open_, words)
            if order == "confident":
                scores = torch.full_like(part, -torch.inf, dtype=log_p.dtype).masked_scatter(
                    open_, confidence
                )
                best = scores.argmax(1, keepdim=True)
                guesses = part.scatter(1, best, guesses.gather(1, best))
            tokens[active] = guesses
        return unpad(tokens)

    return map_batches(fill_rows, list(map(len, masked)), BATCH_TOKENS)
