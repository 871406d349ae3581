"""Canvases and actions, as tensors. Sentences are (batch, time), padded on the right.

In a canvas, a blank is a negative number: minus the number of words that it hides. Only the
length-aware model looks at that number.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from genpapers.text.special import PAD

LONGEST_GAP = 10  # in a text to restore


def hidden_beside(hidden: Tensor) -> tuple[Tensor, Tensor]:
    """Return how many positions are hidden in a run just left of each position, and just right.

    >>> [side.tolist() for side in hidden_beside(torch.tensor([[1, 1, 1, 0, 1]]).bool())]
    [[[0, 1, 2, 3, 0]], [[2, 1, 0, 1, 0]]]
    """

    def on_the_left(flags: Tensor) -> Tensor:
        positions = torch.arange(1, flags.size(1) + 1, device=flags.device)
        run = positions - (positions * ~flags).cummax(1).values
        return F.pad(run, (1, -1))

    return on_the_left(hidden), on_the_left(hidden.flip(1)).flip(1)


def collapse(tokens: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
    """Turn each run of hidden words into one blank: minus the number of words that it hides.

    Returns:
        The canvas, and for each position of the sentence the canvas entry that covers it.

    >>> tokens, hidden = torch.tensor([[11, 12, 13, 14]]), torch.tensor([[1, 1, 0, 1]]).bool()
    >>> [part.tolist() for part in collapse(tokens, hidden)]
    [[[-2, 13, -1]], [[0, 0, 1, 2]]]
    """
    left, right = hidden_beside(hidden)
    opens_entry = (tokens != PAD) & ~(hidden & (left > 0))
    entries = torch.where(hidden, -1 - right, tokens)
    return compact(entries, opens_entry), opens_entry.cumsum(1) - 1


def compact(tokens: Tensor, kept: Tensor) -> Tensor:
    """Move each row's kept tokens to its front, and pad it."""
    counts = kept.sum(1, keepdim=True)
    filled = torch.arange(int(counts.max()), device=kept.device) < counts
    return torch.full_like(filled, PAD, dtype=tokens.dtype).masked_scatter(filled, tokens[kept])


def random_order(tokens: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """Return the step, from 0, at which a uniform order writes each word. Padding comes last."""
    keys = torch.rand(tokens.shape, generator=generator).to(tokens.device)
    return (keys + (tokens == PAD)).argsort(1).argsort(1)


def random_step(steps: Tensor) -> Tensor:
    """Draw t uniformly from 0 to steps - 1, for each of (batch,); return (batch, 1)."""
    return (torch.rand(steps.shape, device=steps.device) * steps).long().minimum(steps - 1)[:, None]


def hide_at_random(tokens: Tensor) -> Tensor:
    """Show t of each sentence's n words, for a uniform t below n; return which are hidden."""
    is_word = tokens != PAD
    return (random_order(tokens) >= random_step(is_word.sum(1))) & is_word


def random_run(tokens: Tensor) -> Tensor:
    """Hide one run of 1 to 10 tokens in each row."""
    lengths = (tokens != PAD).sum(1)
    size = 1 + random_step(lengths.clamp(max=LONGEST_GAP))
    start = random_step(lengths - size[:, 0] + 1)
    positions = torch.arange(tokens.size(1), device=tokens.device)
    return (start <= positions) & (positions < start + size)
