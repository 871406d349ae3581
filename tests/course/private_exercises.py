"""An instructor's own exercise, for `genpapers assignment make --private`."""

import torch
from torch import Tensor

from genpapers.course.exercise import Case, Exercise


def min_p(logits: Tensor, share: float) -> Tensor:
    """Set to -inf each logit whose probability is below `share` times its row's largest."""
    p = logits.softmax(-1)
    return logits.masked_fill(p < share * p.amax(-1, keepdim=True), -torch.inf)


def cases():
    yield Case(torch.tensor([[0.6, 0.3, 0.1]]).log(), 0.25, hint="The bar is 0.25 * 0.6 = 0.15.")
    for size in range(2, 10):
        yield Case(torch.randn(2, size).round(decimals=1), 0.3)


EXERCISES = [
    Exercise(min_p, "Min-p", points=10, minutes=15, cases=cases, hint="Each row has its own bar.")
]
