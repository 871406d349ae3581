# A mistake reads best on one line.
# ruff: noqa: E501
"""Plausible mistakes, each as a change to the right answer in `answers/`: (what, old, new).

Many are faults that published code has had.
"""

SEEN = "set(tokens) - {NOTHING}"

WRONG = {
    "decoding": {
        "temperature": [
            ("multiplies", "logits / t", "logits * t"),
            ("divides probabilities", "logits / t", "(logits.softmax(1) / t).log()"),
            ("divides by zero", "if t == 0:", "if False:"),
            ("revives a token", "torch.where(logits == -math.inf, logits, 0.0)", "torch.zeros_like(logits)"),
            ("greedy over the batch", "logits.max(1, keepdim=True).values", "logits.max()"),
        ],
        "draw": [
            ("greedy", "random.choices(range(len(row)), row)[0]", "row.index(max(row))"),
            ("takes weights for logits", "weights.tolist()", "weights.softmax(1).tolist()"),
            ("ignores the weights' size", "weights.tolist()", "(weights > 0).tolist()"),
            ("one number for all rows", "torch.tensor(columns)", "(weights.cumsum(1) < torch.rand(1) * weights.sum(1, True)).sum(1)"),
            ("assumes a sum of 1", "torch.tensor(columns)", "(weights.cumsum(1) < torch.rand(len(weights), 1)).sum(1)"),
            ("reseeds", "random.choices", "random.Random(0).choices"),
        ],
        "top_k": [
            ("keeps k + 1", "min(k, len(row)) - 1", "min(k, len(row) - 1)"),
            ("drops ties", "row[row < bar]", "row[row.argsort(descending=True)[k:]]"),
            ("zero for out", "= -math.inf", "= 0"),
            ("in place", "logits.clone()", "logits"),
            ("k beyond the vocabulary", "min(k, len(row))", "k"),
        ],
        "coverage_loss": [
            ("covers before the loss", "minimum(step, coverage)", "minimum(step, coverage + step)"),
            ("only the last step", "coverage + step", "step"),
            ("a mean", ".sum(1)", ".mean(1)"),
            ("no gradient", "torch.stack(losses, dim=1)", "torch.tensor([x.tolist() for x in losses]).T"),
        ],
        "mix": [
            ("overwrites", "mixed[row, word] +=", "mixed[row, word] ="),
            ("loses a second copy", "return mixed", "m = torch.cat([p_gen * p_vocab, 0 * attention], 1); m[torch.arange(len(m))[:, None], source] += (1 - p_gen) * attention; return m"),
            ("no 1 - p_gen", "(1 - p_gen[row, 0]) * ", ""),
            ("the first row's p_gen", "p_gen[row, 0]", "p_gen[0, 0]"),
        ],
        "nucleus": [
            ("drops the crossing token", "if mass >= p:", "if mass + max([0] + [s for s in shares if s < shares[token]]) >= p:"),
            ("does not renormalise", "logits.softmax(1)", "logits.exp()"),
            ("keeps every tie", "return kept", "return logits.masked_fill(logits < kept.nan_to_num(neginf=99).amin(1, True), -math.inf)"),
            ("stays sorted", "return kept", "return kept.sort(descending=True).values"),
            ("loses the tail at 1", "if p == 1:", "if False:"),
        ],
        "beam_step": [
            ("forgets the totals", "sums[place] + score", "score"),
            ("one child each", "in enumerate(scores)", "in enumerate(scores) if score == max(scores) or count > len(sums)"),
            ("swaps parent and token", "score, place, token", "score, token, place"),
            ("worst first", "[:count])", "[:count][::-1])"),
        ],
    },
    "glat": {
        "hamming": [
            ("counts padding", "ours[real] != theirs[real]", "ours != theirs"),
            ("counts matches", "!=", "=="),
            ("the length", "(ours[real] != theirs[real])", "real"),
        ],
        "glance_counts": [
            ("rounds to nearest", "math.floor", "round"),
            ("rounds up", "math.floor", "math.ceil"),
            ("always shows one", "math.floor(float(ratio) * d)", "max(1, math.floor(float(ratio) * d))"),
            ("returns floats", "tolist()])", "tolist()]).float()"),
        ],
        "uniform_positions": [
            ("rounds down", " + 0.5", ""),
            ("N / T", "(n - 1) / (count - 1)", "n / count"),
            ("lands on padding", "int(real[row].sum())", "real.size(1)"),
            ("divides by zero", "range(1, count)", "range(count)"),
        ],
        "collapse": [
            ("drops blanks first", "(t == 0 or token != tokens[t - 1])", "[x for x in tokens[:t] if x != BLANK][-1:] != [token]"),
            ("wraps around", "t == 0 or ", ""),
            ("merges all copies", "token != tokens[t - 1]", "token not in tokens[:t]"),
            ("keeps blanks", "token != BLANK and ", ""),
        ],
        "choose_slots": [
            ("chooses padding", "slots[row].nonzero()[:, 0].tolist()", "range(len(own))"),
            ("lowest first", "[::-1]", ""),
            ("order for rank", "return chosen", "return priority.masked_fill(~slots, -9).argsort(descending=True) < counts[:, None]"),
            ("zero for padding", "return chosen", "return (priority * slots).argsort(descending=True).argsort() < counts[:, None]"),
        ],
        "unglanced_loss": [
            ("scores glanced slots", "slots & ~shown", "slots"),
            ("scores padding", "slots & ~shown", "~shown"),
            ("no smoothing", "=smooth", "=0.0"),
            ("divides by all slots", "=smooth)", "=smooth, reduction='sum') / slots.sum()"),
        ],
        "sum_alignments": [
            ("skips between equal tokens", "states[s] != states[s - 2]", "states[s] != BLANK"),
            ("never skips", "s >= 2 and", "False and"),
            ("the best alignment", "np.logaddexp.reduce(ways)", "max(ways)"),
            ("ends only on a blank", "alpha[-2:]", "alpha[-1:]"),
            ("reads padded slots", "[slots[row]]", ""),
            ("underflows", "np.logaddexp.reduce(ways)", "float(torch.tensor(ways).float().exp().sum().log())"),
        ],
    },
    "ctrl": {
        "coded_chunks": [
            ("codes only the start", "list(code)", "list(code) * (place == 0)"),
            ("counts the code", "place % length", "place % max(length - len(code), 1)"),
            ("drops the rest", "return chunks", "return chunks[: len(stream) // length]"),
            ("one token of the code", "list(code)", "[code[0]]"),
        ],
        "window": [
            ("lets the code slide out", "visible[kept]", "visible[0]"),
            ("keeps the oldest", "visible[kept]", "visible[-1]"),
            ("doubles the code", "return visible", "return tokens[:kept] + tokens[-(length - kept):]"),
            ("in place", "list(tokens)", "tokens"),
        ],
        "paper": [
            ("once for each time", SEEN, "[t for t in tokens if t != NOTHING]"),
            ("padding as the last token", SEEN, "set(tokens)"),
            ("padding as token 0", SEEN, "{max(t, 0) for t in tokens}"),
            ("minds the sign", "/= theta", "/= theta if logits[row, token] > 0 else 1 / theta"),
            ("in place", "logits.clone()", "logits"),
        ],
        "sign_aware": [
            ("always divides", "theta if logits[row, token] < 0 else ", ""),
            ("swaps the signs", "< 0", "> 0"),
            ("spares token 0", "{NOTHING}", "{NOTHING, 0}"),
            ("pools the batch", "set(tokens)", "set(history.flatten().tolist())"),
        ],
        "posterior": [
            ("ignores the prior", " + torch.tensor(prior).log()", ""),
            ("adds the prior itself", "torch.tensor(prior).log()", "torch.tensor(prior)"),
            ("underflows", "(joint - joint.max(1, keepdim=True).values)", "joint"),
            ("normalises over texts too", "shares.sum(1, keepdim=True)", "shares.sum()"),
        ],
        "by_length": [
            ("adds the places up", "max(longest.get(token, 0), length)", "longest.get(token, 0) + length"),
            ("the last place wins", "max(longest.get(token, 0), length)", "length"),
            ("counts padding", " if token != NOTHING", ""),
            ("forgets the token itself", "* length", "* (length - 1)"),
        ],
    },
    "blm": {
        "template": [
            ("leaves blanks apart", "place == 0 or not hidden[place - 1]", "True"),
            ("always leaks the length", "elif sized:", "else:"),
            ("never tells the length", "elif sized:", "elif False:"),
        ],
        "monte_carlo": [
            ("averages logarithms", "return mean", "return trajectories.mean(-1)"),
            ("lgamma(n)", "n + 1", "n"),
            ("a sum", ".mean(-1)", ".sum(-1)"),
            ("underflows", "return mean", "return trajectories.exp().mean(-1).log()"),
        ],
        "hidden_beside": [
            ("counts itself", "counts.append(run)", "counts.append(run + gone)"),
            ("never resets", "else 0", "else run"),
            ("only the neighbour", "run + 1 if gone", "1 if gone"),
            ("forgets to turn back", "[::-1])[::-1]", "[::-1])"),
        ],
        "hide_at_random": [
            ("may show all", "randrange(n)", "randrange(n + 1)"),
            ("left to right", "random.sample(range(n), random.randrange(n))", "range(random.randrange(n))"),
            ("padding in the order", "random.sample(range(n)", "random.sample(range(tokens.size(1))"),
            ("a coin for each word", "random.randrange(n))", "sum(random.random() < 0.5 for _ in range(n - 1)))"),
            ("one canvas for the batch", "torch.tensor(rows)", "torch.tensor([rows[tokens.tolist().index(t)] for t in tokens.tolist()])"),
        ],
        "bound_loss": [
            ("no n / (n - t)", "length * cost", "hidden[row].sum() * cost"),
            ("lgamma(n)", "length + 1", "length"),
            ("no log n!", " - math.lgamma(length + 1)", ""),
            ("counts padding", "length * cost", "hidden.size(1) * cost"),
            ("no gradient", "torch.stack(losses)", "torch.stack(losses).detach()"),
        ],
        "collapse": [
            ("leaves blanks apart", "entries[-1] -= 1", "entries.append(-1)"),
            ("the sentence's positions", "len(entries) - 1", "place"),
            ("no sizes", "entries[-1] -= 1", "pass"),
            ("padding as entries", "elif word != PAD:", "else:"),
        ],
        "sum_orders": [
            ("the best order", "np.logaddexp.reduce(ways)", "max(ways)"),
            ("the canvas after", "table[s - 2**j][j]", "table[s][j]"),
            ("a mean of logarithms", "np.logaddexp.reduce(ways)", "np.mean(ways)"),
            ("underflows", "np.logaddexp.reduce(ways)", "np.log(np.exp(ways).sum() + 1e-300)"),
        ],
    },
}  # fmt: skip
