"""Tensors and their settings in one safetensors file. Nothing is pickled."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from genpapers.errors import UserError
from genpapers.files import write_atomically

FORMAT = 1


def save(path: Path, tensors: dict[str, Tensor], settings: dict[str, Any]) -> None:
    """Write a checkpoint atomically. `settings` is anything that JSON can hold."""
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = json.dumps({"format": FORMAT, "settings": settings})
    write_atomically(path, safetensors.torch.save(on_cpu, {"genpapers": header}))


def load(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return a checkpoint's tensors, on the CPU, and its settings."""
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            header = json.loads((file.metadata() or {})["genpapers"])
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise UserError(f"{path} is damaged or is no checkpoint; delete it to go on.") from error
    if header["format"] != FORMAT:
        raise UserError(f"{path} has format {header['format']}; upgrade genpapers to read it.")
    return tensors, header["settings"]
