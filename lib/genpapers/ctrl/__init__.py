"""CTRL: a language model that is steered by control codes (Keskar et al., 2019).

from genpapers import ctrl
from genpapers.training import Schedule, fit

data = ctrl.data("grammar", vocabulary=520, window=48)
language_model = ctrl.LanguageModel(len(data.tokenizer), ctrl.Size(48, 4, 64, 0, 2))
model = ctrl.CTRL(language_model, data.tokenizer, data.codes, window=48)
fit(model, data, Schedule(epochs=2, batch_tokens=1024, rate=2e-2))
print(model.generate("Music", "Title:"))
"""

from genpapers.ctrl.codes import data
from genpapers.ctrl.model import CTRL, Decoding, posterior
from genpapers.ctrl.penalty import Penalty
from genpapers.models.causal import LanguageModel
from genpapers.models.transformer import Size

__all__ = ["CTRL", "Decoding", "LanguageModel", "Penalty", "Size", "data", "posterior"]
