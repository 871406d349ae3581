"""The translators of the paper: each a network, and the rules that it is trained with."""

from collections.abc import Callable
from dataclasses import dataclass

from genpapers.glat import ctc, model
from genpapers.glat.decoding import Model
from genpapers.glat.glancing import Glancing, Masking, uniform_counts
from genpapers.glat.inputs import mask_tokens, uniform_copy
from genpapers.models.transformer import Size
from genpapers.models.translator import Translator


@dataclass(frozen=True)
class Method:
    """A recipe for a model: its class, and the `glancing` and `inputs` that a one-pass one gets."""

    network: type[Model]
    glancing: Glancing | Masking | None = None
    inputs: Callable = uniform_copy

    def build(self, vocabulary: int, size: Size) -> Model:
        """Return an untrained network."""
        if issubclass(self.network, Translator):
            return self.network(vocabulary, size)
        return self.network(vocabulary, size, self.glancing, self.inputs)


AT = Method(Translator)
NAT = Method(model.NAT)
GLAT = Method(model.NAT, Glancing())
MASK_PREDICT = Method(model.NAT, Masking(count=uniform_counts), mask_tokens)
CTC = Method(ctc.CTC)
GLAT_CTC = Method(ctc.CTC, Glancing())
