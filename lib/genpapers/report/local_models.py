"""Finding the best model that this machine has trained."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from genpapers.backend.device import Hardware
from genpapers.errors import UserError
from genpapers.runs import cache
from genpapers.runs.job import Job
from genpapers.runs.parameters import PROFILES, Parameters
from genpapers.runs.run import Run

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


def own(recipe: Recipe, run: Run) -> Iterator[LocalModel]:
    """Yield this run's own model, if it has been made."""
    if run.parameters.profile.trains:
        yield from _finished(recipe, run.parameters, run.hardware, run.cache)


def best_first(recipe: Recipe, run: Run) -> Iterator[LocalModel]:
    """Yield what any run has left in the cache: larger profiles first, then longer trainings.

    A model counts only if today's code would train the same one.
    """
    trainings = _trainings(recipe(demo(run), run.hardware), run)
    plain = replace(demo(run), texts=run.parameters.texts)  # these may name the reader's own GPT-2
    for profile in (profile for profile in reversed(PROFILES.values()) if profile.trains):
        for epochs, hardware in [*trainings, (None, run.hardware)]:
            parameters = replace(plain, profile=profile, epochs=epochs)
            yield from _finished(recipe, parameters, hardware, run.cache)
    yield from own(recipe, run)


def demo(run: Run) -> Parameters:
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
