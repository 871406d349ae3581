"""The Insertion Transformer (Stern et al., 2019), trained on BLM's bound as in the paper."""

import torch
from torch import Tensor, nn

from genpapers.blm.canvas import compact
from genpapers.blm.model import AnyOrder
from genpapers.models.transformer import Size
from genpapers.text.special import BOS, LENGTH, PAD


class InsertionTransformer(AnyOrder):
    """It sees no blanks: it may insert a word between any two, and must also decide to stop."""

    stops = True

    def __init__(self, vocabulary: int, size: Size) -> None:
        super().__init__(vocabulary, size)
        self.gap = nn.Linear(2 * size.width, size.width)
        self.location = nn.Linear(size.width, 1, bias=False)
        self.stop = nn.Linear(size.width, 1)

    def read(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """Return the states of the n + 1 gaps around (batch, n) words, and log p of each.

        One more column of probabilities, the last, is for stopping.
        """
        rows, counts = torch.arange(len(words), device=words.device), (words != PAD).sum(1)
        edge = words.new_full((len(words), 1), BOS)
        framed = torch.cat([edge, words, torch.full_like(edge, PAD)], dim=1)
        framed[rows, counts + 1] = LENGTH  # any spare token will do for the right edge
        states = self.encode(framed)
        gaps = self.gap(torch.cat([states[:, :-1], states[:, 1:]], dim=-1))
        scores = self.location(gaps)[..., 0].masked_fill(framed[:, 1:] == PAD, -torch.inf)
        stop = self.stop(states[rows, counts + 1])
        return gaps, torch.cat([scores, stop], dim=1).float().log_softmax(-1)

    def action_log_probs(self, tokens: Tensor, hidden: Tensor, scored: Tensor) -> Tensor:
        shown = ~hidden & (tokens != PAD)
        gaps, where = self.read(compact(tokens, shown))
        rows, gap = scored.nonzero()[:, 0], shown.cumsum(1)[scored]
        places = rows * gaps.size(1) + gap
        what = self.embedding.shared_log_probabilities(gaps.flatten(0, 1), places, tokens[scored])
        actions = where.new_zeros(tokens.shape).masked_scatter(scored, where[rows, gap] + what)
        return torch.cat([actions, where[:, -1:] * ~hidden.any(1, keepdim=True)], dim=1)
