"""A notebook's closing section: where a model of the reader's files goes, and how it is shown."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from IPython.display import HTML, display

from genpapers.files import sha256
from genpapers.report import front_end
from genpapers.report.views import Cell, caption, grid, notice
from genpapers.runs.run import Run

SHOWN_CHARACTERS = 400


@dataclass(frozen=True)
class OwnFiles:
    """The reader's files, their model's folder, and the run's parameters as training options."""

    files: list[Path]
    folder: Path
    options: dict[str, Any]

    @classmethod
    def of(cls, files: list[Path], run: Run) -> "OwnFiles":
        """Name the folder after the files' content, so that an edited file replaces no model."""
        digest = hashlib.sha256()
        for given in files:
            for path in filter(Path.is_file, [given, *sorted(given.rglob("*"))]):
                digest.update(f"{path.relative_to(given).as_posix()} {sha256(path)}\n".encode())
        folder = run.folder / "models" / f"{run.paper.name}-{digest.hexdigest()[:8]}"
        own = run.parameters
        options = {"epochs": own.epochs, "device": own.device, "precision": own.precision}
        return cls(files, folder, options | {"reuse": not own.force, "overwrite": own.force})

    def train(self, train: Callable[..., dict], *arguments: Any, **more: Any) -> dict[str, Any]:
        """Call one of `genpapers.own`'s trainings, sum up its report, and return that."""
        with front_end.computing():
            report = train(*arguments, **more)
        scores = "".join(f" Held-out {k}: {v:.1f}." for k, v in report["validation"].items())
        skipped = "; ".join(f"{why}: {n:,}" for why, n in report["skipped"].items() if n)
        summary = caption(
            f"Examples: {report['examples']:,}, and {report['held_out']:,} held out. Weights: "
            f"{report['parameters']:,}. Epochs: {report['epochs']}.{scores} The model is in "
            f"{self.folder}"
        )
        display(HTML(summary + (skipped and notice(f"Left out of training: {skipped}."))))
        return report

    def show(self, cases: Iterable[Mapping[str, str]]) -> None:
        """Show each case's named texts. Its first is what the model was given."""
        rows: list[tuple[str, list[Cell]]] = [
            (name, [(_shortened(text), "given" * (index == 0))])
            for case in cases
            for index, (name, text) in enumerate(case.items())
        ]
        display(HTML(grid(rows, tokens=False)))


def _shortened(text: str) -> str:
    return text[:SHOWN_CHARACTERS] + "…" * (len(text) > SHOWN_CHARACTERS)
