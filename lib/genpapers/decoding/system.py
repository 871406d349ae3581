"""Decoding any number of sources with a recurrent model."""

from dataclasses import dataclass

import torch
from torch import Tensor

from genpapers.decoding.mbr import minimum_bayes_risk
from genpapers.decoding.recurrent import Recurrent, RecurrentSteps
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Sentences, map_batches, pad
from genpapers.text.special import BOS, EOS

BATCH_TOKENS = 8192  # source tokens, times the rows that each source takes


def start(
    model: Recurrent, sources: Sentences, limit: int | None = None
) -> tuple[RecurrentSteps, Tensor, list[int], int]:
    """Encode sources, and return what any search takes first: steps, prompts, limits and EOS.

    By default, an output may be twice as long as its source, and ten tokens more.
    """
    tokens = pad(sources).to(model.device)
    limits = [limit or 2 * len(source) + 10 for source in sources]
    return RecurrentSteps(model, tokens), tokens.new_full((len(tokens), 1), BOS), limits, EOS


@dataclass(frozen=True)
class System:
    """A model and a strategy. With several `candidates`, minimum Bayes risk chooses among them."""

    model: Recurrent
    strategy: Strategy
    candidates: int = 1
    limit: int | None = None  # the most tokens in an output

    @torch.inference_mode()
    def decode(self, sources: Sentences, seed: int = 0) -> list[list[int]]:
        """Return one output for each source."""
        generator, count = torch.Generator().manual_seed(seed), self.candidates

        def decode_rows(rows: list[int]) -> Sentences:
            steps, first, limits, eos = start(
                self.model, [sources[row] for row in rows], self.limit
            )
            if count == 1:
                return self.strategy.decode(steps, first, limits, eos, generator)
            copies = torch.arange(len(rows), device=first.device).repeat_interleave(count)
            steps.reorder(copies)  # each source is encoded once
            limits = [limits[row] for row in copies.tolist()]
            drawn = self.strategy.decode(steps, first[copies], limits, eos, generator)
            groups = (drawn[index : index + count] for index in range(0, len(drawn), count))
            return [group[minimum_bayes_risk(group)] for group in groups]

        budget = BATCH_TOKENS // (count * self.strategy.beam)
        return map_batches(decode_rows, [len(source) for source in sources], budget)
