"""Finished jobs on disk: one folder each, which counts only once its `result.json` is whole."""

import json
import logging
import os
import shutil
import time
from pathlib import Path
from typing import Any

from filelock import FileLock

from genpapers.files import results_root, sha256, write_atomically
from genpapers.runs.job import Job
from genpapers.runs.provenance import provenance

RESULT = "result.json"

log = logging.getLogger(__name__)


def default_folder() -> Path:
    """Return GENPAPERS_CACHE or `results/cache`. All runs share it, as keys tell them apart."""
    return Path(os.environ.get("GENPAPERS_CACHE") or results_root() / "cache").expanduser()


def load(cache: Path, job: Job) -> dict[str, Any] | None:
    """Return a job's result, or None if it is unfinished or any of its files is damaged."""
    folder = job.folder(cache)
    try:
        result = json.loads((folder / RESULT).read_bytes())
        if all(sha256(folder / name) == digest for name, digest in result["files"].items()):
            return result
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        pass
    return None


def compute(cache: Path, job: Job, hardware: str) -> None:
    """Finish a job whose needs are finished. If another process is at it, wait for that one."""
    folder = job.folder(cache)
    folder.mkdir(parents=True, exist_ok=True)
    with _lock(cache, job.key):
        if load(cache, job) is not None:
            return
        if (folder / RESULT).exists():
            log.warning("The cached %s is damaged, and is computed again", job.label)
            (folder / RESULT).unlink()
        started = time.perf_counter()
        data = job.compute(cache)
        for draft in folder.glob(".*"):  # left by a kill during a write
            draft.unlink()
        result = {
            "kind": job.kind,
            "settings": job.settings(),
            "checksums": job.checksums(),
            "needs": [need.key for need in job.needs],
            **provenance(),
            "hardware": hardware,
            "seconds": round(time.perf_counter() - started, 2),
            "files": {path.name: sha256(path) for path in folder.iterdir()},
            "data": data,
        }
        write_atomically(folder / RESULT, json.dumps(result).encode())
    log.info("Finished %s in %.1f s", job.label, result["seconds"])


def discard(cache: Path, key: str) -> None:
    """Forget a job and all that was made from it, so that no score outlives its model."""
    for result in list(cache.glob(f"*/{RESULT}")):
        if result.exists() and key.encode() in result.read_bytes():  # it is among the needs
            discard(cache, result.parent.name)
    if (cache / key).exists():
        with _lock(cache, key):
            shutil.rmtree(cache / key)


def _lock(cache: Path, key: str) -> FileLock:
    return FileLock(cache / f"{key}.lock")
