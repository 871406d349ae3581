"""Profiles, and the parameters of a run: checked once, wherever they came from."""

import json
import math
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from genpapers.errors import UserError
from genpapers.files import REFERENCE, REFERENCES
from genpapers.text import pretrained

LONGEST_PHRASE = 10_000


@dataclass(frozen=True)
class Profile:
    """What all papers agree on. Each paper sets its own corpus, size and epochs for a profile."""

    name: str
    seeds: int
    everything: bool  # run every experiment, not only the headline ones
    evidence: bool  # results on real corpora, which can bear a verdict

    @property
    def trains(self) -> bool:
        """Say whether a run computes records of its own, or only redraws the reference."""
        return self.seeds > 0


PROFILES = {
    profile.name: profile
    for profile in (
        Profile("demo", seeds=1, everything=False, evidence=False),
        Profile("reference", seeds=0, everything=True, evidence=True),
        Profile("quick", seeds=1, everything=False, evidence=True),
        Profile("full", seeds=3, everything=True, evidence=True),
        Profile("paper", seeds=1, everything=True, evidence=True),
    )
}

DEFAULTS: dict[str, Any] = {
    "profile": "demo",
    "experiments": None,
    "seeds": None,
    "epochs": None,
    "training_steps": None,
    "device": "auto",
    "precision": "auto",
    "reference": None,
    "out": None,
    "force": False,
}


@dataclass(frozen=True)
class Sweep:
    """A paper's own parameter: a list of numbers of one type, within limits."""

    kind: type[int] | type[float]
    lowest: float
    highest: float


@dataclass(frozen=True)
class ModelName:
    """A paper's own parameter: the name of a published GPT-2, or a folder that holds one."""


@dataclass(frozen=True)
class Phrase:
    """A paper's own parameter: a text of the reader's."""


@dataclass(frozen=True)
class File:
    """A paper's own parameter: a file or a folder of the reader's, for its notebook to train on."""


Kinds = Mapping[str, Sweep | ModelName | Phrase | File]


@dataclass(frozen=True)
class Parameters:
    """The checked parameters of one paper's run. None stands for the profile's own choice."""

    profile: Profile
    experiments: tuple[str, ...] | None
    seeds: tuple[int, ...]
    epochs: int | None
    training_steps: int | None
    device: str
    precision: str
    reference: Path | None  # the folder whose records are shown as the reference
    out: Path | None
    force: bool
    sweeps: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)  # phrases, paths and the names of models
    changed: dict[str, str] = field(default_factory=dict)  # those that can move a result


def check(given: Mapping[str, Any], experiments: list[str], kinds: Kinds) -> Parameters:
    """Check parameters from papermill or the command line, for a paper with these experiments."""
    valid = [*DEFAULTS, *kinds]
    if unknown := [name for name in given if name not in valid]:
        raise UserError(f"Unknown parameter {unknown[0]!r}. The valid ones: {', '.join(valid)}.")
    values = DEFAULTS | {name: value for name, value in given.items() if value not in (None, "")}

    profile = PROFILES[choice("profile", values["profile"], list(PROFILES))]
    names = None
    if values["experiments"] is not None:
        choices = ["all", *experiments]
        names = tuple(choice("experiments", n, choices) for n in items(values["experiments"]))
    extra = {name: kind for name, kind in kinds.items() if name in values}
    lists = {
        n: _numbers(n, values[n], kind) for n, kind in extra.items() if isinstance(kind, Sweep)
    }
    texts = {n: _text(n, values[n], kind) for n, kind in extra.items() if n not in lists}
    epochs, seeds = _count("epochs", values["epochs"]), _count("seeds", values["seeds"])
    steps = _count("training_steps", values["training_steps"], most=10_000_000)
    if epochs and steps:
        raise UserError("epochs and training_steps both say how long to train. Give one of them.")
    reference = None if values["reference"] is None else _reference(str(values["reference"]))

    changes: dict[str, Any] = {
        name: ",".join(f"{n:g}" for n in numbers) for name, numbers in lists.items()
    }
    changes |= {name: _short_name(text) for name, text in texts.items()}
    changes |= {"epochs": epochs, "seeds": None if seeds == profile.seeds else seeds}
    changes |= {"training_steps": steps}
    changes |= {name: values[name] for name in ("device", "precision") if values[name] != "auto"}
    changed = {name: str(value) for name, value in sorted(changes.items()) if value is not None}
    if not profile.trains:
        if changed:
            raise UserError(
                f"The reference profile trains nothing, so {next(iter(changed))} has no effect. "
                "Choose the profile demo, quick, full or paper."
            )
        changed = {"reference": reference.name} if reference and reference != REFERENCE else {}
    return Parameters(
        profile=profile,
        experiments=tuple(experiments) if names and "all" in names else names,
        seeds=tuple(range(1, 1 + (seeds or profile.seeds))),
        epochs=epochs,
        training_steps=steps,
        device=str(values["device"]),
        precision=str(values["precision"]),
        reference=reference,
        out=None if values["out"] is None else Path(str(values["out"])).expanduser().resolve(),
        force=choice("force", str(values["force"]).lower(), ["true", "false"]) == "true",
        sweeps=lists,
        texts=texts,
        changed=changed,
    )


