"""One style for all figures, and one panel each for the paper, the reference and this run."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
import seaborn
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import LogLocator
from numpy.typing import NDArray

from genpapers.report.scores import Source, title
from genpapers.runs import written
from genpapers.runs.records import Record

Draw = Callable[[Axes, pd.DataFrame], None]


@dataclass(frozen=True)
class Plot:
    """How to draw one source's scores of a table: into one panel, or into a row of several."""

    name: str
    table: str
    draw: Draw | Sequence[Draw]


@dataclass(frozen=True)
class Sketch:
    """How to draw a record's own traces, such as one search or one sentence's attention."""

    name: str
    experiment: str
    draw: Callable[[SubFigure, Record], None]
    size: tuple[float, float]  # for each record, in inches


@contextmanager
def style() -> Iterator[None]:
    """Draw and save in the project's style, leaving the user's own settings alone."""
    settings = {
        **seaborn.axes_style("whitegrid"),
        **seaborn.plotting_context("paper", font_scale=1.1),
        "font.family": "DejaVu Sans",  # comes with matplotlib, so it is the same everywhere
        "grid.color": "#e6e6e6",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
    with matplotlib.rc_context(settings):
        yield


def panels(plot: Plot, sources: Sequence[Source]) -> Figure:
    """Draw the sources apart, each on its own scale, over one legend."""
    if callable(plot.draw):  # side by side
        figure = Figure(figsize=(max(6.5, 4.6 * len(sources)), 4.5), layout="constrained")
        row = figure.subplots(1, len(sources), squeeze=False)[0]
        for axes, source in zip(row, sources, strict=True):
            plot.draw(axes, source.scores)
            axes.set_title(source.title)
        columns = len(sources) + 2
    else:  # a row each
        figure, parts = stacked(
            [s.title for s in sources], 2.9 * len(plot.draw) + 3, 3.5, below=0.5
        )
        for part, source in zip(parts, sources, strict=True):
            for draw, axes in zip(plot.draw, part.subplots(1, len(plot.draw)), strict=True):
                draw(axes, source.scores)
        columns = 2 * len(plot.draw)
    legend: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    if legend:
        columns = min(columns, len(legend))
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=columns)
    return figure


def sketches(sketch: Sketch, records: Mapping[str, Record]) -> Figure:
    """Draw each record of an experiment, one above the other."""
    figure, parts = stacked([title(*named) for named in records.items()], *sketch.size)
    for part, record in zip(parts, records.values(), strict=True):
        sketch.draw(part, record)
    return figure


def stacked(
    titles: Sequence[str], width: float, height: float, below: float = 0.0
) -> tuple[Figure, list[SubFigure]]:
    """Return a figure, and a titled part of this size for each title, one above the other."""
    figure = Figure(figsize=(width, height * len(titles) + below), layout="constrained")
    parts = list(figure.subfigures(len(titles), 1, squeeze=False)[:, 0])
    for part, heading in zip(parts, titles, strict=True):
        part.suptitle(heading.replace("\n", "; "), fontsize="medium")
    return figure, parts


def only(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the scores of one metric."""
    return scores[scores["metric"] == metric]


def drawn(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the scores of the systems that belong in plots: those whose row has a colour."""
    return scores.loc[[row.colour is not None for row in scores["row"]]]


def look(scores: pd.DataFrame) -> dict[str, Any]:
    """Return the colour, marker and legend entry of the one system that these scores are of."""
    row = scores["row"].iloc[0]
    return {"color": row.colour, "marker": row.marker, "markersize": row.size, "label": row.label}


def by_number(axes: Axes, scores: pd.DataFrame) -> None:
    """Draw a line for each system, over its settings, which are numbers."""
    for _, rows in drawn(scores).groupby("system", sort=False):
        x = rows["setting"].astype(float)
        axes.errorbar(x, rows["value"], interval(rows), capsize=2, elinewidth=0.7, **look(rows))


def by_name(axes: Axes, scores: pd.DataFrame) -> list[str]:
    """Draw a line for each system, over its settings, which are names; return the names."""
    scores = drawn(scores)
    names, systems = list(scores["setting"].unique()), scores.groupby("system", sort=False)
    for index, (_, rows) in enumerate(systems):
        aside = 0.05 * (index - (len(systems) - 1) / 2)  # so that equal values do not hide
        x = [names.index(name) + aside for name in rows["setting"]]
        axes.errorbar(x, rows["value"], interval(rows), capsize=2, elinewidth=0.7, **look(rows))
    axes.set_xticks(range(len(names)), names)
    return names


def log_axis(axes: Axes, scores: pd.DataFrame) -> None:
    """Make the x axis logarithmic, with a tick at each numeric setting."""
    ticks = sorted(set(scores["setting"].astype(float)))
    if not ticks:  # this source has nothing for the panel
        axes.set_visible(False)
        return
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    axes.set_xticks([], minor=True)


def plain_ticks(axis: Axis) -> None:
    """Mark a logarithmic axis at 1, 2, 5, 10 and so on, in plain numbers."""
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_formatter("")


def interval(scores: pd.DataFrame) -> NDArray:
    """Return the distances below and above each value, as error bars want them."""
    below, above = scores["value"] - scores["low"], scores["high"] - scores["value"]
    return np.array([below, above], dtype=float).clip(min=0)


def save(figure: Figure, folder: Path, name: str) -> Path:
    """Write a figure as PDF and PNG, without dates, and return the PNG's path."""
    for suffix, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
        content = io.BytesIO()
        figure.savefig(content, format=suffix, dpi=130, metadata=metadata)
        written.write(folder, f"figures/{name}.{suffix}", content.getvalue())
    return folder / "figures" / f"{name}.png"
