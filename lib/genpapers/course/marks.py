"""The marks of one file, as text and as HTML."""

import textwrap
from dataclasses import dataclass, replace
from html import escape

from genpapers.course.answers import WRITTEN
from genpapers.course.checks import NOT_STARTED
from genpapers.course.exercise import WRITTEN_POINTS


@dataclass(frozen=True)
class Mark:
    """An exercise earns all its points or none. There is feedback only where it failed."""

    name: str
    points: int
    feedback: str | None

    @property
    def earned(self) -> int:
        return 0 if self.feedback else self.points

    @property
    def status(self) -> str:
        return {None: "passed", NOT_STARTED: "to do"}.get(self.feedback, "FAILED")


@dataclass(frozen=True)
class Marks:
    """Every exercise's mark, the problems that belong to none of them, and the written answer."""

    exercises: list[Mark]
    notes: list[str]
    written: str = ""

    @property
    def earned(self) -> int:
        return sum(mark.earned for mark in self.exercises)

    @property
    def possible(self) -> int:
        return sum(mark.points for mark in self.exercises)

    @property
    def passed(self) -> bool:
        return not any(mark.feedback for mark in self.exercises)

    def with_reminder(self) -> "Marks":
        """Return these marks with a note on the written question, if it has no answer."""
        reminder = (
            f"The written question is worth another {WRITTEN_POINTS} points, "
            f"and {WRITTEN} holds no text."
        )
        return self if self.written else replace(self, notes=[*self.notes, reminder])

    def __str__(self) -> str:
        width, lines = max(len(mark.name) for mark in self.exercises), []
        for mark in self.exercises:
            lines.append(f"{mark.status:<8}{mark.name:<{width}}  {mark.earned:>2} of {mark.points}")
            if mark.status == "FAILED":
                lines += [textwrap.indent(str(mark.feedback), " " * 4), ""]
        notes = [f"Note: {note}" for note in self.notes]
        return "\n".join([*lines, *notes, f"{self.earned} of {self.possible} points"])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        """Jupyter calls this. The colours are Okabe and Ito's, and the words say the same."""
        colours = {"passed": "#009E73", "to do": "#888888", "FAILED": "#D55E00"}
        parts, block = [], "white-space:pre;overflow-x:auto;margin:.5em 0"
        for mark in self.exercises:
            detail = f'<pre style="{block}">{escape(str(mark.feedback))}</pre>'
            parts.append(
                f'<div style="border-left:4px solid {colours[mark.status]};'
                f'padding:.1em .7em;margin:.3em 0"><b>{mark.status}</b> '
                f"<code>{escape(mark.name)}</code> {mark.earned} of {mark.points} points"
                f"{detail * (mark.status == 'FAILED')}</div>"
            )
        parts += [f"<p><i>Note:</i> {escape(note)}</p>" for note in self.notes]
        if len(self.exercises) > 1:
            parts.append(f"<p><b>{self.earned} of {self.possible} points</b></p>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
