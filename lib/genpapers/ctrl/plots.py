"""The plots and the confusion matrices. Bars are 95% intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from numpy.typing import NDArray

from genpapers.ctrl.experiments import attribution, control
from genpapers.report.figures import Draw, Plot, Sketch, by_name, by_number, only, plain_ticks
from genpapers.runs.records import Record


def _by_position(metric: str, ylabel: str) -> Draw:
    def draw(axes: Axes, scores: pd.DataFrame) -> None:
        by_name(axes, only(scores, metric))
        axes.set(xlabel="position in the chunk", ylabel=ylabel)

    return draw


def _over_theta(metric: str, ylabel: str) -> Draw:
    """Every rule starts from greedy search at theta = 1. Nucleus sampling is a level line."""

    def draw(axes: Axes, scores: pd.DataFrame) -> None:
        rows = only(scores, metric)
        swept, levels = rows[rows["setting"] != ""], rows[rows["setting"] == ""]
        greedy = levels[levels["system"] == "greedy"]
        starts = [greedy.assign(system=r.name, row=r, setting="1") for r in swept["row"].unique()]
        by_number(axes, pd.concat([*starts, swept]))
        for row, value in zip(levels["row"], levels["value"], strict=True):
            axes.axhline(value, color=row.colour, linestyle=":", label=row.label)
        axes.set(xlabel="θ", ylabel=ylabel)
        if metric == "fluency":  # sampling lies far above the rest
            axes.set_yscale("log")
            plain_ticks(axes.yaxis)

    return draw


def ratings(axes: Axes, scores: pd.DataFrame) -> None:
    """Judged sentiment against the rating that was asked for."""
    by_number(axes, scores)
    axes.set(xlabel="rating", ylabel="judged positive (%)", xticks=range(1, 6), ylim=(0, 102))


def _confusion(axes: Axes, names: Sequence[str], true: NDArray, guessed: NDArray) -> None:
    shares = np.array([[100 * np.mean(guessed[true == a] == b) for b in names] for a in names])
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 55 else "black"
        axes.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.grid(visible=False)


def control_confusion(part: SubFigure, record: Record) -> None:
    """Where the judge put the continuations of each code, with codes and without."""
    for axes, system in zip(part.subplots(1, 2), ("ctrl", "no_codes"), strict=True):
        asked, judged = (record.array("Control", system, "", f) for f in ("asked", "judged"))
        _confusion(axes, record.data("Control", system)[0]["domains"], asked, judged)
        title = control.EXPERIMENT.row(system).label
        axes.set(title=title, xlabel="judged (% of the row)", ylabel="asked for")


def attribution_confusion(part: SubFigure, record: Record) -> None:
    """Where Bayes' rule put each domain's passages, and their first words alone."""
    names = np.array(record.data("Attribution")[0]["domains"])
    true = names[attribution.true_domains(record)]
    titles = {"passages": "whole passages", "short": "their first 4 words"}
    for axes, (texts, title) in zip(part.subplots(1, 2), titles.items(), strict=True):
        _confusion(axes, names.tolist(), true, names[attribution.ranked(record, texts)])
        axes.set(title=title, xlabel="attributed to (% of the row)", ylabel="taken from")


LOSSES = Plot(
    "ctrl_losses",
    "ctrl_losses",
    [
        _by_position("loss", "nats a token"),
        _by_position("excess", "nats a token over the right code"),
    ],
)
RATINGS = Plot("ctrl_ratings", "ctrl_ratings", ratings)
PENALTY = Plot(
    "ctrl_penalty",
    "penalty",
    [_over_theta("rep4", "rep-4"), _over_theta("fluency", "perplexity under the other model")],
)
CONTROL = Sketch("ctrl_control", "ctrl_control", control_confusion, (9, 3.8))
ATTRIBUTION = Sketch("ctrl_attribution", "ctrl_attribution", attribution_confusion, (9, 3.8))
