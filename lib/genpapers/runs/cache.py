"""Finished jobs on disk: one folder each, which counts only once its `result.json` is whole."""

import json
import logging
import os
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from genpapers.backend import distributed
from genpapers.files import results_root, sha256, write_atomically
from genpapers.runs.job import Job
from genpapers.runs.provenance import provenance

RESULT = "result.json"

log = logging.getLogger(__name__)


def default_folder() -> Path:
    """Return GENPAPERS_CACHE or `results/cache`. All runs share it, as keys tell them apart."""
    return Path(os.environ.get("GENPAPERS_CACHE") or results_root() / "cache").expanduser()


def load(cache: Path, job: Job) -> dict[str, Any] | None:
    """Return a job's result, or None if it is unfinished, damaged or stale.

    A result is stale if a job that it needs has since been computed again, with another outcome.
    """
    result = _read(cache, job)
    if result is None or result["made_from"] != _outcomes(cache, job.needs):
        return None
    return result if _files_are_whole(job.folder(cache), result) else None


def compute(cache: Path, job: Job, hardware: str) -> bool:
    """Finish a job whose needs are finished, and say whether that took any work here.

    If another process is at it, wait for that one.
    """
    folder = job.folder(cache)
    with _locked(cache, job.key, job.label):
        if load(cache, job) is not None:
            return False
        if (folder / RESULT).exists():
            old = _read(cache, job)
            if old is None or not _files_are_whole(folder, old):
                log.warning("The cached %s is damaged, and is computed again", job.label)
            (folder / RESULT).unlink()
        folder.mkdir(exist_ok=True)
        for draft in folder.rglob(".*"):  # left by a kill during a write
            draft.unlink()
        if job.trains:
            _drop_stale_state(cache, job)
        started = time.perf_counter()
        if job.trains:
            distributed.from_first((job, cache))  # the other processes wait in `assist`
        data = job.compute(cache)
        result = {
            "kind": job.kind,
            "settings": job.settings(),
            "checksums": job.checksums(),
            "needs": [need.key for need in job.needs],
            "made_from": _outcomes(cache, job.needs),
            **provenance(),
            "hardware": hardware,
            "seconds": round(time.perf_counter() - started, 2),
            "files": {path.name: sha256(path) for path in folder.iterdir() if path.is_file()},
            "data": data,
        }
        content = json.dumps(result | {"checksum": _checksum(result)})
        write_atomically(folder / RESULT, content.encode())
        shutil.rmtree(job.scratch(cache), ignore_errors=True)
    log.info("Finished %s in %.1f s", job.label, result["seconds"])
    return True


def assist() -> None:
    """Under torchrun, take part in each training that the first process starts, until `dismiss`."""
    while True:
        try:
            call: Any = distributed.from_first(None)
        except RuntimeError:  # the first process has stopped, and has said why
            return
        if call is None:
            return
        job, cache = call
        job.hardware.prepare()
        job.compute(cache)


def dismiss() -> None:
    """Tell the processes in `assist` that there is no more to do."""
    distributed.from_first(None)


def discard(cache: Path, job: Job) -> None:
    """Forget one job. What was made from it counts again if it comes out the same next time."""
    if job.folder(cache).exists():
        with _locked(cache, job.key, job.label):
            shutil.rmtree(job.folder(cache))


def _drop_stale_state(cache: Path, job: Job) -> None:
    """Let a training resume only from a state that was made from today's needs."""
    marker = job.scratch(cache) / f"made-from-{_checksum(_outcomes(cache, job.needs))}"
    if not marker.exists():
        shutil.rmtree(job.scratch(cache), ignore_errors=True)
        marker.mkdir(parents=True)


def _read(cache: Path, job: Job) -> dict[str, Any] | None:
    try:
        result = json.loads((job.folder(cache) / RESULT).read_bytes())
        return result if result.pop("checksum") == _checksum(result) else None
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return None


def _files_are_whole(folder: Path, result: dict[str, Any]) -> bool:
    files = result["files"].items()
    return all((folder / name).is_file() and sha256(folder / name) == sha for name, sha in files)


def _outcomes(cache: Path, jobs: tuple[Job, ...]) -> list[int | None]:
    """Return a checksum of each job's files, and of those that they were made from."""
    results = (_read(cache, job) for job in jobs)
    return [_checksum([sorted(r["files"].items()), r["made_from"]]) if r else None for r in results]


@contextmanager
def _locked(cache: Path, key: str, label: str) -> Iterator[None]:
    cache.mkdir(parents=True, exist_ok=True)
    lock = FileLock(cache / f"{key}.lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another run, which is at %s", label)
        held = lock.acquire()
    with held:
        yield


def _checksum(result: object) -> int:
    return zlib.crc32(json.dumps(result).encode())
