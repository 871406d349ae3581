"""`fit`, its `Schedule` and optimiser, `save` and `load`, and the job that caches them."""

from genpapers.training.loop import Schedule, fit
from genpapers.training.saving import load, save

__all__ = ["Schedule", "fit", "load", "save"]
