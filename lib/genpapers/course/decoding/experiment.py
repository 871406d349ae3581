"""What does each way of choosing cost and buy? A translator and a headline writer."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import replace

import torch
from matplotlib.axes import Axes
from torch import Tensor

from genpapers.course import translation
from genpapers.course.checks import seed_everything
from genpapers.course.findings import Findings, fit, percent, picture, table
from genpapers.decoding import headlines, system
from genpapers.decoding.output_layers import FullSoftmax
from genpapers.decoding.pointer import PointerGenerator, loss_with_coverage
from genpapers.decoding.profiles import SETUPS
from genpapers.decoding.recurrent import Recurrent
from genpapers.search.beam import beam_search
from genpapers.search.greedy import extend
from genpapers.search.strategy import Strategy
from genpapers.text.batches import pad

TRANSLATION, HEADLINES = SETUPS["demo"].translation, SETUPS["demo"].headlines
SCHEDULE = replace(TRANSLATION.schedule, epochs=4)
SENTENCES, DRAWS = 40, 6
BEAM = 4
HOT = 2.0
RIGHT, VARIETY = "right, %", "different right translations of a sentence"


def run(
    *,
    temperature: Callable,
    draw: Callable,
    top_k: Callable,
    coverage_loss: Callable,
    mix: Callable,
    nucleus: Callable,
    beam_step: Callable,
    seed: int = 1,
) -> Findings:
    """Decode one translator in several ways; then train headline writers that can copy, or not."""
    task = translation.load(TRANSLATION.vocabulary)
    seed_everything(seed)
    size, shape = len(task.subwords), TRANSLATION.shape
    model = Recurrent(size, shape, FullSoftmax(shape.width, size), attends=True)
    fit(
        "the translator",
        model,
        lambda x, y, _: {"loss": model.loss(x, y)},
        task.train,
        SCHEDULE,
        seed,
    )
    sources, generator = task.sources[:SENTENCES], torch.Generator().manual_seed(seed)

    @torch.no_grad()
    def sample(t: float, cut: Callable = lambda u, _: u, setting: float = 0) -> dict[str, float]:
        def choose(logits: Tensor) -> Tensor:
            return draw(cut(temperature(logits, t), setting).softmax(-1).float(), generator)

        outputs = extend(*system.start(model, sources * DRAWS), None, choose)
        return _scores(
            task, [outputs[at : at + SENTENCES] for at in range(0, len(outputs), SENTENCES)]
        )

    with torch.no_grad():
        found = beam_search(*system.start(model, sources), width=BEAM, step=beam_step)
    searches = {
        "greedy": sample(0.0),
        f"beam of {BEAM}": _scores(task, [[best.tokens for (best,) in found]]),
    }
    families = {
        "temperature": {f"t = {t:g}": sample(t) for t in (0.5, 1.0, 1.5, HOT)},
        f"top-k, at t = {HOT:g}": {f"k = {k}": sample(HOT, top_k, k) for k in (2, 3, 10)},
        f"nucleus, at t = {HOT:g}": {f"p = {p}": sample(HOT, nucleus, p) for p in (0.5, 0.7, 0.9)},
    }
    rows = searches | {f"{f}: {s}": row for f, own in families.items() for s, row in own.items()}
    return Findings(
        f"The built-in grammar; {SENTENCES} test sentences, {DRAWS} samples of each; seed {seed}.",
        {
            "Translations by one model": table(rows),
            "Headlines, which should start with the sentence's town": table(
                _write_headlines(mix, coverage_loss, seed), decimals=2
            ),
        },
        picture(functools.partial(_draw_trade, {"search": searches} | families)),
    )


def _scores(task: translation.Task, rounds: list[list[list[int]]]) -> dict[str, float]:
    """Score some rounds of outputs, in each of which every sentence is translated once."""
    right = [task.right(outputs) for outputs in rounds]
    different = {
        (row, tuple(output))
        for outputs, flags in zip(rounds, right, strict=True)
        for row, output in enumerate(outputs)
        if flags[row]
    }
    return {RIGHT: percent([*itertools.chain(*right)]), VARIETY: len(different) / SENTENCES}


def _write_headlines(mix: Callable, coverage_loss: Callable, seed: int) -> dict:
    task = headlines.load(HEADLINES.corpus, HEADLINES.vocabulary)
    size, shape = len(task.words), HEADLINES.shape
    (sources, targets), pairs = task.columns("test"), task.pairs["test"]
    rows = {}
    for name, copies, weight in (
        ("no copying", False, 0.0),
        ("copying", True, 0.0),
        ("copying, with the coverage loss", True, 1.0),
    ):
        torch.manual_seed(seed)
        parts = (size, shape, FullSoftmax(shape.width, size))
        model = PointerGenerator(*parts, mix) if copies else Recurrent(*parts, attends=True)
        model.attention.covers = weight > 0

        def loss(
            x: Tensor, y: Tensor, *_: Tensor, model: Recurrent = model, weight: float = weight
        ) -> dict[str, Tensor]:
            return loss_with_coverage(model, x, y, weight, coverage_loss)

        fit(f"headlines ({name})", model, loss, task.columns("train"), HEADLINES.schedule, seed)
        outputs = system.System(model, Strategy(), limit=8).decode(sources)
        with torch.no_grad():
            overlap = float(loss(pad(sources), pad(targets))["coverage"])
        rows[name] = {
            "right, %": percent([o == t for o, t in zip(outputs, targets, strict=True)]),
            "coverage loss": overlap,
            f"for: {' '.join(pairs[0][0])}": " ".join(task.decode(pairs[0][0], outputs[0])),
        }
    return rows


def _draw_trade(families: dict, axes: Axes) -> None:
    for family, rows in families.items():
        bars = axes.barh(list(rows), [row[RIGHT] for row in rows.values()], label=family)
        axes.bar_label(bars, [f"{row[VARIETY]:.1f}" for row in rows.values()], padding=3)
    axes.invert_yaxis()
    axes.grid(visible=False, axis="y")
    axes.set(title=f"Beside each bar: {VARIETY}", xlabel=RIGHT)
    axes.set(xlim=(0, 135), xticks=range(0, 101, 20))  # with room for the legend
