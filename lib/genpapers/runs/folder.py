"""Choosing a run's results folder. Its `parameters.json` says which runs it holds."""

import json
import logging
from pathlib import Path
from typing import Any

from genpapers.errors import UserError
from genpapers.files import results_root, write_atomically
from genpapers.runs import records, written
from genpapers.runs.parameters import PROFILES, Parameters
from genpapers.runs.written import PARAMETERS

log = logging.getLogger(__name__)


def find_folder(paper: str, parameters: Parameters) -> Path:
    """Return the run's folder, and write nothing. A run with other parameters keeps its own."""
    profile, changed = parameters.profile.name, parameters.changed
    words = [profile, *(f"{name}={value}" for name, value in changed.items())]
    run_name = "-".join(words).replace(":", "")
    folder = parameters.out or results_root() / run_name
    while runs := _runs_in(folder):
        if runs["profile"] == profile and runs.get(paper, changed) == changed:
            break
        folder /= run_name
    return folder


def claim_folder(paper: str, parameters: Parameters) -> Path:
    """Make the folder that `find_folder` names, and note in it that it holds this run."""
    profile = parameters.profile
    while True:
        folder = find_folder(paper, parameters)
        if profile.trains:
            _check_records(folder, paper, profile.name)
        folder.mkdir(parents=True, exist_ok=True)
        with written.lock(folder):
            if find_folder(paper, parameters) != folder:  # another run took it meanwhile
                continue
            runs = {"profile": profile.name} | _runs_in(folder) | {paper: parameters.changed}
            written.enter(folder, {})
            write_atomically(folder / PARAMETERS, json.dumps(runs, indent=1).encode() + b"\n")
        if parameters.out not in (None, folder):
            log.info("%s holds a run with other parameters; using %s", parameters.out, folder)
        return folder


def _runs_in(folder: Path) -> dict[str, Any]:
    """Return the folder's `profile`, and each paper's changed parameters; or nothing."""
    marker = folder / PARAMETERS
    if not marker.exists():
        return {}
    try:
        runs = json.loads(marker.read_bytes())
        papers = [changed for name, changed in runs.items() if name != "profile"]
        if runs["profile"] not in PROFILES or {type(changed) for changed in papers} != {dict}:
            raise ValueError("it describes no run")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{marker} is damaged, or genpapers did not write it. Choose another folder with "
            "--out, or move the file away to let this run write there."
        ) from error
    return runs


def _check_records(folder: Path, paper: str, profile: str) -> None:
    """Raise if the run could save a record over anything but a record of its own profile."""
    for file in sorted(folder.glob(f"records/{paper}_*{records.SUFFIX}")):
        if (other := records.load(file).profile) != profile:
            raise UserError(
                f"{file} is a record of the profile {other}, which this {profile} run would "
                "replace. Move it away, or set `out` (--out) to another folder."
            )
