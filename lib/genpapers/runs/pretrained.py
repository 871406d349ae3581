"""The job that stands for a published GPT-2, or for a user's folder with one."""

import functools
import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from genpapers.errors import UserError
from genpapers.files import sha256
from genpapers.models import gpt2
from genpapers.runs.job import Job
from genpapers.text import pretrained
from genpapers.text.pretrained import Tokenizer
from genpapers.training.device import Hardware


@dataclass(frozen=True)
class Pretrained(Job):
    """Checks the files once, and records their checksum. Make one with `named`."""

    title: str
    checksum: str | None  # of a user's folder, so that new weights there give new results
    device: str
    source: str = field(compare=False)

    @classmethod
    def named(cls, source: str, hardware: Hardware) -> "Pretrained":
        """Stand for one of the published models, or for a folder. Nothing is downloaded yet."""
        if source in pretrained.MODELS:
            return cls(source, None, hardware.device, source)
        folder = pretrained.locate(source)
        return cls(folder.name, _checksum(folder), hardware.device, source)

    @property
    def label(self) -> str:
        return f"checking {self.title}"

    def compute(self, cache: Path) -> dict[str, Any]:
        folder = pretrained.locate(self.source)
        model = gpt2.load(folder)
        if len(Tokenizer(folder)) > len(model.words.weight):
            raise UserError(f"The tokenizer in {folder} has more tokens than its model.")
        weights = sum(parameter.numel() for parameter in model.parameters())
        return {"parameters": weights, "sha256": _checksum(folder)}

    def load(self, cache: Path) -> gpt2.GPT2:
        """Return the model, ready to decode."""
        return self.unpacked().to(self.device).fix()

    def unpacked(self) -> gpt2.GPT2:
        """Return the model on the CPU, in a form that can learn."""
        return gpt2.load(pretrained.locate(self.source))

    def tokenizer(self, cache: Path) -> Tokenizer:
        """Return the model's tokenizer."""
        return Tokenizer(pretrained.locate(self.source))


def _checksum(folder: Path) -> str:
    paths = [folder / name for name in pretrained.FILES]
    digests = (_file_digest(path, path.stat().st_mtime_ns, path.stat().st_size) for path in paths)
    return hashlib.sha256(b"".join(digests)).hexdigest()


@functools.cache
def _file_digest(path: Path, *version: int) -> bytes:
    return bytes.fromhex(sha256(path))
