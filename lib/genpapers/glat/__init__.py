"""GLAT: translating a whole sentence in one pass, and glancing at the reference to learn how.

from genpapers import glat
from genpapers.training import Schedule, fit

data = glat.data("grammar")
model = glat.NAT(len(data.tokenizer), glat.Size(48, 2, 96, 1, 2), glancing=glat.Glancing())
fit(model, data, Schedule(epochs=2, batch_tokens=512, rate=2e-2))
print(data.tokenizer.decode(glat.System(model).translate(data.test[0][:3])))
"""

from genpapers.datasets.parallel import data
from genpapers.glat.ctc import CTC
from genpapers.glat.decoding import Decoding, System
from genpapers.glat.glancing import Glancing, Linear, Masking
from genpapers.glat.model import NAT
from genpapers.models.transformer import Size

__all__ = ["CTC", "NAT", "Decoding", "Glancing", "Linear", "Masking", "Size", "System", "data"]
