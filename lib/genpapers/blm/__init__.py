"""Blank Language Models (Shen et al., 2020): writing a text in any order, by filling blanks.

from genpapers import blm
from genpapers.training import Schedule, fit

data = blm.data("grammar")
model = blm.BLM(len(data.tokenizer), blm.Size(32, 2, 64, 2, 0))
fit(model, data, Schedule(epochs=5, batch_tokens=512, rate=2e-2))
[[best]] = blm.fill(model, [blm.parse(data.tokenizer, "the cook ___ soups in ___ .")])
print(*blm.names(data.tokenizer, best.tokens))
"""

from genpapers.blm.length_aware import LengthBLM
from genpapers.blm.model import BLM
from genpapers.blm.search import fill
from genpapers.blm.templates import names, parse
from genpapers.blm.texts import data
from genpapers.models.transformer import Size

__all__ = ["BLM", "LengthBLM", "Size", "data", "fill", "names", "parse"]
