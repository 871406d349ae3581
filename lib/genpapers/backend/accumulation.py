"""Gradient accumulation: a batch in parts, one after another and side by side under torchrun."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from genpapers.backend import distributed

Loss = Callable[..., dict[str, Tensor]]  # of the progress, and then a part's tensors


class GradientAccumulation:
    r"""Deals the rows of each of some `Batches` into parts, and the parts to the processes.

    A loss is a mean over predictions, so a part k that makes n_k of them counts for its share:

    .. math:: \nabla L = \sum_k \frac{n_k}{\sum_j n_j} \nabla L_k

    Each part seeds its own dropout and masks. So the number of processes changes only the rounding,
    and a run may resume with more of them or fewer.
    """

    def __init__(self, weights: list[Tensor], loss: Loss, batches: Any, parts: int) -> None:
        self._weights, self._batches, self._parts = weights, batches, parts
        self._device = weights[0].device
        self._module: nn.Module = _LossModule(weights, loss)
        if distributed.processes() > 1:
            self._group = distributed.gradient_group(self._device.type)
            self._module = DistributedDataParallel(self._module, process_group=self._group)

    @classmethod
    def if_needed(
        cls, weights: list[Tensor], loss: Loss, batches: Any, parts: int
    ) -> "GradientAccumulation | None":
        """Return an accumulation, unless one process takes each batch whole."""
        parts = max(parts, distributed.processes())
        return cls(weights, loss, batches, parts) if parts > 1 else None

    def backward(self, progress: Tensor, rows: list[int], step: int) -> dict[str, Tensor]:
        """Leave the whole batch's gradient in each weight's `grad`, and return its losses."""
        processes, predictions = distributed.processes(), self._batches.predictions
        together = isinstance(self._module, DistributedDataParallel)
        # A batch may have too few rows to go round. A process must still take part, with no share.
        mine = range(distributed.rank(), min(self._parts, len(rows)), processes) or [0]
        sums = [torch.zeros_like(weight, dtype=torch.float32) for weight in self._weights]
        logged, whole = [], predictions(rows)
        for part in mine:
            part_rows = rows[part :: self._parts]
            share = predictions(part_rows) / whole * (part % processes == distributed.rank())
            inputs = [each.to(self._device) for each in (progress, *self._batches.take(part_rows))]
            seed = np.random.default_rng([self._batches.seed, step, part]).integers(2**32)
            torch.manual_seed(seed)
            last = part == mine[-1]
            for weight, total in zip(self._weights, sums, strict=True):
                # The last backward pass adds to the sums, and averages them over the processes.
                weight.grad = total.to(weight.dtype) if last else None
            with self._module.no_sync() if together and not last else nullcontext():  # type: ignore[operator]
                loss, losses = self._module(*inputs)
                (loss * share * processes).backward()
            logged.append(torch.stack([value.float() for value in losses.values()]) * share)
            if not last:  # a sum in bfloat16 would soon stop growing
                torch._foreach_add_(sums, [w.grad for w in self._weights if w.grad is not None])
        means = torch.stack(logged).sum(0)
        if together:
            dist.all_reduce(means, group=self._group)
        return dict(zip(losses, means, strict=True))


class _LossModule(nn.Module):
    """A loss as a module's `forward`, which is the only call that DistributedDataParallel sees."""

    def __init__(self, weights: list[Tensor], loss: Loss) -> None:
        super().__init__()
        self.weights, self.loss = nn.ParameterList(weights), loss

    def forward(self, *inputs: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        losses = self.loss(*inputs)
        # Every weight needs a gradient, if only of zero, or the processes would wait for it.
        loss = losses["loss"] + 0 * sum(weight.sum() for weight in self.weights)
        return loss, {name: value.detach() for name, value in losses.items()}
