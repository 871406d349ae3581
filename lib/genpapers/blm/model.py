"""The Blank Language Model, and its length-aware form."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.blm.canvas import collapse, hidden_beside
from genpapers.models.attention import padding_mask
from genpapers.models.lexicon import Lexicon
from genpapers.models.transformer import Encoder, Size
from genpapers.text.special import BLANK, EOS, PAD, UNK


class Bidirectional(nn.Module):
    """An encoder that reads a whole canvas, and a word head that is tied to its embeddings."""

    def __init__(self, vocabulary: int, size: Size) -> None:
        super().__init__()
        self.lexicon = Lexicon(vocabulary, size.width, emits=(UNK, EOS))
        self.encoder = Encoder(size)

    def embed(self, tokens: Tensor) -> Tensor:
        """Embed (...) entries as (..., width). All blanks look alike."""
        return self.lexicon.frequent(tokens.masked_fill(tokens < 0, BLANK))

    def encode(self, canvas: Tensor) -> Tensor:
        """Return z, the state of each entry of (batch, time). A blank takes one position."""
        inputs = self.embed(canvas)
        return self.encoder(inputs, padding_mask(canvas != PAD, inputs.dtype))

    def word_log_probs(self, states: Tensor, entries: Tensor, words: Tensor) -> Tensor:
        """Return log softmax(W z)[word] for pairs of a row of `states` and a word.

        The words that one blank hides share its softmax, which is the model's largest cost.
        """
        used, which = entries.unique(return_inverse=True)
        return self.lexicon.logits(states[used]).log_softmax(-1)[which, words].float()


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

    def __init__(self, vocabulary: int, size: Size, splits: int = 4) -> None:
        super().__init__(vocabulary, size)
        self.location = nn.Linear(size.width, 1, bias=False)
        self.split = nn.Sequential(
            nn.Linear(2 * size.width, 2 * size.width), nn.ReLU(), nn.Linear(2 * size.width, splits)
        )

    def action_log_probs(self, tokens: Tensor, hidden: Tensor, scored: Tensor) -> Tensor:
        r"""Return :math:`\log p(b \mid c) + \log p(w \mid c, b) + \log p(l, r \mid c, b, w)`."""
        canvas, covered_by = collapse(tokens, hidden)
        states = self.encode(canvas)  # (batch, canvas length, width)
        rows = scored.nonzero()[:, 0]  # from here on, one entry for each scored word
        blanks, words = covered_by[scored], tokens[scored]
        splits = self.split_of(*(side[scored] for side in hidden_beside(hidden)))

        where = self.location_log_probs(canvas, states)[rows, blanks]
        what = self.word_log_probs(states.flatten(0, 1), rows * canvas.size(1) + blanks, words)
        around = self.split_log_probs(states[rows, blanks], words, -canvas[rows, blanks])
        actions = where + what + around.gather(1, splits[:, None])[:, 0]
        return F.pad(actions.new_zeros(tokens.shape).masked_scatter(scored, actions), (0, 1))

    def location_log_probs(self, canvas: Tensor, states: Tensor) -> Tensor:
        """Return log softmax(u z_b), over the blanks only, as (batch, canvas length)."""
        scores = self.location(states)[..., 0].float()
        return scores.masked_fill(canvas >= 0, torch.finfo(scores.dtype).min).log_softmax(-1)

    def split_log_probs(self, states: Tensor, words: Tensor, sizes: Tensor) -> Tensor:
        """Return log softmax(MLP(z_b, w)), as (..., splits), for blanks that hide `sizes` words."""
        logits = self.split(torch.cat([states, self.embed(words)], dim=-1)).float()
        return logits.masked_fill(~self.possible(sizes), -torch.inf).log_softmax(-1)

    def split_of(self, left: Tensor, right: Tensor) -> Tensor:
        """Return the third head's class, 2l + r, when so many words remain on either side."""
        return 2 * (left > 0) + (right > 0)

    def sides(self, split: int, size: int) -> tuple[int, int]:
        """Undo `split_of`: return the sizes of the new blanks, where 0 is no blank."""
        return divmod(split, 2)

    def possible(self, sizes: Tensor, spare: Tensor | None = None) -> Tensor:
        """Say which splits can be taken, if only `spare` more words than blanks may be written."""
        opened = sizes.new_tensor([0, 1, 1, 2])
        return opened <= (2 if spare is None else spare[..., None])


class LengthBLM(BLM):
    """L-BLM: a blank says how many tokens it hides, and the third head says how many go left."""

    def __init__(self, vocabulary: int, size: Size, longest: int) -> None:
        super().__init__(vocabulary, size, splits=longest)
        self.longest = longest
        self.lengths = Lexicon(longest + 1, size.width)  # a blank may hide the whole text

    def embed(self, tokens: Tensor) -> Tensor:
        return super().embed(tokens) + self.lengths.frequent((-tokens).clamp_min(0))

    def split_of(self, left: Tensor, right: Tensor) -> Tensor:
        return left

    def sides(self, split: int, size: int) -> tuple[int, int]:
        return split, size - 1 - split

    def possible(self, sizes: Tensor, spare: Tensor | None = None) -> Tensor:
        return torch.arange(self.longest, device=sizes.device) < sizes[..., None]
