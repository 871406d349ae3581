"""Saving and loading a model: the one format of the cache, of trained folders and of your own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from genpapers.backend import checkpoint
from genpapers.errors import UserError

Model = TypeVar("Model", bound=nn.Module)

# What a file of format 1 calls some submodules, and what they are called now.
_FORMAT_1_NAMES = {
    "lexicon": "embedding",
    "look_around": "self_attention",
    "look_at_source": "cross_attention",
    "widen": "up",
    "narrow": "down",
    "places": "position_embedding",
    "position_attention": "inputs",
}


@dataclass(frozen=True, repr=False)
class Saved:
    """A model's file: its weights on the CPU, its serialised vocabulary, and its settings."""

    path: Path
    weights: dict[str, Tensor]
    vocabulary: bytes
    settings: dict[str, Any]

    def into(self, model: Model) -> Model:
        """Put the weights into a model of the same shape, and return it in evaluation mode.

        It is a plain module, which can be hooked and trained further.
        """
        try:
            model.load_state_dict(_frozen(model) | self.weights)
        except RuntimeError as error:
            cause = " ".join(str(error).split())[:300]
            raise UserError(f"The weights in {self.path} do not fit this model. {cause}") from error
        return model.eval()


def save(
    path: Path | str,
    model: nn.Module,
    vocabulary: bytes = b"",
    settings: dict[str, Any] | None = None,
    *,
    frozen_too: bool = True,
) -> None:
    """Write a model to one safetensors file, atomically.

    Args:
        settings: anything that JSON can hold.
        frozen_too: False leaves out the weights that do not learn, such as a published model's.
            The model that the file is loaded into must then bring them.
    """
    left_out = {} if frozen_too else _frozen(model)
    tensors = {name: each for name, each in model.state_dict().items() if name not in left_out}
    if vocabulary:
        tensors["vocabulary"] = torch.frombuffer(bytearray(vocabulary), dtype=torch.uint8)
    checkpoint.save(Path(path), tensors, settings or {})


def load(path: Path | str) -> Saved:
    """Read a model's file. `load(path).into(model)` gives the trained model."""
    tensors, settings, version = checkpoint.load_with_format(Path(path))
    vocabulary = tensors.pop("vocabulary").numpy().tobytes() if "vocabulary" in tensors else b""
    names = _FORMAT_1_NAMES if version == 1 else {}
    weights = {
        ".".join(names.get(part, part) for part in name.split(".")): weight
        for name, weight in tensors.items()
    }
    return Saved(Path(path), weights, vocabulary, settings)


def _frozen(model: nn.Module) -> dict[str, Tensor]:
    weights = model.named_parameters(remove_duplicate=False)
    return {name: weight for name, weight in weights if not weight.requires_grad}
