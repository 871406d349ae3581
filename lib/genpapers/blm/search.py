"""Filling canvases: greedy, sampled or by beam search, any number of them at a time."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from genpapers.blm.length_aware import LengthBLM
from genpapers.blm.model import BLM
from genpapers.errors import UserError
from genpapers.search.bans import ban
from genpapers.search.sampling import draw
from genpapers.text.batches import Sentences, cut, pad
from genpapers.text.special import EOS, UNK

GAP = -1  # a blank of unknown length
WORDS_PER_BLANK = 3  # the default budget
SHORTLIST = 32  # the likeliest words at a blank, among which (w, l, r) is chosen jointly
BATCH_TOKENS = 4096


@dataclass(frozen=True)
class Canvas:
    """Words and blanks, and how they came about. Blanks are negative."""

    tokens: tuple[int, ...]
    budget: int  # how many more words may be written
    score: float = 0.0  # log p of the actions so far
    earlier: "Canvas | None" = field(default=None, repr=False, compare=False)

    @classmethod
    def start(cls, tokens: Sequence[int], budget: int | None = None) -> "Canvas":
        """Begin at a template. Blanks that touch become one; the budget covers every blank."""
        merged: list[int] = []
        for token in tokens:
            merged.append(
                merged.pop() + token if token < 0 and merged and merged[-1] < 0 else token
            )
        blanks = sum(token < 0 for token in merged)
        return cls(
            tuple(merged), WORDS_PER_BLANK * blanks if budget is None else max(budget, blanks)
        )

    @functools.cached_property
    def blanks(self) -> int:
        return sum(token < 0 for token in self.tokens)

    def write(self, place: int, word: int, left: int, right: int, score: float) -> "Canvas":
        """Replace a blank by a word, with blanks of these sizes around it; 0 is no blank."""
        new = filter(None, (-left, word, -right))
        tokens = (*self.tokens[:place], *new, *self.tokens[place + 1 :])
        return Canvas(tokens, self.budget - 1, self.score + score, self)

    def trajectory(self) -> list["Canvas"]:
        """Return every canvas from the first to this one."""
        steps = [self]
        while (earlier := steps[-1].earlier) is not None:
            steps.append(earlier)
        return steps[::-1]


Expand = Callable[[list[Canvas]], list[list[Canvas]]]  # to each canvas's successors


@torch.inference_mode()
def search(
    expand: Expand, starts: Sequence[Canvas], width: int = 1, n_best: int = 1
) -> list[list[Canvas]]:
    """Keep each template's `width` best canvases; return its `n_best` finished ones, best first.

    Finished canvases have taken different numbers of actions, so they wait in a pool of their own.
    Two orders that reach the same canvas share one place, with the better score.
    """
    pools = [[] if start.blanks else [start] for start in starts]
    live = [(index, start) for index, start in enumerate(starts) if start.blanks]
    while live:
        live.sort(key=lambda pair: len(pair[1].tokens))
        found: dict[int, list[Canvas]] = {}
        for run in cut([len(canvas.tokens) for _, canvas in live], BATCH_TOKENS):
            indices, canvases = zip(*live[run], strict=True)
            for index, successors in zip(indices, expand(list(canvases)), strict=True):
                found.setdefault(index, []).extend(successors)
        live = []
        for index, successors in found.items():
            pools[index] = _best([*pools[index], *(c for c in successors if not c.blanks)], n_best)
            # A score only falls, so a canvas that is behind a full pool cannot enter it.
            bar = pools[index][-1].score if len(pools[index]) == n_best else -torch.inf
            hopeful = [c for c in successors if c.score > bar and c.blanks]
            live += [(index, canvas) for canvas in _best(hopeful, width)]
    return pools


def _best(canvases: list[Canvas], count: int) -> list[Canvas]:
    different: dict[tuple[int, ...], Canvas] = {}
    for canvas in sorted(canvases, key=lambda canvas: -canvas.score):
        different.setdefault(canvas.tokens, canvas)
    return list(different.values())[:count]


def next_actions(
    model: BLM,
    width: int,
    banned: Sequence[int],
    generator: torch.Generator | None,
    canvases: list[Canvas],
) -> list[list[Canvas]]:
    """Take the `width` likeliest blanks, then the best (w, l, r) jointly; or draw each in turn.

    No split may open more blanks than the budget has words for, so every canvas gets finished.
    """

    def pick(log_probs: Tensor, count: int) -> tuple[Tensor, Tensor]:
        if generator is None:
            return log_probs.topk(min(count, log_probs.size(-1)))
        drawn = draw(log_probs.flatten(0, -2).softmax(-1), generator).view(*log_probs.shape[:-1], 1)
        return log_probs.gather(-1, drawn), drawn

    tokens = pad([canvas.tokens for canvas in canvases]).to(model.embedding.weight.device)
    # Only the blanks' states are needed. A canvas with fewer blanks gets words, which are masked.
    most, rows = max(c.blanks for c in canvases), torch.arange(len(tokens)).to(tokens)[:, None]
    wanted = (tokens >= 0).argsort(stable=True)[:, :most]  # (batch, most)
    states, entries = model.encode(tokens, wanted), tokens[rows, wanted]
    where, chosen = pick(model.location_log_probs(entries, states), width)  # (batch, blanks)
    places, sizes = wanted[rows, chosen], -entries[rows, chosen]
    spare = tokens.new_tensor([[c.budget - c.blanks] for c in canvases]).expand_as(sizes)
    blanks = (states[rows, chosen].flatten(0, 1), sizes.clamp_min(1).flatten(), spare.flatten())
    found = model.options(*blanks, lambda log_probs: pick(ban(log_probs, banned), SHORTLIST))
    words, writing = (x.unflatten(0, places.shape) for x in found)  # (batch, blanks, words, ...)
    possible = (sizes > 0)[..., None] & ~torch.isin(words, words.new_tensor(banned))
    totals = (where[..., None, None] + writing).masked_fill(~possible[..., None], -torch.inf)
    scores, picked = pick(totals.flatten(1), width)

    blank, word, split = torch.unravel_index(picked, totals.shape[1:])
    columns = (places[rows, blank], words[rows, blank, word], split, sizes[rows, blank], scores)
    return [
        [
            canvas.write(place, word, *model.sides(split, size), score)
            for place, word, split, size, score in zip(*own, strict=True)
            if score > -torch.inf
        ]
        for canvas, *own in zip(canvases, *(column.tolist() for column in columns), strict=True)
    ]


def fill(
    model: BLM,
    templates: Sentences,
    *,
    width: int = 1,
    n_best: int = 1,
    seed: int | None = None,
    budget: int | None = None,
    banned: Sequence[int] = (UNK, EOS),
) -> list[list[Canvas]]:
    """Return each template's best completions; or, given a seed, one sample of each.

    The search is for the best trajectory, not the likeliest sentence. `budget` is the most words
    to write into one template; L-BLM needs none, as its blanks say how long they are.
    """
    if not 1 <= n_best <= width or (seed is not None and width > 1):
        raise UserError(
            f"Give 1 <= n_best <= width, or a seed alone; got {n_best=}, {width=}, {seed=}."
        )
    starts = [Canvas.start(template, budget) for template in templates]
    longest = max((-token for start in starts for token in start.tokens), default=0)
    if isinstance(model, LengthBLM) and longest > model.longest:
        raise UserError(f"A gap is {longest} long, and this model's limit is {model.longest}.")
    generator = None if seed is None else torch.Generator().manual_seed(seed)
    expand = functools.partial(next_actions, model, width, banned, generator)
    return search(expand, starts, width, n_best)
