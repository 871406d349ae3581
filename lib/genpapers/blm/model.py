"""The Blank Language Model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.blm.canvas import collapse, hidden_beside
from genpapers.models.attention import padding_mask
from genpapers.models.embedding import TiedEmbedding
from genpapers.models.transformer import Encoder, Size
from genpapers.text.special import BLANK, EOS, PAD, UNK

# Takes log p of every word, (rows, vocabulary); returns some of those, and their words.
Choose = Callable[[Tensor], tuple[Tensor, Tensor]]


class Bidirectional(nn.Module):
    """An encoder that reads a whole canvas, and a word head that is tied to its embeddings."""

    def __init__(self, vocabulary: int, size: Size) -> None:
        super().__init__()
        self.embedding = TiedEmbedding(vocabulary, size.width, emits=(UNK, EOS))
        self.encoder = Encoder(size)

    def embed(self, tokens: Tensor) -> Tensor:
        """Embed (...) entries as (..., width). All blanks look alike."""
        return self.embedding(tokens.masked_fill(tokens < 0, BLANK))

    def encode(self, canvas: Tensor, places: Tensor | None = None) -> Tensor:
        """Return z for each entry of (batch, time), or at `places`. A blank takes one position."""
        inputs = self.embed(canvas)
        return self.encoder(inputs, padding_mask(canvas != PAD, inputs.dtype), places)


class AnyOrder(Bidirectional, ABC):
    """A model that writes a sentence of n words in n actions, in any of the n! orders."""

    stops: ClassVar[bool]  # whether one more action must end the sentence

    @abstractmethod
    def action_log_probs(self, tokens: Tensor, hidden: Tensor, scored: Tensor) -> Tensor:
        """Return log p(the action that writes word j | the canvas), as (batch, time + 1).

        All arguments are (batch, time). The entry is 0 unless `scored`, a part of `hidden`, holds
        j. The last column is for the action that stops, where a model has one and it is due.
        """


class BLM(AnyOrder):
    """An action picks a blank b, writes a word w, and may open blanks on its left and right."""

    stops = False

    def __init__(self, vocabulary: int, size: Size) -> None:
        super().__init__(vocabulary, size)
        self.location = nn.Linear(size.width, 1, bias=False)
        self.split = nn.Sequential(
            nn.Linear(2 * size.width, 2 * size.width), nn.ReLU(), nn.Linear(2 * size.width, 4)
        )

    def action_log_probs(
        self,
        tokens: Tensor,
        hidden: Tensor,
        scored: Tensor,
        collapse: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] = collapse,
        hidden_beside: Callable[[Tensor], tuple[Tensor, Tensor]] = hidden_beside,
    ) -> Tensor:
        r"""Return :math:`\log p(b \mid c) + \log p(w \mid c, b) + \log p(l, r \mid c, b, w)`."""
        canvas, covered_by = collapse(tokens, hidden)
        states = self.encode(canvas)  # (batch, canvas length, width)
        # From here on, there is one entry for each scored word.
        blanks = scored.nonzero()[:, 0] * canvas.size(1) + covered_by[scored]
        left, right = (side[scored] for side in hidden_beside(hidden))
        where = self.location_log_probs(canvas, states).flatten()[blanks]
        actions = where + self.writing(states.flatten(0, 1), blanks, tokens[scored], left, right)
        return F.pad(actions.new_zeros(tokens.shape).masked_scatter(scored, actions), (0, 1))

    def location_log_probs(self, canvas: Tensor, states: Tensor) -> Tensor:
        """Return log softmax(u z_b), over the blanks only, as (batch, canvas length)."""
        scores = self.location(states)[..., 0].float()
        return scores.masked_fill(canvas >= 0, torch.finfo(scores.dtype).min).log_softmax(-1)

    def writing(
        self, states: Tensor, blanks: Tensor, words: Tensor, left: Tensor, right: Tensor
    ) -> Tensor:
        """Return log p(w, l, r | b) of words that have so many hidden words on either side."""
        splits = 2 * (left > 0) + (right > 0)
        around = self._around(states[blanks], words).gather(1, splits[:, None])[:, 0]
        return self.embedding.shared_log_probabilities(states, blanks, words) + around

    def options(
        self, states: Tensor, sizes: Tensor, spare: Tensor, choose: Choose
    ) -> tuple[Tensor, Tensor]:
        """Return the words that `choose` takes at each blank, and log p(w, split | b) for each.

        Args:
            states: (blanks, width).
            sizes: (blanks,), how many words each hides, if that is known.
            spare: (blanks,), how many blanks the budget has room to open. More get -infinity.

        Returns:
            (blanks, words), and (blanks, words, splits).
        """
        what, words = choose(self.embedding.logits(states).log_softmax(-1))
        around = self._around(states[:, None].expand(*words.shape, -1), words)
        too_many = spare.new_tensor([0, 1, 1, 2]) > spare[:, None, None]
        return words, (what[..., None] + around).masked_fill(too_many, -torch.inf)

    def sides(self, split: int, size: int) -> tuple[int, int]:
        """Return the sizes of the blanks that a split opens, where 0 is no blank."""
        return divmod(split, 2)

    def _around(self, states: Tensor, words: Tensor) -> Tensor:
        """Return log softmax(MLP(z_b, w)), over the four classes 2l + r."""
        return self.split(torch.cat([states, self.embed(words)], dim=-1)).float().log_softmax(-1)
