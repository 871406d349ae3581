"""The registry of real corpora (`data/corpora.json`), and checked access to their files."""

import functools
import json
import os
from pathlib import Path
from typing import Any

from genpapers.errors import UserError
from genpapers.files import DATA, IN_CHECKOUT, sha256

OFFLINE_FOLDER = "GENPAPERS_CORPORA"


@functools.cache
def registry() -> dict[str, dict[str, Any]]:
    """Return each corpus's licence, credit, quirks and files, with their address and SHA-256."""
    return json.loads((DATA / "corpora.json").read_bytes())


def checksums(corpus: str) -> dict[str, str]:
    """Return the SHA-256 that each file of a corpus must have."""
    if corpus not in registry():
        raise UserError(f"Unknown corpus {corpus!r}. Choose from: {', '.join(registry())}.")
    return {name: file["sha256"] for name, file in registry()[corpus]["files"].items()}


def locate(corpus: str, name: str) -> Path:
    """Return the path of a corpus file whose checksum is right, downloading it on first use.

    If GENPAPERS_CORPORA names a folder, only that folder is read.
    """
    if folder := os.environ.get(OFFLINE_FOLDER):
        return _check(Path(folder).expanduser(), corpus, name)
    try:
        import pooch  # not at the top: a machine that only trains need not have it
    except ModuleNotFoundError:
        raise UserError(
            f"Downloading {corpus} needs pooch. Install it, or run `genpapers fetch DIR` on "
            f"another machine, copy DIR here and set {OFFLINE_FOLDER}=DIR."
        ) from None
    return download(DATA / "corpora" if IN_CHECKOUT else pooch.os_cache("genpapers"), corpus, name)


def download(folder: Path, corpus: str, name: str) -> Path:
    """Download one corpus file into `folder/corpus`, unless a right copy is there."""
    import pooch
    import requests

    file = registry()[corpus]["files"][name]
    try:
        return Path(pooch.retrieve(file["url"], file["sha256"], name, folder / corpus))
    except requests.RequestException as error:
        cause = f"could not be downloaded from {file['url']} ({type(error).__name__})"
    except ValueError:  # pooch's report of a wrong hash
        cause = f"came from {file['url']} with the wrong checksum, and was discarded"
    raise UserError(
        f"The corpus file {corpus}/{name} {cause}. Try again, or run `genpapers fetch DIR` on a "
        f"machine that reaches it, copy DIR here and set {OFFLINE_FOLDER}=DIR."
    )


def _check(folder: Path, corpus: str, name: str) -> Path:
    path = folder / corpus / name
    if not path.is_file():
        cause = "is missing"
    elif sha256(path) != checksums(corpus)[name]:
        cause = "has the wrong checksum (it was changed, or cut short)"
    else:
        return path
    raise UserError(
        f"The corpus file {path} {cause}. Restore it with `genpapers fetch {folder} --corpus "
        f"{corpus}`, or unset {OFFLINE_FOLDER} to download it on first use."
    )
