"""Filling canvases: greedy, sampled or by beam search, any number of them at a time."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from genpapers.blm.length_aware import LengthBLM
from genpapers.blm.model import BLM
from genpapers.errors import UserError
from genpapers.search.rules import ban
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

    def write(self, position: int, word: int, left: int, right: int, score: float) -> "Canvas":
        """Replace a blank by a word, with blanks of these sizes around it; 0 is no blank."""
        new = filter(None, (-left, word, -right))
        tokens = (*self.tokens[:position], *new, *self.tokens[position + 1 :])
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
    Two orders that reach the same canvas share one entry, with the better score.
    """
    pools = [[] if start.blanks else [start] for start in starts]
    live = [(index, start) for index, start in enumerate(starts) if start.blanks]
    while live:
        live.sort(key=lambda pair: len(pair[1].tokens))
        extended: dict[int, list[Canvas]] = {}
        for run in cut([len(canvas.tokens) for _, canvas in live], BATCH_TOKENS):
            indices, canvases = zip(*live[run], strict=True)
            for index, successors in zip(indices, expand(list(canvases)), strict=True):
                extended.setdefault(index, []).extend(successors)
        live = []
        for index, successors in extended.items():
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


# Takes log-probabilities, (..., options), and a count; returns some of them, and their indices.
Pick = Callable[[Tensor, int], tuple[Tensor, Tensor]]


def likeliest(log_probs: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Pick the `count` likeliest options."""
    return log_probs.topk(min(count, log_probs.size(-1)))


def sampled(generator: torch.Generator, log_probs: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Draw one option, whatever the count."""
    drawn = draw(log_probs.flatten(0, -2).softmax(-1), generator).view(*log_probs.shape[:-1], 1)
    return log_probs.gather(-1, drawn), drawn


def next_actions(
    model: BLM, pick: Pick, width: int, banned: Sequence[int], canvases: list[Canvas]
) -> list[list[Canvas]]:
    r"""Return each canvas after its `width` best actions; or, if `pick` draws, after a random one.

    .. math:: b = \arg\max_b p(b \mid c)
              \qquad (w, l, r) = \arg\max_{w, l, r} p(w \mid c, b) \, p(l, r \mid c, b, w)

    No split may open more blanks than the budget has words for, so every canvas gets finished.
    """
    positions, entries, states = _encode_blanks(model, canvases)  # each (batch, blanks, ...)
    rows = torch.arange(len(canvases), device=entries.device)[:, None]

    # Where: up to `width` blanks of each canvas.
    where, chosen = pick(model.location_log_probs(entries, states), width)
    positions, sizes, states = positions[rows, chosen], -entries[rows, chosen], states[rows, chosen]

    # What, and around: a shortlist of words for each of those blanks, each with every split.
    spare = sizes.new_tensor([[c.budget - c.blanks] for c in canvases]).expand_as(sizes)
    options = model.options(
        states.flatten(0, 1),
        sizes.clamp_min(1).flatten(),
        spare.flatten(),
        choose=lambda log_probs: pick(ban(log_probs, banned), SHORTLIST),
    )
    words, writing = (each.unflatten(0, sizes.shape) for each in options)

    # The best whole actions.
    totals = where[..., None, None] + writing  # (batch, blanks, words, splits)
    possible = (sizes > 0)[..., None] & ~torch.isin(words, words.new_tensor(banned))
    scores, picked = pick(totals.masked_fill(~possible[..., None], -torch.inf).flatten(1), width)
    blank, word, split = torch.unravel_index(picked, totals.shape[1:])
    columns = (positions[rows, blank], words[rows, blank, word], split, sizes[rows, blank], scores)
    return [
        [
            canvas.write(position, word, *model.sides(split, size), score)
            for position, word, split, size, score in zip(*actions, strict=True)
            if score > -torch.inf
        ]
        for canvas, *actions in zip(canvases, *(each.tolist() for each in columns), strict=True)
    ]


def _encode_blanks(model: BLM, canvases: list[Canvas]) -> tuple[Tensor, Tensor, Tensor]:
    """Return the position, the entry and the state of each blank.

    Where a canvas has fewer blanks than another, some of its words pad its row.
    """
    tokens = pad([canvas.tokens for canvas in canvases]).to(model.embedding.weight.device)
    positions = (tokens >= 0).argsort(stable=True)[:, : max(c.blanks for c in canvases)]
    return positions, tokens.gather(1, positions), model.encode(tokens, positions)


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
    pick: Pick = likeliest
    if seed is not None:
        pick = functools.partial(sampled, torch.Generator().manual_seed(seed))
    expand = functools.partial(next_actions, model, pick, width, banned)
    return search(expand, starts, width, n_best)


def fill_best(model: BLM, templates: Sentences, width: int = 1) -> list[list[int]]:
    """Return the tokens of each template's best completion."""
    return [list(best.tokens) for (best,) in fill(model, templates, width=width)]
