"""Writing into a results folder, and never over a file that its user has put there or edited.

The folder keeps a ledger: the checksums of the files that were written into it.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from filelock import BaseFileLock, FileLock

from genpapers.errors import UserError
from genpapers.files import REFERENCES, sha256, write_atomically

LEDGER = "genpapers-files.json"
PARAMETERS = "parameters.json"

# In a results folder that has no ledger, a file is known for ours by what it holds.
SIGNATURES = {
    "index.html": b"<title>genpapers: ",
    "summary.csv": b"table,system,setting,metric,",
    "claims.csv": b"paper,number,claim,verdict,",
    "replication.md": b"<!-- Made by `./run_all.sh reference`",
    "notebooks/0?_*": b"injected-parameters",
    "figures/*_*": b"Matplotlib",
}


def lock(folder: Path, name: str = "folder") -> BaseFileLock:
    """Return one of a folder's locks. Whoever holds it may take it again."""
    return FileLock(folder / f"genpapers-{name}.lock", is_singleton=True)


def check(folder: Path, names: Iterable[str]) -> None:
    """Raise unless each of these files is absent, or is as we wrote it."""
    if folder in REFERENCES.values():  # the project's own, which git changes too
        return
    paths = {name: folder / name for name in names}
    present = {name: _checksum(path) for name, path in paths.items() if _exists(path)}
    ledger = _ledger(folder)  # read last, so that it knows what another run has just written
    if foreign := [name for name in present if present[name] not in ledger.get(name, [])]:
        raise UserError(
            f"This run would replace {', '.join(foreign)} in {folder}, which genpapers did not "
            "write, or which has changed since. Move that away, or set `out` (--out) to another "
            "folder."
        )


def write(folder: Path, name: str, content: bytes) -> Path:
    """Write a file whose name, such as `figures/a.png`, is relative to the folder."""
    path = folder / name
    folder.mkdir(parents=True, exist_ok=True)
    with lock(folder):
        check(folder, [name])
        # Both versions are entered first, so that a kill leaves a file that the ledger knows.
        versions = [sha256(path)] if path.exists() else []
        enter(folder, {name: [*versions, hashlib.sha256(content).hexdigest()]})
        write_atomically(path, content)
    return path


def remove(folder: Path, name: str) -> None:
    """Delete a file that `write` wrote, if it is there."""
    with lock(folder):
        check(folder, [name])
        (folder / name).unlink(missing_ok=True)


def enter(folder: Path, checksums: dict[str, list[str]]) -> None:
    """Add files to the folder's ledger, and start one if there is none. Hold the folder's lock."""
    if folder not in REFERENCES.values():
        content = json.dumps(_ledger(folder) | checksums, indent=1, sort_keys=True)
        write_atomically(folder / LEDGER, f"{content}\n".encode())


def _ledger(folder: Path) -> dict[str, list[str]]:
    if not _exists(folder / LEDGER):
        return _recognised(folder) if (folder / PARAMETERS).exists() else {}
    try:
        ledger = json.loads((folder / LEDGER).read_bytes())
        if not all(isinstance(checksums, list) for checksums in ledger.values()):
            raise ValueError("it is no ledger")
    except (ValueError, AttributeError) as error:
        raise UserError(f"{folder / LEDGER} is damaged; restore it, or delete it.") from error
    return ledger


def _recognised(folder: Path) -> dict[str, list[str]]:
    return {
        path.relative_to(folder).as_posix(): [sha256(path)]
        for pattern, signature in SIGNATURES.items()
        for path in folder.glob(pattern)
        if path.is_file() and signature in path.read_bytes()
    }


def _exists(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _checksum(path: Path) -> str | None:
    return sha256(path) if path.is_file() else None
