"""A run's results folder."""

import json
import logging
from pathlib import Path
from typing import Any

from filelock import FileLock

from genpapers.errors import UserError
from genpapers.files import results_root, write_atomically
from genpapers.runs.parameters import Parameters

log = logging.getLogger(__name__)


def claim_folder(paper: str, parameters: Parameters) -> Path:
    """Return the run's folder. One that holds a run with other parameters is never reused."""
    profile, changed = parameters.profile.name, parameters.changed
    words = [profile, *(f"{name}={value}" for name, value in changed.items())]
    own_name = "-".join(words).replace(":", "")
    folder = parameters.out or results_root() / own_name
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "run.lock"):
            marker = folder / "parameters.json"
            held: dict[str, Any] = {"profile": profile}
            held |= _parameters_in(marker) if marker.exists() else {}
            if held["profile"] == profile and held.setdefault(paper, changed) == changed:
                write_atomically(marker, json.dumps(held, indent=1).encode() + b"\n")
                return folder
        log.info("%s holds a run with other parameters; using its folder %s", folder, own_name)
        folder /= own_name


def _parameters_in(marker: Path) -> dict[str, Any]:
    try:
        held = json.loads(marker.read_bytes())
        return held | {"profile": held["profile"]}
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{marker} is damaged, so it is not known which run that folder holds. Choose another "
            "folder with --out, or delete the file to let this run write there."
        ) from error
