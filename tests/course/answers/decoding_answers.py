"""The assignment on decoding, solved with plain loops that share nothing with the library."""

import math
import random

import torch


def temperature(logits, t):
    if t == 0:
        return logits.masked_fill(logits < logits.max(1, keepdim=True).values, -math.inf)
    if t == math.inf:
        return torch.where(logits == -math.inf, logits, 0.0)
    return logits / t


def draw(weights, generator):
    columns = [random.choices(range(len(row)), row)[0] for row in weights.tolist()]
    return torch.tensor(columns)


def top_k(logits, k):
    kept = logits.clone()
    for row in kept:
        bar = row.sort(descending=True).values[min(k, len(row)) - 1]
        row[row < bar] = -math.inf
    return kept


def coverage_loss(attention):
    coverage, losses = torch.zeros_like(attention[:, 0]), []
    for step in attention.unbind(1):
        losses.append(torch.minimum(step, coverage).sum(1))
        coverage = coverage + step
    return torch.stack(losses, dim=1)


def mix(p_vocab, attention, p_gen, source):
    mixed = torch.cat([p_gen * p_vocab, torch.zeros_like(attention)], dim=1)
    for row, words in enumerate(source.tolist()):
        for place, word in enumerate(words):
            mixed[row, word] += (1 - p_gen[row, 0]) * attention[row, place]
    return mixed


def nucleus(logits, p):
    if p == 1:
        return logits
    kept = torch.full_like(logits, -math.inf)
    for row, shares in enumerate(logits.softmax(1).tolist()):
        mass = 0.0
        for token in sorted(range(len(shares)), key=shares.__getitem__)[::-1]:
            kept[row, token] = logits[row, token]
            mass += shares[token]
            if mass >= p:
                break
    return kept


def beam_step(totals, log_probs, count):
    rows = []
    for sums, following in zip(totals.tolist(), log_probs.tolist(), strict=True):
        candidates = [
            (sums[place] + score, place, token)
            for place, scores in enumerate(following)
            for token, score in enumerate(scores)
        ]
        rows.append(sorted(candidates, reverse=True)[:count])
    return tuple(torch.tensor([[c[part] for c in row] for row in rows]) for part in range(3))
