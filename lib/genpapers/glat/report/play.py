"""A view to play with: one glancing step, as lambda changes."""

from pathlib import Path
from typing import get_args

import torch

from genpapers.datasets import parallel
from genpapers.errors import UserError
from genpapers.glat.experiments import GlatBench
from genpapers.glat.glancing import Choice, Glancing
from genpapers.glat.jobs.training import Training
from genpapers.glat.losses import glance
from genpapers.glat.methods import GLAT
from genpapers.glat.model import OnePass
from genpapers.glat.report.steps import two_passes
from genpapers.glat.system import System
from genpapers.report.controls import Menu, Slider, Text, View, evenly
from genpapers.report.play import Playground
from genpapers.report.unknown import Seen
from genpapers.report.views import caption


def glancing(job: Training, cache: Path) -> View:
    """The reader's own pair of sentences, through the `glance` that training uses."""
    model, subwords = job.load(cache), job.vocabulary.load(cache)
    assert isinstance(model, OnePass)
    splits, device = parallel.load(job.vocabulary.corpus), job.hardware.device
    sources, targets = Seen(splits["train"].sources), Seen(splits["train"].targets)

    @torch.inference_mode()
    def step(source: str, reference: str, ratio: float, choice: Choice, seed: int) -> str:
        ids = subwords.encode([source, reference])
        if not all(ids):
            raise UserError("Type a source and its translation.")
        x, y = (torch.tensor([own], device=device) for own in ids)
        # The same draw at every ratio, so that the set only grows. A model on the CPU leaves the
        # GPUs alone: they may be unusable.
        with torch.random.fork_rng(devices=[] if device == "cpu" else None):
            torch.manual_seed(seed)
            how, slots = Glancing(choice=choice), torch.ones_like(y, dtype=torch.bool)
            found = glance(model, model.read(x), y, slots, how, torch.tensor(ratio))
        assert found.guess is not None
        target, first, second = (
            subwords.pieces(tokens[0].tolist())
            for tokens in (y, found.guess, model.embedding.best(found.states))
        )
        shown = found.shown[0].nonzero().flatten().tolist()
        [alone] = subwords.decode(System(model).translate_batch(ids[:1]))
        return (
            sources.flag(source)
            + targets.flag(reference)
            + two_passes(target, first, shown, second, ratio=ratio)
            + caption(f"At test time, with nothing shown and its own length: {alone}")
        )

    controls: dict[str, Slider | Text] = {
        "source": Text("source", splits["test"].sources[0]),
        "reference": Text("reference", splits["test"].targets[0]),
        "ratio": Slider("λ", Glancing.start, evenly(0, 1, 0.05)),
        "choice": Menu("slots", "random", get_args(Choice)),
        "seed": Slider("draw", 1, range(1, 21)),
    }
    title = parallel.TITLES[job.vocabulary.corpus].partition(",")[0]  # without its test set
    return View(f"GLAT, for {title}", controls, step)


GLANCING = Playground.of(GlatBench, lambda bench: bench.train("glat", GLAT), glancing)
