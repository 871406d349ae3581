"""Tensors and their settings in one safetensors file. Nothing is pickled."""

import json
import zlib
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from genpapers.errors import UserError
from genpapers.files import write_atomically

FORMAT = 2  # it differs from format 1 only in the names of some weights


def save(path: Path, tensors: dict[str, Tensor], settings: dict[str, Any]) -> None:
    """Write a checkpoint atomically. `settings` is anything that JSON can hold."""
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = json.dumps({"format": FORMAT, "settings": settings, "crc": _crc(on_cpu, settings)})
    write_atomically(path, safetensors.torch.save(on_cpu, {"genpapers": header}))


def load(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return a checkpoint's tensors, on the CPU, and its settings."""
    return load_with_format(path)[:2]


def load_with_format(path: Path) -> tuple[dict[str, Tensor], dict[str, Any], int]:
    """Return a checkpoint's tensors, its settings, and the number of its format."""
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            header = json.loads((file.metadata() or {})["genpapers"])
            # Copied, since Windows cannot replace a file that tensors are still mapped from.
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
        if header["format"] not in (1, FORMAT):
            raise UserError(f"{path} has format {header['format']}; upgrade genpapers to read it.")
        if "crc" in header and header["crc"] != _crc(tensors, header["settings"]):
            raise ValueError("the content has changed")
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise UserError(f"{path} is damaged or is no checkpoint; delete it to go on.") from error
    return tensors, header["settings"], header["format"]


def _crc(tensors: dict[str, Tensor], settings: dict[str, Any]) -> int:
    """Return a checksum of the content: safetensors notices only a file of the wrong length."""
    crc = zlib.crc32(json.dumps(settings).encode())
    for name in sorted(tensors):
        crc = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, crc)
    return crc
