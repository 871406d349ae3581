"""Can a finished model learn codes? GPT-2 is fine-tuned on two domains, with codes and without."""

from collections.abc import Iterator
from dataclasses import replace

from genpapers.ctrl.experiments import control
from genpapers.ctrl.jobs import FineTuning, ModelJob
from genpapers.ctrl.model import Decoding
from genpapers.ctrl.profiles import CtrlContext
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.records import Record
from genpapers.runs.scores import Metric, Row

UNTUNED = Row("gpt2_untuned", "GPT-2, untuned, with the code as a prefix")
NO_CODES = Row("gpt2_no_codes", "GPT-2, tuned without codes")
TUNED = Row("gpt2_tuned", "GPT-2, tuned with codes")


def jobs(context: CtrlContext) -> Jobs:
    """Tune two models, and judge them beside the one that they started from."""
    setup, start = context.setup, context.gpt2()
    corpus, domains = setup.corpus, setup.layout.tuned
    models: dict[Row, ModelJob] = {UNTUNED: start}
    for row, coded in ((NO_CODES, False), (TUNED, True)):
        training = context.training(row.name, setup.tuning)
        models[row] = FineTuning(
            start, corpus, domains, setup.window, coded, setup.tuning_chunks, **training
        )
        yield row, "", models[row]
    for row, model in models.items():
        yield row, "", control.Control(corpus, (model,), domains, Decoding(), context.seed)


def _about(context: CtrlContext) -> str:
    setup = context.setup
    return (
        f"{context.gpt2_title()}; its top blocks tuned on {setup.tuning_chunks:,} chunks of "
        f"{setup.window} tokens each of {' and '.join(setup.layout.tuned)}, in "
        f"{context.hardware.precision}"
    )


def _seconds(record: Record, system: str, setting: str) -> float:
    return record.array("FineTuning", system, setting, "seconds").mean()


AMONG_ALL = control.accuracy_of("among_all", "among_all", "among all prose domains, %")
SECONDS = Metric("training_seconds", "seconds of tuning", ".0f", _seconds)


def _cells(record: Record) -> Iterator[tuple[str, str, Metric]]:
    systems = record.systems("Control")
    for metrics in (control.TABLE.metrics, [AMONG_ALL], [SECONDS]):
        yield from ((*system, metric) for system in systems for metric in metrics)


# In `summary.csv`, these are further rows of the table "control".
TABLE = replace(control.TABLE, metrics=[*control.TABLE.metrics, AMONG_ALL, SECONDS], cells=_cells)
EXPERIMENT = Experiment(
    "ctrl_gpt2", CtrlContext, jobs, _about, rows=[UNTUNED, NO_CODES, TUNED], tables=[TABLE]
)
