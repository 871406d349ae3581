"""Small models and sentences that several test files share."""

import importlib

import torch

from genpapers.cli.papers import PAPERS
from genpapers.models.transformer import Size
from genpapers.text.batches import pad
from genpapers.text.special import FIRST_WORD

REPORTS = {
    p.name: importlib.import_module(f"genpapers.{p.name}.report.notebook").REPORT for p in PAPERS
}
VOCABULARY = 20
TINY = Size(width=16, heads=2, feed_forward=24, encoder_layers=1, decoder_layers=2)


def scramble(model, std=0.4):
    """Make every weight matter; a new model's blocks do nothing."""
    for parameter in model.parameters():
        if parameter.ndim == 2:
            torch.nn.init.normal_(parameter, std=std)
    return model.eval()


def scrambled(method, size=TINY):
    return scramble(method.build(VOCABULARY, size))


def sentences(*lengths):
    return [torch.randint(FIRST_WORD, VOCABULARY, (length,)).tolist() for length in lengths]


def batch(*lengths):
    return pad(sentences(*lengths))
