"""Muon for the hidden layers' matrices, AdamW for everything else."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.95


def orthogonalise(matrices: Tensor) -> Tensor:
    """Move every singular value of (count, rows, columns) close to 1.

    Five Newton-Schulz steps X <- aX + (bA + cA²)X with A = XXᵀ, with the coefficients of
    Jordan et al. (2024).
    """
    if matrices.size(1) > matrices.size(2):  # keep A small
        return orthogonalise(matrices.mT).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp_min(1e-7)
    for _ in range(5):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        x = torch.baddbmm(x, polynomial, x, beta=3.4445)
    return x


class Optimiser:
    """Muon for the hidden layers' matrices and AdamW for the other weights, in mixed precision.

    It keeps and updates float32 master weights, while the model computes with a copy in `dtype`.
    Muon replaces a matrix's momentum by the nearest orthogonal matrix, which learns in far fewer
    steps than AdamW alone. Weights of one shape are stacked, and updated as one tensor.

    The hidden layers are the submodules called `blocks`, or those that the model's `HIDDEN` names.
    """

    def __init__(self, model: nn.Module, weight_decay: float, dtype: torch.dtype) -> None:
        matrices: dict[torch.Size, list[Tensor]] = defaultdict(list)
        tables: list[list[Tensor]] = []  # embeddings and output layers, each a stack of one
        vectors: dict[torch.Size, list[Tensor]] = defaultdict(list)  # norms and biases: no decay
        self._recurrent = [layer for layer in model.modules() if isinstance(layer, nn.RNNBase)]
        self._frozen: list[tuple[Tensor, Tensor]] = []
        hidden = set(getattr(model, "HIDDEN", ["blocks"]))
        for name, parameter in model.named_parameters():
            if not parameter.requires_grad:
                self._frozen.append((parameter, parameter.data))
            elif parameter.ndim == 1:
                vectors[parameter.shape].append(parameter)
            elif hidden.intersection(name.split(".")):
                matrices[parameter.shape].append(parameter)
            else:
                tables.append([parameter])

        self._groups = [*matrices.values(), *tables, *vectors.values()]
        self.parameters = [parameter for group in self._groups for parameter in group]
        # The master weights, a stack for each group. Muon's come first, and have a momentum each.
        self._weights = [torch.stack(group).detach() for group in self._groups]
        self._momenta = [torch.zeros_like(stack) for stack in self._weights[: len(matrices)]]
        self._weight_decay, self._dtype = weight_decay, dtype
        self._rate = self._weights[0].new_zeros(())
        first_vector = len(matrices) + len(tables)
        adam_groups: list[dict[str, Any]] = [
            {"params": self._weights[len(matrices) : first_vector]},
            {"params": self._weights[first_vector:], "weight_decay": 0.0},
        ]
        self._adam = torch.optim.AdamW(
            adam_groups,
            lr=self._rate,
            betas=(0.9, 0.98),
            weight_decay=weight_decay,
            fused=True,
            capturable=self._rate.is_cuda,
        )
        self.hand_over(dtype)

    def hand_over(self, dtype: torch.dtype) -> None:
        """Copy the master weights into the model, rounded to `dtype`."""
        for group, stack in zip(self._groups, self._weights, strict=True):
            for parameter, weight in zip(group, stack, strict=True):
                parameter.data = weight.to(dtype, copy=True)
        for parameter, weight in self._frozen:
            parameter.data = weight.to(dtype)
        for layer in self._recurrent:  # cuDNN wants a layer's weights in one block of memory
            layer.flatten_parameters()

    def zero_grad(self) -> None:
        """Forget the last step's gradients."""
        for parameter in self.parameters:
            parameter.grad = None

    def step(self, rate: Tensor) -> None:
        """Take one step down the gradients at this learning rate, with their norm clipped to 1."""
        with torch.no_grad():
            for group, stack in zip(self._groups, self._weights, strict=True):
                gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in group]
                stack.grad = torch.stack(gradients).float()
            nn.utils.clip_grad_norm_(self._weights, 1.0)
            self._rate.copy_(rate)
            self._adam.step()  # the tables and vectors; the loop below takes the matrices
            for stack, momentum in zip(self._weights, self._momenta, strict=False):
                self._muon(stack, momentum)
            # The model gets the new master weights, rounded to its own precision.
            torch._foreach_copy_(self.parameters, [w for stack in self._weights for w in stack])

    def _muon(self, weights: Tensor, momentum: Tensor) -> None:
        """Update a stack of matrices, (count, rows, columns), by its orthogonalised momentum."""
        assert weights.grad is not None
        momentum.lerp_(weights.grad, 1 - MOMENTUM)
        update = orthogonalise(weights.grad.lerp(momentum, MOMENTUM).to(self._dtype))  # Nesterov
        scale = 0.2 * max(weights.shape[1:]) ** 0.5  # makes the step as large as AdamW's
        weights.mul_(1 - self._rate * self._weight_decay)
        weights.addcmul_(update, self._rate, value=-scale)

    def state(self) -> dict[str, Tensor]:
        """Return every tensor that the next step depends on."""
        state = {f"weights.{index}": stack for index, stack in enumerate(self._weights)}
        state |= {f"momenta.{index}": stack for index, stack in enumerate(self._momenta)}
        for index, moments in self._adam.state_dict()["state"].items():
            state |= {f"adam.{index}.{name}": tensor for name, tensor in moments.items()}
        return state

    def restore(self, state: dict[str, Tensor]) -> None:
        """Load the weights and moments that `state` returned, to resume a training."""
        for prefix, stacks in (("weights", self._weights), ("momenta", self._momenta)):
            for index, stack in enumerate(stacks):
                stack.copy_(state[f"{prefix}.{index}"])
        for index, stack in enumerate(self._weights[len(self._momenta) :]):
            names = ("step", "exp_avg", "exp_avg_sq")
            self._adam.state[stack] = {
                name: state[f"adam.{index}.{name}"].to(stack.device, copy=True) for name in names
            }
        self.hand_over(self._dtype)
