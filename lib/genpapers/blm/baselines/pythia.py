"""A model in the manner of Pythia (Assael et al., 2019): it spells one gap at a time.

MASK marks the letters to restore, and UNK any other lost letter. The original is all LSTMs; ours
has L-BLM's layers, and a decoder that also reads the state of the letter that it is to write.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from genpapers.blm.canvas import compact, random_run
from genpapers.blm.letters import LetterReader
from genpapers.models.attention import causal_mask, padding_mask
from genpapers.models.embedding import TiedEmbedding
from genpapers.models.transformer import Memory, Size
from genpapers.models.translator import EncoderDecoder
from genpapers.text.batches import pad
from genpapers.text.special import BOS, MASK, PAD, UNK
from genpapers.text.words import Words


class Pythia(EncoderDecoder):
    """Given `words`, each letter also carries the id of its word, if that word is whole."""

    HIDDEN = ("blocks", "lstm", "join")

    def __init__(self, letters: Words, size: Size, words: Words | None) -> None:
        super().__init__(len(letters), size, emits=())
        self.letters, self.words = letters, words
        self.reader = LetterReader(len(letters), size.width)
        if words is not None:
            self.word_lexicon = TiedEmbedding(len(words), size.width)

    def read(self, damaged: Tensor) -> tuple[Memory, Tensor, Tensor]:
        """Encode (batch, time); return the memory, the gap's states and the first layer's loss."""
        inputs, spelling = self.reader(damaged, self.embedding(damaged))
        if self.words is not None:  # only now: a word would tell the reader its next letter
            word_ids = pad([self._word_ids(self.words, row) for row in damaged.tolist()])
            inputs = inputs + self.word_lexicon(word_ids.to(damaged.device))
        mask = padding_mask(damaged != PAD, inputs.dtype)
        states = self.encoder(inputs, mask)
        places = compact(
            torch.arange(damaged.size(1), device=damaged.device).expand_as(damaged), damaged == MASK
        )
        in_gap = states[torch.arange(len(states), device=states.device)[:, None], places]
        return self.decoder.memory(states, mask), in_gap, spelling

    def spell(self, memory: Memory, in_gap: Tensor, before: Tensor) -> Tensor:
        """Return the decoder's states, given (batch, time) letters that come before each step."""
        inputs = self.embedding(before) + in_gap[:, : before.size(1)]
        return self.decoder(inputs, causal_mask(inputs), memory)

    def loss(self, tokens: Tensor) -> Tensor:
        """Return the nats per letter of one random gap. Half the texts lose a second run too."""
        gap, lost = random_run(tokens), random_run(tokens)
        lost &= torch.rand(len(tokens), 1, device=tokens.device) < 0.5
        target = compact(tokens, gap)
        memory, in_gap, spelling = self.read(tokens.masked_fill(lost, UNK).masked_fill(gap, MASK))
        states = self.spell(memory, in_gap, F.pad(target[:, :-1], (1, 0), value=BOS))
        return spelling + self.embedding.cross_entropy(states, target, target != PAD, smooth=0.0)

    def _word_ids(self, words: Words, row: list[int]) -> list[int]:
        text = "".join(
            name if len(name := self.letters.names[t]) == 1 else "?" for t in row if t != PAD
        )
        pieces = text.split(" ")
        ids = [
            t
            for piece, id_ in zip(pieces, words.encode([pieces])[0], strict=True)
            for t in [id_] * len(piece) + [PAD]
        ]
        return ids[:-1] + [PAD] * row.count(PAD)
