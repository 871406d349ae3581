"""Where the project's files are, and how to write one safely."""

import errno
import functools
import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = not (PACKAGE / "bundled").is_dir()

# A wheel carries these under `bundled`, in the same layout as the checkout.
ROOT = PACKAGE.parents[1] if IN_CHECKOUT else PACKAGE / "bundled"
DATA = ROOT / "data"
NOTEBOOKS = ROOT / "notebooks"
REFERENCE = ROOT / "results" / "reference"
# Our best evidence, and a plain `quick` run for a laptop's results to be held against.
REFERENCES = {"main": REFERENCE, "quick": REFERENCE / "quick"}


def results_root() -> Path:
    """Return the checkout's `results` or, for an installed wheel, the working directory's."""
    return (ROOT if IN_CHECKOUT else Path.cwd()) / "results"


def sha256(path: Path) -> str:
    """Return a file's checksum, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sha256_once(path: Path) -> str:
    """Do the same for a large input, reading it again only if its size or its time has changed."""
    return _sha256_of_version(path, path.stat().st_mtime_ns, path.stat().st_size)


@functools.cache
def _sha256_of_version(path: Path, *version: int) -> str:
    return sha256(path)


@contextmanager
def atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a file so that a kill or a full disk leaves the old content or the new, whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):  # a failed write does not name its file
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """Write a whole file, or leave the old one."""
    with atomically(path) as file:
        file.write(content)
