"""A view to play with: a function from its controls' values to HTML, and the widgets for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ipywidgets

from genpapers.errors import UserError
from genpapers.report import front_end, views

LONGEST_TEXT = 400  # bytes, since a model may need a token for each
STEP_MILLISECONDS = 900


@dataclass(frozen=True)
class Slider:
    """One of these values, in this order."""

    label: str
    value: Any
    options: Sequence[Any]


@dataclass(frozen=True)
class Menu(Slider):
    """One of these names."""


@dataclass(frozen=True)
class Text:
    """A line that the reader types."""

    label: str
    value: str


def evenly(lowest: float, highest: float, step: float) -> list[float]:
    """Return a slider's values.

    >>> evenly(1, 1.3, 0.1)
    [1.0, 1.1, 1.2, 1.3]
    """
    return [round(lowest + step * i, 6) for i in range(round((highest - lowest) / step) + 1)]


@dataclass(frozen=True)
class View:
    """A model, ready to be played with.

    Attributes:
        about: what the model is and what it has read, in a few words.
        draw: takes each control's value by its name, and returns HTML.
        steps: if `draw` returns a list of frames instead, what one of them is called.
    """

    about: str
    controls: Mapping[str, Slider | Text]
    draw: Callable[..., str | list[str]]
    steps: str | None = None

    def frames(self, **changes: Any) -> list[str]:
        """Draw with these values in place of the first ones. A mistake is a frame that names it."""
        values = {name: control.value for name, control in self.controls.items()} | changes
        try:
            if any(len(str(value).encode()) > LONGEST_TEXT for value in values.values()):
                raise UserError(f"This view takes a text of {LONGEST_TEXT} bytes at most.")
            drawn = self.draw(**values)
        except UserError as error:
            return [views.notice(str(error))]
        return [drawn] if isinstance(drawn, str) else drawn

    def still(self) -> str:
        """Return the first values and their last frame, for a notebook without a kernel."""
        values = "; ".join(f"{c.label}: {c.value}" for c in self.controls.values())
        return views.caption(values) + self.frames()[-1]


def panel(view: View) -> ipywidgets.Widget:
    """Return the controls, above a picture that follows them."""
    inputs = {name: _widget(control) for name, control in view.controls.items()}
    frames: list[str] = []
    picture = ipywidgets.HTML()
    picture.add_class("jp-RenderedHTMLCommon")  # so that it looks like any other output
    step = ipywidgets.IntSlider(1, min=1, description=view.steps or "", **_sized("684px"))
    player = ipywidgets.Play(1, min=1, interval=STEP_MILLISECONDS, show_repeat=False)
    ipywidgets.link((step, "max"), (player, "max"))
    ipywidgets.link((step, "value"), (player, "value"))

    def turn(_: object = None) -> None:
        picture.value = f'<div style="line-height:1.5">{frames[step.value - 1]}</div>'

    def redraw(_: object = None) -> None:
        if front_end.COMPUTING.locked():
            picture.value = views.caption("Waiting for the cell that is running.")
        with front_end.COMPUTING:
            frames[:] = view.frames(**{name: widget.value for name, widget in inputs.items()})
        step.max = len(frames)
        turn()

    step.observe(turn, "value")
    for widget in inputs.values():
        widget.observe(redraw, "value")
    redraw()
    rows = [list(inputs.values()), *([[step, player]] if view.steps else [])]
    boxes = [ipywidgets.Box(row, layout={"flex_flow": "row wrap"}) for row in rows]
    return ipywidgets.VBox([*boxes, picture])


def _widget(control: Slider | Text) -> ipywidgets.Widget:
    shared = {"value": control.value, "description": control.label}
    if isinstance(control, Text):  # it is read on Enter, not at every half-typed word
        return ipywidgets.Text(continuous_update=False, **shared, **_sized("96%"))
    kind = ipywidgets.Dropdown if isinstance(control, Menu) else ipywidgets.SelectionSlider
    return kind(options=control.options, **shared, **_sized())


def _sized(width: str = "340px") -> dict[str, dict[str, str]]:
    return {"layout": {"width": width, "max_width": "96%"}, "style": {"description_width": "7.5em"}}
