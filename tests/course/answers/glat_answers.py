"""The assignment on GLAT, solved with plain loops that share nothing with the library."""

import math

import numpy as np
import torch
import torch.nn.functional as F

PAD, BLANK = 0, 6


def hamming(guess, target, slots):
    rows = zip(guess, target, slots, strict=True)
    return torch.tensor([int((ours[real] != theirs[real]).sum()) for ours, theirs, real in rows])


def glance_counts(distance, ratio):
    return torch.tensor([math.floor(float(ratio) * d) for d in distance.tolist()])


def uniform_positions(real, slots):
    positions = torch.zeros(slots.shape, dtype=torch.long)
    for row in range(len(slots)):
        n, count = int(real[row].sum()), int(slots[row].sum())
        for t in range(1, count):
            positions[row, t] = math.floor(t * (n - 1) / (count - 1) + 0.5)
    return positions


def collapse(alignment):
    kept = torch.full_like(alignment, PAD)
    for row, tokens in enumerate(alignment.tolist()):
        for t, token in enumerate(tokens):
            if token != BLANK and (t == 0 or token != tokens[t - 1]):
                kept[row, t] = token
    return kept


def choose_slots(counts, slots, priority):
    chosen = torch.zeros_like(slots)
    for row, own in enumerate(priority.tolist()):
        places = slots[row].nonzero()[:, 0].tolist()
        for place in sorted(places, key=own.__getitem__)[::-1][: counts[row]]:
            chosen[row, place] = True
    return chosen


def unglanced_loss(states, embeddings, target, slots, shown, smooth):
    scored = slots & ~shown
    return F.cross_entropy(states[scored] @ embeddings.T, target[scored], label_smoothing=smooth)


def sum_alignments(scores, target, slots):
    totals = []
    for row in range(len(target)):
        states = [BLANK]
        for token in target[row][target[row] != PAD].tolist():
            states += [token, BLANK]
        first, *later = scores[row][slots[row]].tolist()
        alpha = [first[s] if s < 2 else -math.inf for s in range(len(states))]
        for own in later:
            before, alpha = alpha, []
            for s in range(len(states)):
                skips = s >= 2 and states[s] != states[s - 2]
                ways = before[max(0, s - 1 - skips) : s + 1]
                alpha.append(own[s] + np.logaddexp.reduce(ways))
        totals.append(np.logaddexp.reduce(alpha[-2:]))
    return torch.tensor(totals)
