"""The next token's distribution, before and after a rule."""

from collections.abc import Callable, Collection

from torch import Tensor

from genpapers.report.views import bars, caption
from genpapers.search.rules import entropy

SHOWN_TOKENS = 12


def before_and_after(
    before: Tensor, after: Tensor, name: Callable[[int], str], earlier: Collection[int]
) -> str:
    """Draw two sets of logits, (vocabulary,), for the tokens that lead under either.

    Rows keep the model's own order, so they stay in place as a slider moves. Tokens that are
    among the `earlier` ones are bold.
    """
    p, q = before.softmax(-1), after.softmax(-1)
    risen = q.topk(SHOWN_TOKENS // 3).indices
    rank = p.index_fill(0, risen[q[risen] > p[risen]], 2.0)
    tokens = sorted(rank.topk(SHOWN_TOKENS).indices.tolist(), key=lambda token: -p[token])
    rows = [((name(t), "given" * (t in earlier)), [float(p[t]), float(q[t])]) for t in tokens]
    others = [float(x.index_fill(0, rank.new_tensor(tokens).long(), 0).sum()) for x in (p, q)]
    rows.append((("all others", "faint"), others))
    kept, possible = (int(logits.isfinite().sum()) for logits in (after, before))
    nats = [abs(float(entropy(logits[None]))) for logits in (before, after)]
    return bars(["the model", "after the rules"], rows) + caption(
        f"{kept:,} of {possible:,} tokens are left. The entropy goes from {nats[0]:.2f} to "
        f"{nats[1]:.2f} nats. A bold token is already in the text, and ▁ begins a word."
    )
