"""The first layer of every model that reads a damaged text letter by letter."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genpapers.models.lstm import BidirectionalLSTM
from genpapers.text.special import FIRST_WORD, PAD

RUNS = (2, 3, 4, 5, 7)  # the lengths of the runs of letters that get an embedding
BUCKETS, RUN_WIDTH = 32_749, 32  # the runs are hashed into a table of this prime size


class LetterReader(nn.Module):
    """Tells each position what an LSTM has read on its left, and another on its right.

    A gap teaches a model only at its few letters, which is too slow for a laptop. So each LSTM
    also predicts its next known letter, everywhere, and sees its last few letters as one symbol.
    """

    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.runs = nn.Parameter(torch.zeros(BUCKETS, RUN_WIDTH))
        self.up = nn.Linear(RUN_WIDTH, width, bias=False)
        self.lstm = BidirectionalLSTM(width)
        self.next_letter = nn.ModuleList(nn.Linear(width, vocabulary) for _ in range(2))
        self.join = nn.Linear(2 * width, width)

    def forward(self, tokens: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Add both contexts to the (batch, time, width) inputs; also return the spelling loss."""
        unpadded, letters = tokens != PAD, tokens.masked_fill(tokens < FIRST_WORD, PAD)
        with_runs = (inputs + self._runs(letters, side) for side in (-1, 1))
        rightward, leftward = (self.lstm(*with_runs, unpadded) * unpadded[..., None]).chunk(
            2, dim=-1
        )
        sides = F.pad(rightward, (0, 0, 1, -1)), F.pad(leftward, (0, 0, -1, 1))  # each stops short
        logits = torch.cat([head(side) for head, side in zip(self.next_letter, sides, strict=True)])
        spelling = F.cross_entropy(
            logits.flatten(0, 1).float(), letters.repeat(2, 1).flatten(), ignore_index=PAD
        )
        return inputs + 3 * self.join(torch.cat(sides, dim=-1)), spelling.nan_to_num()

    def _runs(self, letters: Tensor, side: int) -> Tensor:
        """Embed the runs that start at each position and go to one side."""
        reach = max(RUNS)
        around = F.pad(letters, (reach, reach)).unfold(1, 2 * reach + 1, 1)
        codes = [torch.full_like(letters, 2 + side)]
        for distance in range(reach):
            codes.append((codes[-1] * 131 + around[..., reach + side * distance]) % BUCKETS)
        vectors = F.embedding(torch.stack([codes[n] for n in RUNS], dim=-1), self.runs)
        if self.training:  # hide the longest at times, as a new text's will often be new
            kept = torch.randint(1, len(RUNS) + 3, (*letters.shape, 1), device=letters.device)
            vectors = vectors * (torch.arange(len(RUNS), device=letters.device) < kept)[..., None]
        return self.up(5 * vectors.sum(2))
