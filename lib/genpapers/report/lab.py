"""What a notebook calls: run an experiment, then show its tables, figures and verdicts."""

import ast
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure

from genpapers.errors import UserError
from genpapers.files import REFERENCES
from genpapers.messages import show_messages
from genpapers.report import claims, figures, front_end, play, scores, summary, tables, views
from genpapers.report.claims import Claim, Verdict
from genpapers.report.figures import Plot, Sketch
from genpapers.report.own_files import OwnFiles
from genpapers.report.play import Playground
from genpapers.report.scores import Source, Table
from genpapers.runs import records
from genpapers.runs.experiment import Paper
from genpapers.runs.folder import find_folder
from genpapers.runs.parameters import DEFAULTS
from genpapers.runs.records import Record
from genpapers.runs.run import Run


@dataclass(frozen=True)
class Report:
    """How a paper's records are read and named."""

    paper: Paper
    tables: Sequence[Table]
    claims: Sequence[Claim]
    metrics: Mapping[str, tuple[str, str]]  # a heading and a number format for each
    label: Callable[[str, str], str]  # a row's name, from its system and setting
    setting: Callable[[str], str] = str  # a column's name, from its setting


class Lab:
    """One notebook's run. Pass the notebook's `globals()`, which hold its parameters."""

    def __init__(self, report: Report, namespace: Mapping[str, Any]) -> None:
        show_messages()
        paper = report.paper
        names = [*DEFAULTS, *paper.sweeps, *_injected_names(namespace)]
        self.report = report
        self.parameters = paper.check(
            {name: namespace[name] for name in names if name in namespace}
        )
        summary.check(find_folder(paper.name, self.parameters))
        self._run = Run(paper, self.parameters)
        self.folder = self._run.folder
        self._records: dict[str, dict[str, Record]] = {}
        self._sources: dict[Table, list[Source]] = {}

    def cost(self) -> None:
        """Say how much of the work is still to do."""
        if not self.parameters.profile.trains:
            print("Profile reference: everything is redrawn from the committed records.")
            return
        plans = filter(None, map(self._run.asked_for, self.report.paper.experiments))
        hardware, models = self._run.hardware, sum(j.trains for j in self._run.unfinished(plans))
        print(
            f"Profile {self.parameters.profile.name} on {hardware.describe()}, in "
            f"{hardware.precision}. Models to train: {models}."
        )
        print(f"Results go to {self.folder}")

    def run(self, experiment: str) -> None:
        """Do what this run asks for of an experiment, and say what that took."""
        started, asked = time.perf_counter(), self._run.asked_for(experiment)
        with front_end.computing():
            jobs = self._run.compute([experiment])
        self._records.pop(experiment, None)
        self._sources.clear()
        found = self.records(experiment)
        if jobs:
            trained = sum(job.trains for job in jobs)
            seconds = time.perf_counter() - started
            print(f"{experiment}: models trained or resumed: {trained}; took {seconds:.0f} s.")
        elif scores.THIS_RUN in found:
            print(f"{experiment}: loaded from the cache; nothing was trained.")
        elif not asked and self.parameters.profile.trains:
            print(f"{experiment}: not part of this run. Add --all, or -p experiments {experiment}.")
        if asked and len(asked.rows) < len(self._run.plan(experiment, whole=True).rows):
            print("Only its headline systems are part of this run; --all adds the others.")
        if reference := found.get(scores.REFERENCE):
            commits = " and ".join(reference.commits)
            print(f"Reference: profile {reference.profile}, commit {commits}.")

    def records(self, experiment: str) -> dict[str, Record]:
        """Return an experiment's records under "reference" and "this run", where they exist."""
        if experiment not in self._records:
            found = {
                scores.REFERENCE: self._reference(experiment),
                scores.THIS_RUN: self._run.record(experiment),
            }
            self._records[experiment] = {name: record for name, record in found.items() if record}
        return self._records[experiment]

    def sources(self, table: Table) -> list[Source]:
        """Return a table's scores from the paper, the reference and this run."""
        if table not in self._sources:
            found = self.records(table.experiment).items()
            ours = [scores.measured(name, table, record) for name, record in found]
            both = [scores.published(self.report.paper.name, table), *ours]
            self._sources[table] = [source for source in both if len(source.scores)]
        return self._sources[table]

    def table(self, table: Table, *metrics: str, systems: Sequence[str] | None = None) -> None:
        """Show some metrics of a table, for these systems or all."""
        self._show_table(self.sources(table), metrics, systems)

    def by_setting(self, table: Table, *metrics: str) -> None:
        """Show each metric as a table of its own, with a column for each setting."""
        sources = self.sources(table)
        for metric in metrics:
            heading, form = self.report.metrics[metric]
            turned = [scores.by_setting(source, metric) for source in sources]
            settings = [name for source in turned[::-1] for name in source.scores["metric"]]
            columns = {name: (self.report.setting(name), form) for name in settings}
            display(HTML(tables.render(turned, columns, self.report.label, corner=heading)))

    def other_reference(self, table: Table, *metrics: str) -> None:
        """Show a table from the committed reference that `table` does not show."""
        shown = self.records(table.experiment).get(scores.REFERENCE)
        for folder in REFERENCES.values():
            path = records.path(folder, table.experiment)
            if path.exists() and (record := records.load(path)) != shown:
                self._show_table([scores.measured(scores.REFERENCE, table, record)], metrics, None)

    def plot(self, plot: Plot) -> None:
        """Draw, save and show a plot of a table."""
        if sources := self.sources(plot.table):
            self.picture(plot.name, lambda: figures.panels(plot, sources))
        else:
            print(f"{plot.name}: nothing is recorded to draw.")

    def picture(self, name: str, draw: Callable[[], Figure]) -> None:
        """Draw, save and show any figure."""
        with figures.style():
            figure = draw()
            picture = figures.save(figure, self.folder, name).read_bytes()
        # Colab's IPython has no `alt` argument.
        display(Image(picture, width=round(90 * figure.get_figwidth()), metadata={"alt": name}))

    def sketch(self, sketch: Sketch) -> None:
        """Draw, save and show a picture of each record of an experiment."""
        found = self.records(sketch.experiment)

        def draw() -> Figure:
            titles = [scores.title(name, record) for name, record in found.items()]
            figure, parts = figures.stacked(titles, *sketch.size)
            for part, record in zip(parts, found.values(), strict=True):
                sketch.draw(part, record)
            return figure

        if found:
            self.picture(sketch.name, draw)
        else:
            print(f"{sketch.name}: nothing is recorded to draw.")

    def view(self, experiment: str, view: Callable[[Record], str]) -> None:
        """Show a step-through view of each record of an experiment."""
        for name, record in self.records(experiment).items():
            display(HTML(f"<p><b>{name}</b> ({record.profile})</p>{view(record)}"))

    def play(self, playground: Playground) -> None:
        """Show a view with controls, on the best model that this machine has trained."""
        play.show(playground, self._run)

    def own(self, *names: str) -> OwnFiles | None:
        """Return the reader's files that these parameters name. All but the first are optional."""
        given = self.parameters.texts
        if names[0] in given:
            files = [Path(given[name]) for name in names if name in given]
            return OwnFiles.of(files, self._run)
        if stray := [name for name in names if name in given]:
            raise UserError(f"{stray[0]} needs {names[0]} too.")
        print(f"No file of yours was named. Set {names[0]} at the top, or pass it with -p.")
        return None

    def code(self, *functions: Callable) -> None:
        """Show functions of the library, from their own source."""
        display(Markdown(views.code(*functions)))

    def verdict(self, *numbers: int) -> None:
        """Show these claims with their verdicts and evidence."""
        chosen = (claim for claim in self.report.claims if claim.number in numbers)
        display(HTML("".join(views.verdicts(claim, self._judge(claim)) for claim in chosen)))

    def finish(self) -> None:
        """Show all verdicts; write the folder's `summary.csv`, `claims.csv` and `index.html`."""
        report, paper = self.report, self.report.paper.name
        own = scores.THIS_RUN if self.parameters.profile.trains else scores.REFERENCE
        frames = [s.scores for table in report.tables for s in self.sources(table) if s.name == own]
        rows = pd.concat(frames) if frames else pd.DataFrame(columns=scores.COLUMNS)
        names = [table.name for table in report.tables]
        summary.replace_rows(self.folder / "summary.csv", rows, "table", names)

        judged = [(claim, self._judge(claim)) for claim in report.claims]
        lines = [
            (paper, claim.number, claim.text, found[own].verdict, "; ".join(found[own].evidence))
            for claim, found in judged
        ]
        rows = pd.DataFrame(lines, columns=summary.CLAIM_COLUMNS)
        summary.replace_rows(self.folder / "claims.csv", rows, "paper", [paper])
        summary.write_index(self.folder)
        display(HTML(views.scorecard(judged)))

    def _show_table(
        self, sources: list[Source], metrics: Sequence[str], systems: Sequence[str] | None
    ) -> None:
        chosen = {metric: self.report.metrics[metric] for metric in metrics}
        display(HTML(tables.render(sources, chosen, self.report.label, systems)))

    def _judge(self, claim: Claim) -> dict[str, Verdict]:
        names = [scores.REFERENCE]
        if self.parameters.profile.trains:
            names.append(scores.THIS_RUN)
        return {n: claims.judge(claim, self.records(claim.experiment).get(n)) for n in names}

    def _reference(self, experiment: str) -> Record | None:
        """Load the reference that was asked for; by default, a quick run prefers its own kind."""
        given = self.parameters
        default = ["quick", "main"] if given.profile.name == "quick" else ["main"]
        for folder in [given.reference] if given.reference else [REFERENCES[n] for n in default]:
            if (path := records.path(folder, experiment)).exists():
                return records.load(path)
        return None


def _injected_names(namespace: Mapping[str, Any]) -> list[str]:
    """Return the names that papermill set. It passes on a misspelt one with only a warning."""
    cells = [cell for cell in namespace.get("In", []) if cell.startswith("# Parameters\n")]
    nodes = [node for cell in cells for node in ast.walk(ast.parse(cell))]
    names = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    return [name for name in names if not name.startswith("PAPERMILL_")]
