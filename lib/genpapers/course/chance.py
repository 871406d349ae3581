"""Judging a random function by how often it gives each result, never by its exact draws."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence

from torch import Tensor

from genpapers.course.values import Mistake

CALLS, COPIES = 40, 100  # each row is drawn this often, in so many copies a call
UNLIKELY = 1e-10  # the most that one comparison can risk failing a right function

Chances = Mapping[Hashable, float]


def expect_chances(
    draw: Callable[[Tensor], Sequence[Hashable]], rows: Tensor, chances: Sequence[Chances]
) -> None:
    """Raise a `Mistake` unless `draw` gives each row's results by its chances, independently."""
    batch = rows.repeat_interleave(COPIES, dim=0)
    calls = [draw(batch) for _ in range(CALLS)]
    for row, expected in enumerate(chances):
        results = [r for call in calls for r in call[row * COPIES : (row + 1) * COPIES]]
        shares = {result: n / len(results) for result, n in Counter(results).items()}
        tables = (
            _table(expected),
            _table(dict.fromkeys(filter(expected.get, expected), 0.0) | shares),
        )
        if impossible := [result for result in shares if not expected.get(result)]:
            problem = f"This should never happen, but did in row {row}: {impossible[0]}."
            raise Mistake(problem, *tables)
        if any(
            _surprising(shares.get(result, 0), p, len(results)) for result, p in expected.items()
        ):
            problem = f"In {len(results)} draws, row {row} got its results in the wrong shares."
            raise Mistake(problem, *tables)
        alike = [a == b for a, b in zip(results[::2], results[1::2], strict=True)]
        share, chance = sum(alike) / len(alike), sum(p * p for p in expected.values())
        if _surprising(share, chance, len(alike)):
            raise Mistake(
                "The rows of a batch are not drawn independently.",
                f"two copies of row {row} agree in {chance:.0%} of the draws",
                f"they agree in {share:.0%}",
            )


def _surprising(share: float, chance: float, draws: int) -> bool:
    """Apply Bernstein's inequality which, unlike a normal curve, holds for rare results too."""
    nats = math.log(2 / UNLIKELY)
    variance = max(chance * (1 - chance), 0)
    return abs(share - chance) > math.sqrt(2 * variance * nats / draws) + 2 * nats / (3 * draws)


def _table(shares: Chances) -> str:
    return "\n".join(f"{result}: {shares[result]:.0%}" for result in sorted(shares, key=str))
