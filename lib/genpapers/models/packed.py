"""Layers that have finished learning, laid out for fast decoding."""

from typing import TypeVar

from torch import Tensor, nn

from genpapers.backend.device import fixed_linear, keep_freed_memory
from genpapers.models.embedding import TiedEmbedding
from genpapers.models.transformer import Block

Model = TypeVar("Model", bound=nn.Module)


class PackedLinear(nn.Module):
    """An `nn.Linear` laid out for fast inference. It can be neither trained nor moved."""

    def __init__(self, weight: Tensor, bias: Tensor | None, keep_weights: bool) -> None:
        super().__init__()
        self.forward = fixed_linear(weight, bias)
        if keep_weights:
            self.weight, self.bias = weight, bias


def fix(model: Model, keep_weights: bool = True) -> Model:
    """Prepare a model's matrices for decoding, in place. It cannot be trained or moved after.

    A large model saves memory by not keeping its plain weights, if no other code reads them.
    """
    keep_freed_memory()
    for module in list(model.modules()):
        if isinstance(module, TiedEmbedding):
            module.fix()
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, PackedLinear(child.weight, child.bias, keep_weights))
    for block in model.modules():
        if isinstance(block, Block):
            _call_directly(block)
    return model.eval().requires_grad_(False)


def _call_directly(module: nn.Module) -> None:
    """Let a module reach its parts without `nn.Module`'s look-ups, and so without their hooks.

    For a single sentence, those take a third of the time of a step.
    """
    for name, part in module.named_children():
        _call_directly(part)
        vars(module)[name] = part.forward
    vars(module).update(module.named_parameters(recurse=False))
