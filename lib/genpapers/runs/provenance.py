"""Which code and libraries made a result."""

import functools
import os
import platform
import subprocess
from importlib.metadata import version
from typing import Any

from genpapers.files import IN_CHECKOUT, ROOT

LIBRARIES = ("torch", "numpy", "sentencepiece", "sacrebleu")


@functools.cache
def provenance() -> dict[str, Any]:
    """Return the commit and the library versions."""
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    return {"commit": _commit(), "versions": versions}


def _commit() -> str:
    """Ask git. A copy without its history can be told through GENPAPERS_COMMIT."""
    if given := os.environ.get("GENPAPERS_COMMIT"):
        return given
    if not IN_CHECKOUT:
        return f"release {version('genpapers')}"
    try:
        commit, edits = _git("rev-parse", "--short=12", "HEAD"), _git("status", "-s", "lib", "data")
    except (OSError, subprocess.CalledProcessError):
        return "unknown"
    return f"{commit}, edited" if edits else commit


def _git(*arguments: str) -> str:
    command = ["git", "-C", str(ROOT), *arguments]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout.strip()
