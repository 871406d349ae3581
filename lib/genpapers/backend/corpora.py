"""The corpora that `data/corpora.json` pins, and checked access to their files."""

import functools
import hashlib
import io
import json
import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genpapers.backend.downloads import OFFLINE_FOLDER, WrongChecksum, with_retries
from genpapers.errors import UserError
from genpapers.files import DATA, IN_CHECKOUT, sha256, write_atomically

log = logging.getLogger(__name__)


@functools.cache
def manifest() -> dict[str, dict[str, Any]]:
    """Return each corpus's licence, credit, quirks and files, with their address and SHA-256."""
    return json.loads((DATA / "corpora.json").read_bytes())


def checksums(corpus: str) -> dict[str, str]:
    """Return the SHA-256 that each file of a corpus must have."""
    if corpus not in manifest():
        raise UserError(f"Unknown corpus {corpus!r}. Choose from: {', '.join(manifest())}.")
    return {name: file["sha256"] for name, file in manifest()[corpus]["files"].items()}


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

    path, file = folder / corpus / name, manifest()[corpus]["files"][name]

    def attempt() -> bytes:
        content = io.BytesIO()
        pooch.HTTPDownloader(chunk_size=1 << 16)(file["url"], content, None)
        if hashlib.sha256(content.getvalue()).hexdigest() != file["sha256"]:
            raise WrongChecksum
        return content.getvalue()

    if not (path.is_file() and sha256(path) == file["sha256"]):
        log.info("Downloading %s/%s", corpus, name)
        content = with_retries(attempt, f"The corpus file {corpus}/{name}", file["url"])
        write_atomically(path, content)  # a file that pooch wrote, only its owner could read
    return path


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


@dataclass(frozen=True)
class Downloaded:
    """The files of some corpora of `data/corpora.json`."""

    corpora: tuple[str, ...]

    def checksums(self) -> dict[str, dict[str, str]]:
        """Return the SHA-256 that each file must have."""
        return {corpus: checksums(corpus) for corpus in self.corpora}

    def fetch(self) -> None:
        """Make sure that the files are there and right, downloading those that are not."""
        for corpus, files in self.checksums().items():
            for name in files:
                locate(corpus, name)

    def missing(self) -> list:
        """Return what the user has yet to supply, which is nothing."""
        return []

    def path(self, name: str) -> Path:
        """Return the path of the file of this name."""
        [corpus] = [corpus for corpus in self.corpora if name in checksums(corpus)]
        return locate(corpus, name)
