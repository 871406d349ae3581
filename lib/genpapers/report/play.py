"""Putting a view to play with into a notebook, on the best model that there is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ipywidgets
from IPython.display import HTML, display

from genpapers.errors import UserError
from genpapers.report import front_end, local_models, views
from genpapers.report.controls import View, panel
from genpapers.report.local_models import LocalModel, Recipe
from genpapers.runs import cache, scheduler
from genpapers.runs.job import Job, with_needs
from genpapers.runs.run import Run
from genpapers.training.context import Context

WITH_A_KERNEL = "Run this cell in JupyterLab (./run_all.sh lab) to get its controls."


@dataclass(frozen=True)
class Playground:
    """Which of a paper's models a view wants, and how to open the view on that job's model."""

    recipe: Recipe
    open: Callable[[Any, Path], View]  # takes the job and the cache

    @classmethod
    def of(
        cls, context: type[Context], model: Callable[[Any], Job], view: Callable[[Any, Path], View]
    ) -> "Playground":
        """Play with the first seed's model, as this function makes it from a paper's context."""
        return cls(lambda given, hardware: model(context(given, hardware, 1, False)), view)


def show(playground: Playground, run: Run) -> None:
    """Show a reader the controls. With no reader, show a still of this run's own model, if any."""
    if run.parameters.profile.trains:
        # If a later cell is to make this run's model, make it now, in time for the view.
        job = playground.recipe(run.parameters, run.hardware)
        plans = filter(None, map(run.asked_for, run.paper.experiments))
        if job.key in {due.key for due in run.unfinished(plans)}:
            with front_end.computing():
                _make(job, run)
    if not front_end.is_live():
        about, view = _open(playground, local_models.own(playground.recipe, run), run.cache)
        display(HTML((about + view.still() if view else "") + views.caption(WITH_A_KERNEL)))
        return
    box = ipywidgets.VBox()
    _fill(box, playground, run)
    display(box)


def _fill(box: ipywidgets.VBox, playground: Playground, run: Run) -> None:
    """Put the view into the box; or else a button that trains a model for it."""
    about, view = _open(playground, local_models.best_first(playground.recipe, run), run.cache)
    if view:
        box.children = [ipywidgets.HTML(about), panel(view)]
        return

    def train(button: ipywidgets.Button) -> None:
        button.description, button.disabled = "Training…", True
        with progress:
            with front_end.COMPUTING:
                _make(playground.recipe(local_models.demo(run), run.hardware), run)
            _fill(box, playground, run)

    progress = ipywidgets.Output()
    button = ipywidgets.Button(description="Train the demo's model", layout={"width": "14em"})
    button.on_click(train)
    missing = "This view needs a model, and none is trained here yet. The demo's takes seconds."
    box.children = [ipywidgets.HTML(about + views.caption(missing)), button, progress]


def _make(job: Job, run: Run) -> None:
    scheduler.compute_all(run.cache, with_needs([job]), run.hardware, processes=1)


def _open(
    playground: Playground, models: Iterable[LocalModel], folder: Path
) -> tuple[str, View | None]:
    """Open the view on the first model that will load; say which, and why not a better one."""
    notes: dict[str, None] = {}
    for model in models:
        try:
            if not all(cache.load(folder, job) for job in with_needs([model.job])):
                raise UserError("A part of it is missing from the cache; run that profile again.")
            view = playground.open(model.job, folder)
        except UserError as error:
            notes[views.notice(f"The {model.profile} model cannot be used. {error}")] = None
        else:
            return "".join(notes) + views.caption(model.describe(view.about)), view
    return "".join(notes), None
