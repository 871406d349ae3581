"""The job that stands for a published GPT-2, or for a user's folder with one."""

import functools
import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from genpapers.errors import UserError
from genpapers.files import sha256_once
from genpapers.models import gpt2
from genpapers.runs.job import Job
from genpapers.text import pretrained, supplied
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
        """Stand for a published or supplied model, or a folder. Nothing is downloaded yet."""
        if source in pretrained.MODELS or source in supplied.CORPORA:
            return cls(source, None, hardware.device, source)
        folder = pretrained.locate(source)
        return cls(folder.name, _checksum(folder), hardware.device, source)

    @property
    def label(self) -> str:
        return f"checking {self.title}"

    def corpora(self) -> tuple[str, ...]:
        return (self.source,) if self.source in supplied.CORPORA else ()

    def compute(self, cache: Path) -> dict[str, Any]:
        folder, model = self._locate(), self.unpacked()
        if len(Tokenizer(folder)) > len(model.words.weight):
            raise UserError(f"The tokenizer in {folder} has more tokens than its model.")
        weights = sum(parameter.numel() for parameter in model.parameters())
        return {"parameters": weights, "sha256": _checksum(folder)}

    def load(self, cache: Path) -> gpt2.GPT2:
        """Return the model, ready to decode. Jobs that follow one another share it."""
        return _ready(self)

    def unpacked(self) -> gpt2.GPT2:
        """Return the model on the CPU, in a form that can learn."""
        return gpt2.load(self._locate())

    def tokenizer(self, cache: Path) -> Tokenizer:
        """Return the model's tokenizer."""
        return Tokenizer(self._locate())

    def _locate(self) -> Path:
        return supplied.folder(self.source) if self.corpora() else pretrained.locate(self.source)


@functools.lru_cache(maxsize=1)
def _ready(job: Pretrained) -> gpt2.GPT2:
    return job.unpacked().to(job.device).fix()


def release() -> None:
    """Give back the memory of the model that `load` keeps."""
    _ready.cache_clear()


def _checksum(folder: Path) -> str:
    digests = (bytes.fromhex(sha256_once(folder / name)) for name in pretrained.FILES)
    return hashlib.sha256(b"".join(digests)).hexdigest()
