"""The papers' methods on your own text: train a model into a folder, then use it.

    from genpapers import own

    own.train_translator(("train.en", "train.de"), "en-de", own.Options(epochs=2))
    own.Translator("en-de").translate(["A dog runs."])

docs/own-data.md is the manual.
"""

from genpapers.own.infiller import Filled, Infiller, train_infiller
from genpapers.own.lines import read_lines
from genpapers.own.options import Options
from genpapers.own.translator import Translator, train_translator
from genpapers.own.writer import Writer, train_ctrl

__all__ = [
    "Filled",
    "Infiller",
    "Options",
    "Translator",
    "Writer",
    "read_lines",
    "train_ctrl",
    "train_infiller",
    "train_translator",
]
