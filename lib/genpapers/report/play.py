"""Putting a view to play with into a notebook, on the best model that there is."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ipywidgets
from IPython.display import HTML, display

from genpapers.backend.device import Hardware
from genpapers.errors import UserError
from genpapers.report import front_end, views
from genpapers.report.controls import View, panel
from genpapers.runs import cache, fingerprint, scheduler
from genpapers.runs.job import Job, with_needs
from genpapers.runs.parameters import PROFILES, Parameters
from genpapers.runs.run import Run
from genpapers.training.context import Context

WITH_A_KERNEL = "Run this cell in JupyterLab (./run_all.sh lab) to get its controls."

Recipe = Callable[[Parameters, Hardware], Job]  # the job that makes a model, under any profile


@dataclass(frozen=True)
class LocalModel:
    """A finished job that made a model, and the profile that it belongs to."""

    job: Job
    profile: str
    data: dict[str, Any]  # of its result

    def describe(self, about: str) -> str:
        """Name the model for a reader."""
        size = f"{self.data['parameters']:,} weights"
        if "steps" in self.data:  # a published model has none
            size += f", trained for {self.data['steps']:,} steps"
        return f"Model: {about} (profile {self.profile}; {size})."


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
    fingerprint.forget()
    if run.parameters.profile.trains:
        # If a later cell is to make this run's model, make it now, in time for the view.
        job = playground.recipe(run.parameters, run.hardware)
        plans = filter(None, map(run.asked_for, run.paper.experiments))
        if job.key in {due.key for due in run.unfinished(plans)}:
            with front_end.computing():
                _make(job, run)
    if not front_end.is_live():
        about, view = _open(playground, of_this_run(playground.recipe, run), run.cache)
        display(HTML((about + view.still() if view else "") + views.caption(WITH_A_KERNEL)))
        return
    box = ipywidgets.VBox()
    _fill(box, playground, run)
    display(box)


def _fill(box: ipywidgets.VBox, playground: Playground, run: Run) -> None:
    """Put the view into the box; or else a button that trains a model for it."""
    about, view = _open(playground, best_first(playground.recipe, run), run.cache)
    if view:
        box.children = [ipywidgets.HTML(about), panel(view)]
        return

    def train(button: ipywidgets.Button) -> None:
        button.description, button.disabled = "Training…", True
        fingerprint.forget()
        with progress:
            with front_end.COMPUTING:
                _make(playground.recipe(_demo(run), run.hardware), run)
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


def of_this_run(recipe: Recipe, run: Run) -> Iterator[LocalModel]:
    """Yield this run's own model, if it has been made."""
    if run.parameters.profile.trains:
        yield from _finished(recipe, run.parameters, run.hardware, run.cache)


def best_first(recipe: Recipe, run: Run) -> Iterator[LocalModel]:
    """Yield what any run has left in the cache: larger profiles first, then longer trainings.

    A model counts only if today's code would train the same one.
    """
    trainings = _trainings(recipe(_demo(run), run.hardware), run)
    plain = replace(_demo(run), texts=run.parameters.texts)  # these may name the reader's own GPT-2
    for profile in (profile for profile in reversed(PROFILES.values()) if profile.trains):
        for epochs, hardware in [*trainings, (None, run.hardware)]:
            parameters = replace(plain, profile=profile, epochs=epochs)
            yield from _finished(recipe, parameters, hardware, run.cache)
    yield from of_this_run(recipe, run)


def _demo(run: Run) -> Parameters:
    """Return the parameters under which a model takes seconds, and no download."""
    return run.paper.check({"profile": "demo"})


def _finished(
    recipe: Recipe, parameters: Parameters, hardware: Hardware, folder: Path
) -> Iterator[LocalModel]:
    with suppress(UserError):  # a profile may want files that this machine does not have
        job = recipe(parameters, hardware)
        if result := cache.load(folder, job):
            yield LocalModel(job, parameters.profile.name, result["data"])


def _trainings(like: Job, run: Run) -> list[tuple[int, Hardware]]:
    """Return the epochs and the hardware of the cached jobs of this kind, the longest first."""
    trainings = set()
    for path in run.cache.glob(f"{like.kind.lower()}-*/{cache.RESULT}"):
        with suppress(OSError, ValueError, KeyError, TypeError):  # a damaged entry is no model
            settings = json.loads(path.read_bytes())["settings"]
            trainings.add((int(settings["schedule"]["epochs"]), Hardware(**settings["hardware"])))
    usable = (pair for pair in trainings if pair[1].device in ("cpu", run.hardware.device))
    return sorted(usable, key=lambda pair: (-pair[0], pair[1].device, pair[1].precision))
