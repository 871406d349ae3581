"""One batch's gradient, computed in parts: one after another, and side by side under torchrun."""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from genpapers.backend import distributed
from genpapers.text.batches import Batches

# Called with a part's tensors, then the progress. Returns the loss, and the scalars to log.
Measure = Callable[..., tuple[Tensor, Tensor]]


class Parts:
    r"""Deals a batch's rows into parts, and the parts to the processes.

    A loss is a mean over predictions, so a part k that makes n_k of them counts for its share:

    .. math:: \nabla L = \sum_k \frac{n_k}{\sum_j n_j} \nabla L_k

    Each part seeds its own dropout and masks. So the number of processes changes only the rounding,
    and a run may resume with more of them or fewer.
    """

    def __init__(
        self, weights: list[Tensor], measure: Measure, batches: Batches, parts: int
    ) -> None:
        self._weights, self._batches, self._parts = weights, batches, parts
        self._device = weights[0].device
        self._module: nn.Module = _Measured(weights, measure)
        if distributed.processes() > 1:
            self._group = distributed.gradient_group(self._device.type)
            self._module = DistributedDataParallel(self._module, process_group=self._group)

    def gradients(
        self, rows: list[int], progress: Tensor, step: int
    ) -> tuple[list[Tensor], Tensor]:
        """Return the whole batch's gradient for each weight, and its scalars."""
        processes, predictions = distributed.processes(), self._batches.predictions
        together = isinstance(self._module, DistributedDataParallel)
        # A batch may have too few rows to go round. A process must still take part, with no share.
        mine = range(distributed.rank(), min(self._parts, len(rows)), processes) or [0]
        sums = [torch.zeros_like(weight, dtype=torch.float32) for weight in self._weights]
        logged, whole = [], predictions(rows)
        for part in mine:
            own = rows[part :: self._parts]
            share = predictions(own) / whole if part % processes == distributed.rank() else 0.0
            inputs = [tensor.to(self._device) for tensor in (*self._batches.take(own), progress)]
            torch.manual_seed(
                np.random.default_rng([self._batches.seed, step, part]).integers(2**32)
            )
            last = part == mine[-1]
            if last:  # the last backward pass adds to these, and averages them over the processes
                for weight, total in zip(self._weights, sums, strict=True):
                    weight.grad = total.to(weight.dtype)
            with self._module.no_sync() if together and not last else nullcontext():  # type: ignore[operator]
                loss, scalars = self._module(*inputs)
                (loss * share * processes).backward()
            logged.append(scalars * share)
            gradients = [weight.grad for weight in self._weights if weight.grad is not None]
            self._module.zero_grad()
            if not last:  # bfloat16 would soon stop growing
                torch._foreach_add_(sums, gradients)
        scalars = torch.stack(logged).sum(0)
        if together:
            dist.all_reduce(scalars, group=self._group)
        return gradients, scalars


class _Measured(nn.Module):
    """A loss as a module's `forward`, which is the only call that DistributedDataParallel sees."""

    def __init__(self, weights: list[Tensor], measure: Measure) -> None:
        super().__init__()
        self.weights, self.measure = nn.ParameterList(weights), measure

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        loss, scalars = self.measure(*inputs)
        # Every weight needs a gradient, if only of zero, or the processes would wait for it.
        return loss + 0 * sum(weight.sum() for weight in self.weights), scalars
