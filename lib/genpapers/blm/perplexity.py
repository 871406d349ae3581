"""The nats of held-out text: exact from left to right, and estimated for an any-order model."""

from typing import Any

import torch
from torch import Tensor

from genpapers.blm.baselines.left_to_right import LeftToRight, states_before
from genpapers.blm.likelihood import monte_carlo, random_trajectories
from genpapers.blm.model import AnyOrder
from genpapers.models.causal import LanguageModel
from genpapers.text.batches import pad
from genpapers.text.special import PAD

ORDER_COUNTS = (1, 3, 10, 30, 100, 300, 1000)


def spread_sample(sentences: list[list[int]], tokens: int) -> list[list[int]]:
    """Return sentences from all over a split that have `tokens` tokens or more; or all of it."""
    count = max(1, len(sentences) * tokens // sum(map(len, sentences)))
    while count < len(sentences):
        chosen = [sentences[index * len(sentences) // count] for index in range(count)]
        if sum(map(len, chosen)) >= tokens:
            return chosen
        count += 1
    return sentences


def nats_by_orders(trajectories: Tensor, n: int) -> dict[str, float]:
    """Return the nats that m orders estimate. Every m uses all the orders, in groups of m."""
    nats = {}
    for m in sorted({len(trajectories), *(m for m in ORDER_COUNTS if m <= len(trajectories))}):
        groups = trajectories[: len(trajectories) // m * m].view(-1, m)
        nats[str(m)] = round(-float(monte_carlo(groups, n).mean()), 3)
    return nats


@torch.inference_mode()
def score(
    model: AnyOrder | LeftToRight | LanguageModel,
    sentences: list[list[int]],
    orders: int,
    seed: int,
) -> dict[str, Any]:
    """Return the `tokens` and the `nats` of each sentence.

    An any-order model's nats are estimated from so many random `orders`, and `by_orders` has the
    estimates from fewer.
    """
    device, tokens = model.embedding.weight.device, list(map(len, sentences))
    if isinstance(model, AnyOrder):
        generator, rows = torch.Generator().manual_seed(seed), []
        for ids in sentences:
            drawn = random_trajectories(model, torch.tensor(ids, device=device), orders, generator)
            rows.append(nats_by_orders(drawn, len(ids)))
        by_orders = {m: [row[m] for row in rows] for m in rows[0]}
        return {"tokens": tokens, "nats": by_orders[str(orders)], "by_orders": by_orders}
    nats = []
    for start in range(0, len(sentences), 64):
        batch = pad(sentences[start : start + 64]).to(device)
        scores = model.embedding.log_probability(states_before(model, batch), batch)
        nats += [round(-total, 3) for total in scores.masked_fill(batch == PAD, 0).sum(1).tolist()]
    return {"tokens": tokens, "nats": nats}
