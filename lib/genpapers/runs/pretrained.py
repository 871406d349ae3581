"""The job that stands for a published GPT-2, or for a user's folder with one."""

import functools
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from genpapers.backend.device import Hardware
from genpapers.datasets import registry
from genpapers.datasets.supplied import Folder
from genpapers.models import gpt2
from genpapers.runs.job import Job
from genpapers.text import pretrained
from genpapers.text.pretrained import Tokenizer

SUPPLIED = Folder("gpt2-large", ("config.json", "model.safetensors", "tokenizer.json"))


@dataclass(frozen=True)
class Pretrained(Job):
    """Checks the files once, and records their checksum. Make one with `named`."""

    holds_model: ClassVar[bool] = True

    title: str
    checksum: str | None  # so that other weights give other results; `files` has a supplied one's
    device: str
    source: str = field(compare=False)

    @classmethod
    def named(cls, source: str, hardware: Hardware) -> "Pretrained":
        """Stand for a published or supplied model, or a folder. Nothing is downloaded yet."""
        if source == SUPPLIED.name:
            return cls(source, None, hardware.device, source)
        title = source if source in pretrained.MODELS else Path(source).name
        return cls(title, pretrained.checksum(source), hardware.device, source)

    @property
    def label(self) -> str:
        return f"checking {self.title}"

    def files(self) -> list[registry.Files]:
        return [] if self.checksum else [SUPPLIED]

    def compute(self, cache: Path) -> dict[str, Any]:
        weights = sum(parameter.numel() for parameter in self.load(cache).parameters())
        checksum = self.checksum or pretrained.checksum(str(self._locate()))
        return {"parameters": weights, "sha256": checksum}

    def load(self, cache: Path) -> gpt2.GPT2:
        """Return the model as a plain module."""
        return gpt2.load(self._locate()).to(self.device)

    def packed(self, cache: Path) -> gpt2.GPT2:
        """Return the model laid out for fast decoding. Jobs that follow one another share it."""
        return _packed(self, cache)

    def tokenizer(self, cache: Path) -> Tokenizer:
        """Return the model's tokenizer."""
        return Tokenizer(self._locate())

    def _locate(self) -> Path:
        return pretrained.locate(self.source) if self.checksum else SUPPLIED.path


@functools.lru_cache(maxsize=1)
def _packed(job: Pretrained, cache: Path) -> gpt2.GPT2:
    return job.load(cache).fix()


def release() -> None:
    """Give back the memory of the model that `packed` keeps."""
    _packed.cache_clear()
