"""What a notebook calls: run an experiment, then show its tables, figures and verdicts."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure
from torch import nn

from genpapers.errors import UserError
from genpapers.files import NOTEBOOKS, REFERENCES
from genpapers.messages import show_messages
from genpapers.report import cells, figures, front_end, play, scores, source, summary, tables, views
from genpapers.report.figures import Plot, Sketch
from genpapers.report.front_end import shown
from genpapers.report.own_files import OwnFiles
from genpapers.report.play import Playground
from genpapers.report.scores import Source
from genpapers.runs import claims, records
from genpapers.runs.claims import Claim, Verdict
from genpapers.runs.experiment import Experiment, Paper
from genpapers.runs.folder import find_folder
from genpapers.runs.parameters import DEFAULTS, choice, items
from genpapers.runs.records import Record
from genpapers.runs.run import Run
from genpapers.runs.scores import Metric
from genpapers.text.batches import Data


class Lab:
    """One run of a paper's experiments. Whatever it shows, it also returns.

    It takes the notebook's parameters by name, as in `Lab(PAPER, profile="quick", epochs=6)`.
    """

    def __init__(self, paper: Paper, **parameters: Any) -> None:
        show_messages()
        self.paper, self._given = paper, DEFAULTS | dict.fromkeys(paper.parameters) | parameters
        # Papermill passes a misspelt parameter on with only a warning.
        misspelt = cells.parameters_set(self._given).keys() - self._given.keys()
        self.parameters = paper.check(parameters | dict.fromkeys(misspelt))
        self._cells_before = cells.count()
        summary.check(find_folder(paper.name, self.parameters))
        self._run = Run(paper, self.parameters)
        self.folder = self._run.folder
        self._records: dict[str, dict[str, Record]] = {}
        if not self.parameters.profile.trains:
            cells.replay_hands_on(NOTEBOOKS / f"{paper.notebook}.ipynb")

    # Computing

    def cost(self) -> None:
        """Say how much of the work is still to do."""
        if not self.parameters.profile.trains:
            print("Profile reference: everything is redrawn from the committed records.")
            return
        plans = filter(None, map(self._run.asked_for, self.paper.experiments))
        hardware, models = self._run.hardware, sum(j.trains for j in self._run.unfinished(plans))
        print(
            f"Profile {self.parameters.profile.name} on {hardware.describe()}, in "
            f"{hardware.precision}. Models to train: {models}."
        )
        print(f"Results go to {self.folder}")

    def run(self, experiment: str) -> None:
        """Do what this run asks for of an experiment, and say what that took."""
        self._refuse_edited_parameters()
        started, asked = time.perf_counter(), self._run.asked_for(experiment)
        with front_end.computing():
            jobs = self._run.compute([experiment])
        self._records.pop(experiment, None)
        recorded = self.records(experiment)
        if jobs:
            trained = sum(job.trains for job in jobs)
            seconds = time.perf_counter() - started
            print(f"{experiment}: models trained or resumed: {trained}; took {seconds:.0f} s.")
        elif scores.THIS_RUN in recorded:
            print(f"{experiment}: loaded from the cache; nothing was trained.")
        elif not asked and self.parameters.profile.trains:
            print(f"{experiment}: not part of this run. Add --all, or -p experiments {experiment}.")
        if asked and len(asked.rows) < len(self._run.plan(experiment, whole=True).rows):
            print("Only its headline systems are part of this run; --all adds the others.")
        if reference := recorded.get(scores.REFERENCE):
            commits = " and ".join(reference.commits)
            print(f"Reference: profile {reference.profile}, commit {commits}.")

    def model(self, system: str, experiment: str | None = None) -> nn.Module:
        """Return a system's model as a plain module, which can be hooked and trained further.

        It is trained first if the cache lacks it. What you do to it leaves the cache alone.

        Args:
            system: the name of a row, as in `summary.csv`.
            experiment: where to look for that row. By default, in the first that has it.
        """
        return self._finished_model(system, experiment).load(self._run.cache)

    def data(self, system: str, experiment: str | None = None) -> Data:
        """Return what a system's model was trained on, with its tokenizer."""
        job = self._finished_model(system, experiment)
        if not job.trains:
            return Data([], job.tokenizer(self._run.cache))
        data = job.data(self._run.cache)
        columns = [each if isinstance(each, Sequence) else list(each) for each in data.train]
        return replace(data, train=columns)

    # Results

    def records(self, experiment: str) -> dict[str, Record]:
        """Return an experiment's records under "reference" and "this run", where they exist."""
        self._refuse_edited_parameters()
        if experiment not in self._records:
            both = {
                scores.REFERENCE: self._reference(self.paper.experiment(experiment).name),
                scores.THIS_RUN: self._run.record(experiment),
            }
            self._records[experiment] = {name: record for name, record in both.items() if record}
        return self._records[experiment]

    def sources(self, table: str) -> list[Source]:
        """Return a table's scores from the paper, the reference and this run."""
        place = self.paper.table(table)
        recorded = self.records(place[0].name).items()
        ours = [scores.measured(name, *place, record) for name, record in recorded]
        every = [scores.published(self.paper.name, *place), *ours]
        return [each for each in every if len(each.scores)]

    def table(
        self, table: str, *metrics: str, systems: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """Show some metrics of a table, or all; for these systems, or all. Return the scores."""
        if systems is not None:
            rows = [row.name for row in self.paper.table(table)[0].rows]
            systems = [choice("The system", name, rows) for name in items(systems)]
        return self._show(self.sources(table), self._metrics(table, metrics), systems)

    def by_setting(self, table: str, *metrics: str) -> pd.DataFrame:
        """Show each metric as a table of its own, with a column for each setting."""
        sources, heading_of = self.sources(table), self.paper.table(table)[1].setting
        for metric in self._metrics(table, metrics):
            turned = [scores.by_setting(scores.select(s, [metric.name], None)) for s in sources]
            settings = dict.fromkeys(name for s in turned[::-1] for name in s.scores["metric"])
            columns = [Metric(name, heading_of(name), metric.format) for name in settings]
            self._show(turned, columns, corner=metric.heading)
        names = [metric.name for metric in self._metrics(table, metrics)]
        return shown(scores.labelled([scores.select(each, names, None) for each in sources]))

    def other_reference(self, table: str, *metrics: str) -> pd.DataFrame:
        """Show a table from the committed reference that `table` does not show."""
        experiment, declared = self.paper.table(table)
        paths = [records.path(folder, experiment.name) for folder in REFERENCES.values()]
        usual = self.records(experiment.name).get(scores.REFERENCE)
        others = [r for r in map(records.load, filter(Path.exists, paths)) if r != usual]
        sources = [scores.measured(scores.REFERENCE, experiment, declared, r) for r in others]
        return self._show(sources[:1], self._metrics(table, metrics))

    def plot(self, plot: Plot) -> Figure | None:
        """Draw, save and show a plot of a table."""
        if sources := self.sources(plot.table):
            return self.picture(plot.name, lambda: figures.panels(plot, sources))
        print(f"{plot.name}: nothing is recorded to draw.")
        return None

    def sketch(self, sketch: Sketch) -> Figure | None:
        """Draw, save and show a picture of each record of an experiment."""
        if recorded := self.records(sketch.experiment):
            return self.picture(sketch.name, lambda: figures.sketches(sketch, recorded))
        print(f"{sketch.name}: nothing is recorded to draw.")
        return None

    def picture(self, name: str, draw: Callable[[], Figure]) -> Figure:
        """Draw, save and show any figure."""
        with figures.style():
            figure = draw()
            picture = figures.save(figure, self.folder, name).read_bytes()
        # Colab's IPython has no `alt` argument.
        display(Image(picture, width=round(90 * figure.get_figwidth()), metadata={"alt": name}))
        return shown(figure)

    def verdict(self, *numbers: int) -> pd.DataFrame:
        """Show these claims with their verdicts and evidence."""
        known = {str(claim.number): (experiment, claim) for experiment, claim in self.paper.claims}
        judged = [self._judge(*known[choice("The claim", str(n), list(known))]) for n in numbers]
        display(HTML("".join(views.verdicts(*each) for each in judged)))
        return shown(self._claim_rows(judged))

    def finish(self) -> pd.DataFrame:
        """Show all verdicts; write the folder's `summary.csv`, `claims.csv` and `index.html`."""
        frames = [
            scores.frame(table, record)
            for experiment, table in self.paper.tables
            if (record := self.records(experiment.name).get(self._ours))
        ]
        frames = [frame for frame in frames if len(frame)] or [pd.DataFrame(columns=scores.COLUMNS)]
        names = [table.name for _, table in self.paper.tables]
        summary.replace_rows(self.folder / "summary.csv", pd.concat(frames), "table", names)
        judged = [self._judge(*each) for each in self.paper.claims]
        rows = self._claim_rows(judged)
        summary.replace_rows(self.folder / "claims.csv", rows, "paper", [self.paper.name])
        summary.write_index(self.folder)
        display(HTML(views.scorecard(judged)))
        return shown(rows)

    # Lessons and views

    def code(self, *definitions: Callable) -> None:
        """Show functions or classes from their own source, with their equations typeset."""
        display(Markdown(source.markdown(*definitions)))

    def view(self, experiment: str, view: Callable[[Record], str]) -> None:
        """Show a step-through view of each record of an experiment."""
        for name, record in self.records(experiment).items():
            display(HTML(f"<p><b>{name}</b> ({record.profile})</p>{view(record)}"))

    def play(self, playground: Playground) -> None:
        """Show a view with controls, on the best model that this machine has trained."""
        self._refuse_edited_parameters()
        play.show(playground, self._run)

    def own(self, train: Callable, *names: str) -> OwnFiles | None:
        """Return the reader's files that these parameters name, for the function `train` to learn.

        All but the first are optional.
        """
        self._refuse_edited_parameters()
        given = self.parameters.texts
        if names[0] in given:
            files = [Path(given[name]) for name in names if name in given]
            return OwnFiles.of(train, files, self._run)
        if stray := [name for name in names if name in given]:
            raise UserError(f"{stray[0]} needs {names[0]} too.")
        print(f"No file of yours was named. Set {names[0]} at the top, or pass it with -p.")
        return None

    @property
    def _ours(self) -> str:
        """Name the source whose results this run's folder holds."""
        return scores.THIS_RUN if self.parameters.profile.trains else scores.REFERENCE

    def _refuse_edited_parameters(self) -> None:
        for name, value in cells.parameters_set(self._given, self._cells_before).items():
            if value != self._given.get(name):
                raise UserError(
                    f"{name} is now {value!r}, and this lab was made with "
                    f"{self._given.get(name)!r}. Run the cell with `lab = Lab(...)` again."
                )

    def _finished_model(self, system: str, experiment: str | None) -> Any:
        self._refuse_edited_parameters()
        job = self._run.model(system, experiment)
        with front_end.computing():
            self._run.finish([job])
        return job

    def _metrics(self, table: str, names: Sequence[str]) -> list[Metric]:
        known = {metric.name: metric for metric in self.paper.table(table)[1].metrics}
        return [known[choice("The metric", name, list(known))] for name in names or known]

    def _show(
        self,
        sources: Sequence[Source],
        metrics: Sequence[Metric],
        systems: Sequence[str] | None = None,
        corner: str = "",
    ) -> pd.DataFrame:
        names = [metric.name for metric in metrics]
        selected = (scores.select(each, names, systems) for each in sources)
        if filled := [each for each in selected if len(each.scores)]:
            laid_out = scores.side_by_side(filled, metrics).rename_axis(corner)
            display(HTML(tables.html(laid_out, {each.name: each.note for each in filled})))
        else:
            display(HTML("<p><i>Nothing is recorded for this table.</i></p>"))
        return shown(scores.labelled(filled))

    def _judge(self, experiment: Experiment, claim: Claim) -> views.JudgedClaim:
        recorded = self.records(experiment.name)
        verdicts: dict[str, Verdict] = {
            name: claims.judge(claim, experiment.name, recorded.get(name))
            for name in (scores.REFERENCE, self._ours)
        }
        return claim.number, self.paper.prose["claims"][str(claim.number)], verdicts

    def _claim_rows(self, judged: Sequence[views.JudgedClaim]) -> pd.DataFrame:
        rows = []
        for number, prose, verdicts in judged:
            verdict = verdicts[self._ours]
            evidence = "; ".join(verdict.lines(prose.get("beyond", "")))
            rows.append((self.paper.name, number, prose["text"], verdict.verdict, evidence))
        return pd.DataFrame(rows, columns=summary.CLAIM_COLUMNS)

    def _reference(self, experiment: str) -> Record | None:
        """Load the reference that was asked for; by default, a quick run prefers its own kind."""
        given = self.parameters
        default = ["quick", "main"] if given.profile.name == "quick" else ["main"]
        for folder in [given.reference] if given.reference else [REFERENCES[n] for n in default]:
            if (path := records.path(folder, experiment)).exists():
                return records.load(path)
        return None
