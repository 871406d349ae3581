"""What the assignments' experiments share: a student's functions, data, and findings to show.

Each `NAME_experiment.run` takes a seed and `student`, whose attributes are the student's functions.
"""

import base64
import io
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stderr
from dataclasses import dataclass, field
from html import escape
from types import SimpleNamespace
from unittest import mock

import pandas as pd
from IPython import get_ipython
from matplotlib.figure import Figure

from genpapers.datasets import parallel
from genpapers.report import figures, front_end, tables
from genpapers.runs.scores import BLUE, GREEN, GREY, ORANGE, PINK, RED

COLOURS = (BLUE, ORANGE, GREEN, PINK, RED, GREY)


@contextmanager
def standing_in(student: SimpleNamespace, *functions: Callable) -> Iterator[None]:
    """Within this block, have the library call the student's namesake of each of its `functions`.

    A function that an object already holds, such as a default argument, is not replaced.
    """
    modules = [module for name, module in sys.modules.items() if name.startswith("genpapers.")]
    with ExitStack() as patches:
        for function in functions:
            name = function.__name__
            for module in modules:
                if vars(module).get(name) is function:
                    patches.enter_context(mock.patch.object(module, name, getattr(student, name)))
        yield


class GrammarTranslation:
    """The built-in grammar in a vocabulary of this size, and its test sentences' translations."""

    def __init__(self, vocabulary: int) -> None:
        test = parallel.GRAMMAR.load().held_out["test"]
        assert test.accepted is not None
        self.data = parallel.data("grammar", vocabulary)
        self.english, self.sources = test.sources, self.data.test[0]  # as text, and as ids
        self.accepted = test.accepted  # every right translation of each

    def right(self, outputs: list[list[int]]) -> list[bool]:
        """Say which outputs are right. They translate the first test sentences, in order."""
        texts = self.data.tokenizer.decode(outputs)
        return [text in accepted for text, accepted in zip(texts, self.accepted, strict=False)]


@dataclass(frozen=True, repr=False)
class Findings:
    """A note on how an experiment ran, its tables by their titles, and its figure as PNG."""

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


def showing_progress() -> AbstractContextManager:
    """Show progress in a terminal or to a notebook's reader, and leave none in a saved notebook."""
    unattended = get_ipython() is not None and not front_end.is_live()
    return redirect_stderr(io.StringIO()) if unattended else front_end.computing()


def table(rows: Mapping[str, Mapping[str, float | str]], decimals: int = 1) -> pd.DataFrame:
    """Return named rows as a table, with its numbers rounded."""
    frame = pd.DataFrame.from_dict(rows, orient="index")
    return frame.map(lambda cell: cell if isinstance(cell, str) else round(cell, decimals))


def percent(flags: Sequence[float]) -> float:
    """Return the mean of some flags or shares, in percent."""
    return 100 * sum(flags) / len(flags)


def picture(draw: Callable[..., None], *data: object) -> bytes:
    """Return the panel that `draw(axes, *data)` fills, in the project's style, as PNG."""
    content = io.BytesIO()
    with figures.style():
        figure = Figure(figsize=(6.4, 3.8), layout="constrained")
        axes = figure.subplots()
        axes.set_prop_cycle(color=COLOURS)
        draw(axes, *data)
        axes.legend()
        figure.savefig(content, format="png", dpi=130)
    return content.getvalue()
