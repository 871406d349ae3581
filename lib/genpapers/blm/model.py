"""The Blank Language Model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.blm.canvas import collapse, hidden_beside, hide_at_random
from genpapers.blm.likelihood import efficient_loss
from genpapers.models.embedding import TiedEmbedding
from genpapers.models.transformer import Encoder, Size, padding_mask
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

    def encode(self, canvas: Tensor, outputs_at: Tensor | None = None) -> Tensor:
        """Return z for each entry of (batch, time), or only for those in `outputs_at`."""
        inputs = self.embed(canvas)
        return self.encoder(inputs, padding_mask(canvas != PAD, inputs.dtype), outputs_at)


class AnyOrder(Bidirectional, ABC):
    """A model that writes a sentence of n words in n actions, in any of the n! orders."""

    stops: ClassVar[bool]  # whether one more action must end the sentence

    @abstractmethod
    def action_log_probs(self, tokens: Tensor, hidden: Tensor, scored: Tensor) -> Tensor:
        """Return log p(the action that writes word j | the canvas), as (batch, time + 1).

        All arguments are (batch, time). The entry is 0 unless `scored`, a part of `hidden`, holds
        j. The last column is for the action that stops, where a model has one and it is due.
        """

    def hide(self, tokens: Tensor) -> Tensor:
        """Stop a random order at a random step; return which words are still to write."""
        return hide_at_random(tokens)

    def loss(self, tokens: Tensor) -> dict[str, Tensor]:
        """Return minus the bound on log p(x), per word, from one random canvas of each sentence."""
        losses = efficient_loss(self, tokens, self.hide(tokens))
        return {"loss": losses.sum() / (tokens != PAD).sum()}


class BLM(AnyOrder):
    """An action picks a blank b, writes a word w, and may open blanks on its left and right."""

    stops = False

    def __init__(self, vocabulary: int, size: Size) -> None:
        super().__init__(vocabulary, size)
        self.location = nn.Linear(size.width, 1, bias=False)
        self.split = nn.Sequential(
            nn.Linear(2 * size.width, 2 * size.width), nn.ReLU(), nn.Linear(2 * size.width, 4)
        )

    def location_log_probs(self, canvas: Tensor, states: Tensor) -> Tensor:
        r"""Where: choose a blank b of the canvas c, from the state z of each entry.

        .. math:: p(b \mid c) = \mathrm{softmax}_b(u \cdot z_b)
        """
        scores = self.location(states)[..., 0].float()  # (batch, canvas length)
        return scores.masked_fill(canvas >= 0, torch.finfo(scores.dtype).min).log_softmax(-1)

    def word_log_probs(self, states: Tensor) -> Tensor:
        r"""What: choose a word w for each blank. W is the matrix of the word embeddings.

        .. math:: p(w \mid c, b) = \mathrm{softmax}_w(W z_b)
        """
        return self.embedding.logits(states).log_softmax(-1)  # (blanks, vocabulary)

    def split_log_probs(self, states: Tensor, words: Tensor) -> Tensor:
        r"""Around: choose whether new blanks open on the word's left (l) and right (r).

        .. math:: p(l, r \mid c, b, w) = \mathrm{softmax}_{l, r}(\mathrm{MLP}(z_b, w))
        """
        features = torch.cat([states, self.embed(words)], dim=-1)
        return self.split(features).float().log_softmax(-1)  # (..., 4), for the classes 2l + r

    def action_log_probs(self, tokens: Tensor, hidden: Tensor, scored: Tensor) -> Tensor:
        r"""Score the action that writes each `scored` word, on the canvas that `hidden` leaves.

        .. math:: \log p(a \mid c) = \log p(b \mid c) + \log p(w, l, r \mid c, b)
        """
        canvas, covered_by = collapse(tokens, hidden)
        states = self.encode(canvas)  # (batch, canvas length, width)
        # From here on, there is one entry for each scored word.
        blanks = scored.nonzero()[:, 0] * canvas.size(1) + covered_by[scored]
        left, right = (side[scored] for side in hidden_beside(hidden))
        where = self.location_log_probs(canvas, states).flatten()[blanks]
        actions = where + self.writing(states.flatten(0, 1), blanks, tokens[scored], left, right)
        return F.pad(actions.new_zeros(tokens.shape).masked_scatter(scored, actions), (0, 1))

    def writing(
        self, states: Tensor, blanks: Tensor, words: Tensor, left: Tensor, right: Tensor
    ) -> Tensor:
        """Return log p(w, l, r | c, b) of words with so many hidden words on either side."""
        splits = 2 * (left > 0) + (right > 0)
        around = self.split_log_probs(states[blanks], words).gather(1, splits[:, None])[:, 0]
        # The words' entries of `word_log_probs`, with one softmax for all the words of a blank.
        what = self.embedding.shared_log_probabilities(states, blanks, words)
        return what + around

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
        what, words = choose(self.word_log_probs(states))
        around = self.split_log_probs(states[:, None].expand(*words.shape, -1), words)
        too_many = spare.new_tensor([0, 1, 1, 2]) > spare[:, None, None]
        return words, (what[..., None] + around).masked_fill(too_many, -torch.inf)

    def sides(self, split: int, size: int) -> tuple[int, int]:
        """Return the sizes of the blanks that a split opens, where 0 is no blank."""
        return divmod(split, 2)
