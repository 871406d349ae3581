"""The job that stands for a published GPT-2, or for a user's folder with one."""

import functools
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from genpapers.backend.device import Hardware
from genpapers.datasets import supplied
from genpapers.models import gpt2
from genpapers.runs.job import Job
from genpapers.text import pretrained
from genpapers.text.pretrained import Tokenizer


@dataclass(frozen=True)
class Pretrained(Job):
    """Checks the files once, and records their checksum. Make one with `named`."""

    title: str
    checksum: str | None  # so that other weights give other results; `corpora` has a supplied one's
    device: str
    source: str = field(compare=False)

    @classmethod
    def named(cls, source: str, hardware: Hardware) -> "Pretrained":
        """Stand for a published or supplied model, or a folder. Nothing is downloaded yet."""
        if source in supplied.CORPORA:
            return cls(source, None, hardware.device, source)
        title = source if source in pretrained.MODELS else Path(source).name
        return cls(title, pretrained.checksum(source), hardware.device, source)

    @property
    def label(self) -> str:
        return f"checking {self.title}"

    def corpora(self) -> tuple[str, ...]:
        return (self.source,) if self.source in supplied.CORPORA else ()

    def compute(self, cache: Path) -> dict[str, Any]:
        weights = sum(parameter.numel() for parameter in self.unpacked().parameters())
        checksum = self.checksum or pretrained.checksum(str(self._locate()))
        return {"parameters": weights, "sha256": checksum}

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
