"""The assignment on BLM, solved with plain loops that share nothing with the library."""

import math
import random

import numpy as np
import torch

PAD = 0


def template(tokens, hidden, *, sized=False):
    entries = []
    for place, token in enumerate(tokens):
        if not hidden[place]:
            entries.append(token)
        elif place == 0 or not hidden[place - 1]:
            entries.append(-1)
        elif sized:
            entries[-1] -= 1
    return entries


def monte_carlo(trajectories, n):
    best = trajectories.max(-1).values
    mean = best + (trajectories - best[..., None]).exp().mean(-1).log()
    return mean + math.lgamma(n + 1)


def hidden_beside(hidden):
    def walk(row):
        counts, run = [], 0
        for gone in row:
            counts.append(run)
            run = run + 1 if gone else 0
        return counts

    rows = hidden.tolist()
    return torch.tensor([walk(r) for r in rows]), torch.tensor([walk(r[::-1])[::-1] for r in rows])


def hide_at_random(tokens):
    rows = []
    for n in (tokens != PAD).sum(1).tolist():
        shown = random.sample(range(n), random.randrange(n))
        rows.append([place < n and place not in shown for place in range(tokens.size(1))])
    return torch.tensor(rows)


def bound_loss(actions, hidden, n, stops=False):
    losses = []
    for row, length in enumerate(n.tolist()):
        cost = -actions[row, :-1][hidden[row]].mean()
        losses.append(length * cost - math.lgamma(length + 1))
    return torch.stack(losses)


def collapse(tokens, hidden):
    canvases, covers = [], []
    for words, gone in zip(tokens.tolist(), hidden.tolist(), strict=True):
        entries, cover = [], []
        for place, word in enumerate(words):
            if gone[place] and entries and entries[-1] < 0:
                entries[-1] -= 1
            elif word != PAD:
                entries.append(-1 if gone[place] else word)
            cover.append(len(entries) - 1)
        canvases.append(entries)
        covers.append(cover)
    longest = max(map(len, canvases))
    return torch.tensor([c + [PAD] * (longest - len(c)) for c in canvases]), torch.tensor(covers)


def sum_orders(actions):
    table, n = actions.tolist(), actions.size(1)
    reach = [0.0]
    for s in range(1, 2**n):
        ways = [reach[s - 2**j] + table[s - 2**j][j] for j in range(n) if s >> j & 1]
        reach.append(np.logaddexp.reduce(ways))
    return reach[-1]
