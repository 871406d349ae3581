"""How good is the bound, and how many orders does a perplexity need? One small BLM."""

import math
import random
from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace

import torch
from matplotlib.axes import Axes

from genpapers.blm import canvas, likelihood, templates
from genpapers.blm.model import BLM
from genpapers.blm.profiles import SETUPS
from genpapers.blm.search import fill
from genpapers.course.checks import seed_everything
from genpapers.course.experiment import Findings, picture, standing_in, table
from genpapers.text.batches import Data
from genpapers.text.words import Words
from genpapers.training import fit

BENCHMARK = SETUPS["demo"].language[0]
SCHEDULE = replace(BENCHMARK.schedule, epochs=16)
SENTENCES = 10
ORDERS = (1, 3, 10, 30, 100, 300, 1000)
DRAWN = 30_000  # orders of each sentence, which each estimate splits into groups of m


def run(student: SimpleNamespace, seed: int) -> Findings:
    """Train a BLM, measure its perplexity exactly and by estimates, and fill some blanks."""
    text = BENCHMARK.text.load()
    short = sorted(text.ids["test"], key=len)[:SENTENCES]  # few enough canvases to list them all
    seed_everything(seed)
    model = BLM(len(text.words), BENCHMARK.size)
    with standing_in(
        student, canvas.collapse, canvas.hidden_beside, canvas.hide_at_random, likelihood.bound_loss
    ):
        fit(model, Data([text.ids["train"]]), SCHEDULE, seed=seed, label="training BLM")
        lattices = [likelihood.Lattice(model, torch.tensor(ids)) for ids in short]

    def perplexity(log_probabilities: list[float]) -> float:
        return math.exp(-sum(log_probabilities) / sum(map(len, short)))

    drawn = [(each.trajectories(torch.rand(DRAWN, each.n).argsort(1)), each.n) for each in lattices]
    estimates = {
        m: perplexity(
            [float(student.monte_carlo(scores.view(-1, m), n).mean()) for scores, n in drawn]
        )
        for m in ORDERS
    }
    limits = {
        "the bound": perplexity([each.bound() for each in lattices]),
        "exact": perplexity([float(student.sum_orders(each.actions)) for each in lattices]),
    }
    rows = {
        "the bound": limits["the bound"],
        **{f"m = {m}": p for m, p in estimates.items()},
        "exact": limits["exact"],
    }
    filled = _fill(model, text.words, text.ids["test"], student.template, seed)
    return Findings(
        f"The built-in grammar; its {SENTENCES} shortest test sentences; seed {seed}.",
        {
            "One model's perplexity": table({k: {"perplexity": p} for k, p in rows.items()}, 3),
            "Blanks filled": table(filled),
        },
        picture(_draw_estimates, estimates, limits),
    )


def _fill(model: BLM, words: Words, test: list[list[int]], template: Callable, seed: int) -> dict:
    def spell(tokens: list[int]) -> str:
        return " ".join(templates.names(words, tokens[:-1]))

    rng, rows = random.Random(seed), {}
    for ratio, ids in zip((0.2, 0.4, 0.6, 0.8), test[::6], strict=False):
        hidden = [*templates.hide_words(len(ids) - 1, ratio, rng), False]  # the last token is EOS
        entries = list(template(ids, hidden))
        [[best]] = fill(model, [entries], width=5, budget=len(ids))
        rows[f"{ratio:.0%} hidden"] = {
            "template": spell(entries),
            "filled": spell(list(best.tokens)),
        }
    return rows


def _draw_estimates(axes: Axes, estimates: dict[int, float], limits: dict[str, float]) -> None:
    axes.semilogx(list(estimates), list(estimates.values()), marker="o", label="the estimate")
    for (name, value), line in zip(limits.items(), (":", "--"), strict=True):
        axes.plot([ORDERS[0], ORDERS[-1]], [value, value], line, label=name)
    axes.set_xticks(ORDERS, map(str, ORDERS))
    axes.set(
        title="One model, measured in different ways", xlabel="orders drawn, m", ylabel="perplexity"
    )
