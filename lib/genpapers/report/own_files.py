"""A notebook's closing section: where a model of the reader's files goes, and how it is shown."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from IPython.display import HTML, display

from genpapers.files import sha256
from genpapers.report import front_end
from genpapers.report.views import Cell, caption, grid, notice
from genpapers.runs.fingerprint import fingerprint, forget
from genpapers.runs.run import Run

SHOWN_CHARACTERS = 400


@dataclass(frozen=True)
class OwnFiles:
    """The reader's files, their model's folder, and the run's parameters as training options."""

    files: list[Path]
    folder: Path
    options: dict[str, Any]

    @classmethod
    def of(cls, train: Callable, files: list[Path], run: Run) -> "OwnFiles":
        """Name the folder after the files and the code of `train`, so an edit gets a new one."""
        forget()
        digest = hashlib.sha256(fingerprint(train).encode())
        for given in files:
            for path in filter(Path.is_file, [given, *sorted(given.rglob("*"))]):
                digest.update(f"{path.relative_to(given).as_posix()} {sha256(path)}\n".encode())
        folder = run.folder / "models" / f"{run.paper.name}-{digest.hexdigest()[:8]}"
        asked = run.parameters
        options = {"epochs": asked.epochs, "device": asked.device, "precision": asked.precision}
        return cls(files, folder, options | {"reuse": not asked.force, "overwrite": asked.force})

    def training(self) -> AbstractContextManager[None]:
        """Return the block to train in, whose progress leaves nothing behind in JupyterLab."""
        return front_end.computing()

    def show(self, report: Mapping[str, Any], cases: Iterable[Mapping[str, str]]) -> None:
        """Sum up a training, and show each case's named texts. A case's first is the input."""
        scores = "".join(f" Held-out {k}: {v:.2f}." for k, v in report["validation"].items())
        page = caption(
            f"Examples: {report['examples']:,}, of which {report['held_out']:,} are held out. "
            f"Weights: {report['parameters']:,}. Epochs: {report['epochs']:g}.{scores} "
            f"The model is in {self.folder}"
        )
        if skipped := "; ".join(f"{why} ({n:,})" for why, n in report["skipped"].items()):
            page += notice(f"Left out of training: {skipped}.")
        if codes := report.get("codes"):
            counts = (f"{code} ({each['examples']:,})" for code, each in codes.items())
            page += caption(f"Examples under each code: {', '.join(counts)}.")
        page += "".join(map(notice, report.get("warnings", [])))
        if not report["held_out"]:
            page += notice("Too little text to hold any out: the model has read these examples.")
        rows: list[tuple[str, list[Cell]]] = [
            (name, [(_shortened(text), "given" * (index == 0))])
            for case in cases
            for index, (name, text) in enumerate(case.items())
        ]
        display(HTML(page + grid(rows, tokens=False)))


def _shortened(text: str) -> str:
    return text[:SHOWN_CHARACTERS] + "…" * (len(text) > SHOWN_CHARACTERS)
