"""The assignment on CTRL, solved with plain loops that share nothing with the library."""

import torch

NOTHING = -1


def coded_chunks(stream, code, length):
    chunks = []
    for place, token in enumerate(stream):
        if place % length == 0:
            chunks.append(list(code))
        chunks[-1].append(token)
    return chunks


def window(tokens, length, kept=1):
    visible = list(tokens)
    while len(visible) > length:
        del visible[kept]
    return visible


def paper(logits, history, theta):
    lowered = logits.clone()
    for row, tokens in enumerate(history.tolist()):
        for token in set(tokens) - {NOTHING}:
            lowered[row, token] /= theta
    return lowered


def sign_aware(logits, history, theta):
    lowered = logits.clone()
    for row, tokens in enumerate(history.tolist()):
        for token in set(tokens) - {NOTHING}:
            lowered[row, token] *= theta if logits[row, token] < 0 else 1 / theta
    return lowered


def posterior(log_likelihoods, prior):
    joint = log_likelihoods.double() + torch.tensor(prior).log()
    shares = (joint - joint.max(1, keepdim=True).values).exp()
    return shares / shares.sum(1, keepdim=True)


def by_length(logits, history, theta):
    lowered = logits.clone()
    for row, padded in enumerate(history.tolist()):
        tokens, longest = [token for token in padded if token != NOTHING], {}
        for place, token in enumerate(tokens):
            length = 1
            while length <= place and tokens[place - length] == tokens[-length]:
                length += 1
            longest[token] = max(longest.get(token, 0), length)
        for token, length in longest.items():
            lowered[row, token] -= 5 * (theta - 1) * length
    return lowered
