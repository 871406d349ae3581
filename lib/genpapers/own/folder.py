"""A model's folder. The model is one file, so it is either there, whole, or not at all.

model.safetensors   weights, vocabulary, settings and report: all that is needed to use it
report.json         a copy of the report, to read
unfinished/         the tokenised text and the last good state, while a training is under way
"""

import contextlib
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from genpapers.errors import UserError
from genpapers.files import write_atomically
from genpapers.own.lines import FileName
from genpapers.training import saving

MODEL, REPORT, UNFINISHED, LOCK = "model.safetensors", "report.json", "unfinished", ".lock"
COMMANDS = {"translator": "translate", "infiller": "fill", "ctrl": "generate"}

log = logging.getLogger(__name__)


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[Path]:
    """Keep other trainings out of a folder, and give its `UNFINISHED`. A kill frees it."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. --out names a folder for the model.")
    folder.mkdir(parents=True, exist_ok=True)
    lock, work = FileLock(folder / LOCK, timeout=0), folder / UNFINISHED
    try:
        lock.acquire()
    except Timeout:
        raise UserError(
            f"Another training is using {folder}. Wait for it, or choose another --out."
        ) from None
    try:
        work.mkdir(exist_ok=True)
        yield work
    finally:
        # What the next run makes anew, and the drafts of any write that a kill broke off.
        for pattern in ("column-*", ".column-*", ".resume-*", f"../.{MODEL}.*", f"../.{REPORT}.*"):
            for leftover in work.glob(pattern):
                leftover.unlink()
        with contextlib.suppress(OSError):  # it stays if it holds a state to go on from
            work.rmdir()
        lock.release()


def is_model_folder(path: Path) -> bool:
    """Say whether this is the folder of a model, or of a training that has begun."""
    return any((path / name).is_file() for name in (MODEL, LOCK))


def refuse_to_overwrite(folder: Path) -> None:
    """Raise if a training would replace anything."""
    for name, what in ((MODEL, "a finished model"), (REPORT, f"a {REPORT}")):
        if (folder / name).exists():
            raise UserError(
                f"{folder} already holds {what}. Choose another --out, or add --overwrite."
            )


def finished_report(folder: Path, key: str) -> dict[str, Any] | None:
    """Return the report of the folder's model, if that is the training with this key."""
    with contextlib.suppress(UserError, FileNotFoundError):
        settings = saving.load(folder / MODEL).settings
        if settings.get("key") == key:
            return settings["report"]
    return None


def copy_report(folder: Path, report: dict[str, Any]) -> None:
    """Put the report beside a finished model, which is none the worse if this fails."""
    try:
        text = json.dumps(report, ensure_ascii=False, indent=1)
        write_atomically(folder / REPORT, f"{text}\n".encode())
    except OSError as error:
        log.warning("The model is saved, but not its %s: %s", REPORT, error)


def load(folder: FileName, kind: str) -> saving.Saved:
    """Read a folder's model, which must be of this kind. The file itself may be named too."""
    path = Path(folder).expanduser()
    if not (path.suffix == ".safetensors" and path.is_file()):
        path /= MODEL
    if not path.is_file():
        if path.with_name(UNFINISHED).is_dir():
            raise UserError(
                f"The training in {folder} has not finished. Run its command again to go on."
            )
        raise UserError(f"{folder} holds no model. Make one with `genpapers train {kind}`.")
    saved = saving.load(path)
    if (held := saved.settings.get("kind")) != kind:
        if held in COMMANDS:
            raise UserError(f"The model in {folder} is for `genpapers {COMMANDS[held]}`.")
        raise UserError(f"The model in {folder} was not made by `genpapers train`.")
    return saved