def choice(name: str, value: Any, choices: list[str]) -> str:
    """Return a parameter's value, if it is one of these."""
    if value not in choices:
        raise UserError(f"{name} cannot be {value!r}. Choose from: {', '.join(choices)}.")
    return value


def _reference(name: str) -> Path:
    folder = REFERENCES.get(name) or Path(name).expanduser().resolve()
    if not (folder / "records").is_dir():
        raise UserError(f"reference takes main, quick or a results folder; got {name!r}.")
    return folder


def _text(name: str, value: Any, kind: object) -> str:
    if kind != File():
        return _model(str(value)) if kind == ModelName() else _phrase(name, value)
    if not (path := Path(str(value)).expanduser().resolve()).exists():
        raise UserError(f"{name} names {path}, which does not exist.")
    return str(path)


def _model(name: str) -> str:
    if name in pretrained.GPT2S:
        return name
    return str(pretrained.locate(str(Path(name).expanduser().resolve())))


def _phrase(name: str, value: Any) -> str:
    if not 0 < len(text := str(value).strip()) <= LONGEST_PHRASE:
        raise UserError(f"{name} takes a text of 1 to {LONGEST_PHRASE:,} characters.")
    return text


def _short_name(text: str) -> str:
    """Stand for a text in a folder's name, keeping apart two that end alike."""
    ending = re.sub(r"[^a-z0-9]+", "_", re.split(r"[/\\]", text)[-1].lower())[:16]
    return ending if text in pretrained.GPT2S else f"{ending}-{zlib.crc32(text.encode()):08x}"


def items(value: Any) -> list[str]:
    """Split a list that is a real one, or text such as "a,b" or "[1, 2]"."""
    text = json.dumps(list(value)) if isinstance(value, list | tuple) else str(value)
    return [item.strip("\"'") for item in text.strip("[]() ").replace(",", " ").split()] or [""]


def _numbers(name: str, value: Any, sweep: Sweep) -> tuple[Any, ...]:
    try:
        numbers = [sweep.kind(item) for item in items(value)]
    except ValueError:
        numbers = [math.nan]
    if not all(sweep.lowest <= number <= sweep.highest for number in numbers):
        kind = "whole numbers" if sweep.kind is int else "numbers"
        raise UserError(
            f"{name} takes {kind} from {sweep.lowest:g} to {sweep.highest:g}, split by commas; "
            f"got {value!r}."
        )
    return tuple(sorted(set(numbers)))


def _count(name: str, value: Any, most: int = 1000) -> int | None:
    if value is None:
        return None
    if not (str(value).isdecimal() and 1 <= int(value) <= most):
        raise UserError(f"{name} says how many, as a whole number from 1 to {most}; got {value!r}.")
    return int(value)
