"""Linear layers that have finished learning, laid out for fast products."""

from torch import Tensor, nn

from genpapers.training.device import packed_linear


class PackedLinear(nn.Module):
    """It takes the place of `nn.Linear`, and can be neither trained nor moved."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self._product, self.bias = packed_linear(weight), None if bias is None else bias.detach()

    def forward(self, states: Tensor) -> Tensor:
        product = self._product(states.flatten(0, -2)).unflatten(0, states.shape[:-1])
        return product if self.bias is None else product.add_(self.bias)


def pack(model: nn.Module, keep_weights: bool = False) -> None:
    """Replace every linear layer of a model. Keep the plain weights if other code reads them."""
    for module in list(model.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, packed := PackedLinear(child.weight, child.bias))
                if keep_weights:
                    packed.weight = child.weight
