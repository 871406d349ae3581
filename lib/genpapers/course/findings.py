"""What the experiments share: tables and a figure to show."""

import base64
import contextlib
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape

import pandas as pd
from IPython import get_ipython
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genpapers.report import figures, front_end, tables
from genpapers.runs.scores import BLUE, GREEN, GREY, ORANGE, PINK, RED

COLOURS = (BLUE, ORANGE, GREEN, PINK, RED, GREY)


@dataclass(frozen=True, repr=False)
class Findings:
    """A note on how they came about, tables by their titles, and a figure as PNG."""

    note: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    picture: bytes | None = None

    def __repr__(self) -> str:
        titled = (f"{title}\n{table.to_string()}" for title, table in self.tables.items())
        return "\n\n".join([*titled, self.note])

    def _repr_html_(self) -> str:
        parts = [
            f"<p><b>{escape(title)}</b></p>{tables.html(table, align='left')}"
            for title, table in self.tables.items()
        ]
        if self.picture:
            data = base64.b64encode(self.picture).decode()
            parts.append(f'<img src="data:image/png;base64,{data}" alt="The figure" width="640">')
        parts.append(f"<p><i>{escape(self.note)}</i></p>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def showing_progress() -> contextlib.AbstractContextManager:
    """Show progress in a terminal or to a notebook's reader, and leave none in a saved notebook."""
    unattended = get_ipython() is not None and not front_end.is_live()
    return contextlib.redirect_stderr(io.StringIO()) if unattended else front_end.computing()


def table(rows: Mapping[str, Mapping[str, float | str]], decimals: int = 1) -> pd.DataFrame:
    """Return named rows as a table."""
    frame = pd.DataFrame.from_dict(rows, orient="index")
    return frame.map(lambda cell: cell if isinstance(cell, str) else round(cell, decimals))


def percent(flags: Sequence[float]) -> float:
    """Return the mean of some flags or shares, in percent."""
    return 100 * sum(flags) / len(flags)


def picture(draw: Callable[[Axes], None]) -> bytes:
    """Return one panel in the project's style, as PNG."""
    content = io.BytesIO()
    with figures.style():
        figure = Figure(figsize=(6.4, 3.8), layout="constrained")
        axes = figure.subplots()
        axes.set_prop_cycle(color=COLOURS)
        draw(axes)
        axes.legend()
        figure.savefig(content, format="png", dpi=130)
    return content.getvalue()
