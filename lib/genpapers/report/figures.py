"""One style for all figures, and one panel each for the paper, the reference and this run."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
import seaborn
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genpapers.files import write_atomically
from genpapers.report.scores import Source, Table

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLACK, ORANGE, SKY, GREEN = "#000000", "#E69F00", "#56B4E9", "#009E73"
BLUE, RED, PINK, GREY = "#0072B2", "#D55E00", "#CC79A7", "#888888"


@dataclass(frozen=True)
class Plot:
    """How to draw one source's scores of a table into one panel."""

    name: str
    table: Table
    draw: Callable[[Axes, pd.DataFrame], None]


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
    """Draw the sources side by side, each on its own scale, over one legend."""
    figure = Figure(figsize=(max(6.5, 4.6 * len(sources)), 4.5), layout="constrained")
    legend: dict[str, Any] = {}
    for axes, source in zip(
        figure.subplots(1, len(sources), squeeze=False)[0], sources, strict=True
    ):
        plot.draw(axes, source.scores)
        axes.set_title(source.title)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    columns = min(len(legend), len(sources) + 2)
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=columns)
    return figure


def interval(scores: pd.DataFrame) -> list[pd.Series]:
    """Return the distances below and above each value, as error bars want them."""
    below, above = scores["value"] - scores["low"], scores["high"] - scores["value"]
    return [below.clip(lower=0), above.clip(lower=0)]


def save(figure: Figure, folder: Path, name: str) -> Path:
    """Write a figure as PDF and PNG, without dates, and return the PNG's path."""
    for suffix, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
        content = io.BytesIO()
        figure.savefig(content, format=suffix, dpi=130, metadata=metadata)
        write_atomically(folder / "figures" / f"{name}.{suffix}", content.getvalue())
    return folder / "figures" / f"{name}.png"
