"""Decoding strategies: searches, samplers and output layers, and how to choose among them.

from genpapers import decoding
from genpapers.training import Schedule, fit

data = decoding.data("grammar")
model = decoding.Recurrent(len(data.tokenizer), decoding.Shape(width=24))
fit(model, data, Schedule(epochs=2, batch_tokens=1024, rate=3e-2))
system = decoding.System(model, decoding.Strategy(beam=5))
print(data.tokenizer.decode(system.decode(data.test[0][:3])))
"""

from genpapers.datasets.parallel import data
from genpapers.decoding.recurrent import FixedContext, Recurrent, Shape
from genpapers.decoding.system import System
from genpapers.search.strategy import Strategy

__all__ = ["FixedContext", "Recurrent", "Shape", "Strategy", "System", "data"]
