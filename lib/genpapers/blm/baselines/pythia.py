"""A model in the manner of Pythia (Assael et al., 2019): it spells one gap at a time.

MASK marks the letters to restore, and UNK any other lost letter. The original is all LSTMs; ours
has L-BLM's layers, and a decoder that also reads the state of the letter that it is to write.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from genpapers.blm.canvas import LONGEST_GAP, compact, random_run
from genpapers.blm.letters import LetterReader
from genpapers.blm.search import BATCH_TOKENS
from genpapers.blm.templates import unfold
from genpapers.models.embedding import TiedEmbedding
from genpapers.models.transformer import Memory, Size, causal_mask, padding_mask
from genpapers.models.translator import EncoderDecoder
from genpapers.search.beam import beam_search
from genpapers.text.batches import Sentences, map_batches, pad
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
            self.word_embedding = TiedEmbedding(len(words), size.width)

    def encode(self, damaged: Tensor) -> tuple[Memory, Tensor, Tensor]:
        """Encode (batch, time); return the memory, the gap's states and the first layer's loss."""
        inputs, spelling = self.reader(damaged, self.embedding(damaged))
        if self.words is not None:  # only now: a word would tell the reader its next letter
            word_ids = pad([self._word_ids(self.words, row) for row in damaged.tolist()])
            inputs = inputs + self.word_embedding(word_ids.to(damaged.device))
        mask = padding_mask(damaged != PAD, inputs.dtype)
        states = self.encoder(inputs, mask)
        positions = compact(
            torch.arange(damaged.size(1), device=damaged.device).expand_as(damaged), damaged == MASK
        )
        in_gap = states[torch.arange(len(states), device=states.device)[:, None], positions]
        return self.decoder.memory(states, mask), in_gap, spelling

    def spell(self, memory: Memory, in_gap: Tensor, before: Tensor) -> Tensor:
        """Return the decoder's states, given (batch, time) letters that come before each step."""
        inputs = self.embedding(before) + in_gap[:, : before.size(1)]
        return self.decoder(inputs, causal_mask(inputs), memory)

    def loss(self, tokens: Tensor) -> dict[str, Tensor]:
        """Return the nats per letter of one random gap. Half the texts lose a second run too."""
        gap, lost = random_run(tokens), random_run(tokens)
        lost &= torch.rand(len(tokens), 1, device=tokens.device) < 0.5
        target = compact(tokens, gap)
        memory, in_gap, spelling = self.encode(tokens.masked_fill(lost, UNK).masked_fill(gap, MASK))
        states = self.spell(memory, in_gap, F.pad(target[:, :-1], (1, 0), value=BOS))
        nats = self.embedding.cross_entropy(states, target, target != PAD, smooth=0.0)
        return {"loss": spelling + nats}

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


def fill(model: Pythia, templates: Sentences, width: int) -> list[list[int]]:
    """Restore each template's gaps from left to right, each by a beam search of its own."""
    texts = [unfold(template, UNK) for template in templates]

    @torch.inference_mode()
    def restore_rows(rows: list[int]) -> Sentences:
        gaps = [_first_gap(texts[row]) for row in rows]
        damaged = pad([texts[row] for row in rows])
        for row, gap in enumerate(gaps):
            damaged[row, gap.start : gap.stop] = MASK
        damaged = damaged.to(model.embedding.weight.device)
        first = damaged.new_full((len(rows), 1), BOS)
        beams = beam_search(
            _Spelling(model, damaged), first, list(map(len, gaps)), None, width=width
        )
        return [best.tokens for (best,) in beams]

    while any(lengths := [len(text) * (UNK in text) for text in texts]):
        for text, letters in zip(
            texts, map_batches(restore_rows, lengths, BATCH_TOKENS), strict=True
        ):
            if letters:
                text[text.index(UNK) : text.index(UNK) + len(letters)] = letters
    return texts


class _Spelling:
    """A gap is so short that each step simply reads its letters again."""

    def __init__(self, model: Pythia, damaged: Tensor) -> None:
        self._model, self._before = model, damaged[:, :0]
        self._memory, self._in_gap, _ = model.encode(damaged)

    def step(self, tokens: Tensor) -> Tensor:
        self._before = torch.cat([self._before, tokens[:, None]], dim=1)
        states = self._model.spell(self._memory, self._in_gap, self._before)
        return self._model.embedding.logits(states[:, -1])

    def reorder(self, rows: Tensor) -> None:
        self._memory = self._memory.select(rows)
        self._in_gap, self._before = self._in_gap[rows], self._before[rows]


def _first_gap(text: Sequence[int]) -> range:
    """Return the first run of lost letters, or as much of it as the model was trained to spell."""
    start = stop = text.index(UNK)
    while stop < min(len(text), start + LONGEST_GAP) and text[stop] == UNK:
        stop += 1
    return range(start, stop)
