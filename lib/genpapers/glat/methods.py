"""The translators of the paper, each as a few settings: its network, its loss and its file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor

from genpapers.backend import checkpoint
from genpapers.glat.glancing import Glancing
from genpapers.glat.losses import ctc_loss, glm_loss
from genpapers.glat.model import Inputs, OnePass
from genpapers.models.packed import fix
from genpapers.models.transformer import Size
from genpapers.models.translator import Translator
from genpapers.text.subwords import Subwords

Model = Translator | OnePass


@dataclass(frozen=True)
class Method:
    """How a translator is built and trained."""

    family: Literal["at", "nat", "ctc"]
    inputs: Inputs = "uniform"
    glancing: Glancing | None = None

    def __post_init__(self) -> None:
        if self.family == "ctc" and self.glancing and not self.glancing.adaptive:
            raise ValueError("CTC needs a first pass to align the target that it glances at")

    def build(self, vocabulary: int, size: Size) -> Model:
        """Return an untrained network."""
        if self.family == "at":
            return Translator(vocabulary, size)
        return OnePass(vocabulary, size, self.inputs, ctc=self.family == "ctc")

    def loss(
        self, model: Model, source: Tensor, target: Tensor, progress: Tensor
    ) -> dict[str, Tensor]:
        """Return the loss of a batch, with the shares that are logged beside it."""
        if isinstance(model, Translator):
            return {"loss": model.loss(source, target)}
        return (ctc_loss if model.ctc else glm_loss)(model, self.glancing, source, target, progress)


AT = Method("at")
NAT = Method("nat")
GLAT = Method("nat", glancing=Glancing())
MASK_PREDICT = Method("nat", inputs="mask", glancing=Glancing(count="uniform"))
CTC = Method("ctc")
GLAT_CTC = Method("ctc", glancing=Glancing())


def save(path: Path, model: Model, method: Method, size: Size, subwords: Subwords) -> None:
    """Write a translator to one file, with its settings and its vocabulary."""
    vocabulary = torch.frombuffer(bytearray(subwords.serialised), dtype=torch.uint8)
    settings = {"method": asdict(method), "size": asdict(size)}
    checkpoint.save(path, {**model.state_dict(), "vocabulary": vocabulary}, settings)


def load(path: Path, device: str) -> tuple[Model, Subwords]:
    """Return a saved translator, ready to decode on any device, and its vocabulary."""
    tensors, settings = checkpoint.load(path)
    subwords = Subwords(tensors.pop("vocabulary").numpy().tobytes())
    method = Method(settings["method"]["family"], settings["method"]["inputs"])
    model = method.build(len(subwords), Size(**settings["size"]))
    model.load_state_dict(tensors)
    return fix(model.to(device)), subwords
