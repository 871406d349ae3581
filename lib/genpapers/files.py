"""Where the project's files are, and how to write one safely."""

import errno
import functools
import hashlib
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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

REPLACE_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)  # seconds


def results_root() -> Path:
    """Return the checkout's `results` or, for an installed wheel, the working directory's."""
    return (ROOT if IN_CHECKOUT else Path.cwd()) / "results"


def sha256(path: Path) -> str:
    """Return a file's checksum, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sha256_once(path: Path) -> str:
    """Return a large file's checksum, reading it again only if its size or time has changed."""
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
        _replace(draft, path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):  # a failed write does not name its file
            error.filename = str(path)
        raise
    finally:
        with suppress(PermissionError):  # it may be the draft that is held
            draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    """Rename a file over another. Windows refuses while any program has either of them open.

    A virus scanner lets go in a moment, and a spreadsheet only when its user closes the file.
    """
    for pause in REPLACE_PAUSES:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    advice = "Cannot replace the file. If another program has it open, close it there"
    raise PermissionError(errno.EACCES, advice, str(path))


def write_atomically(path: Path, content: bytes) -> None:
    """Write a whole file, or leave the old one."""
    with atomically(path) as file:
        file.write(content)
