"""The paper as the notebook and the commands know it: its experiments and its parameters."""

from genpapers.ctrl.experiments import attribution, control, repetition, secondary, tuning
from genpapers.runs.experiment import Paper, by_name
from genpapers.runs.parameters import File, ModelName, Phrase, Sweep

PAPER = Paper(
    name="ctrl",
    notebook="03_ctrl",
    experiments=by_name(
        secondary.EXPERIMENT,
        control.EXPERIMENT,
        repetition.EXPERIMENT,
        attribution.EXPERIMENT,
        tuning.EXPERIMENT,
    ),
    parameters={
        "thetas": Sweep(float, 1, 100),
        "code": Phrase(),
        "prompt": Phrase(),
        "sentence": Phrase(),
        "gpt2": ModelName(),
        "own_coded": File(),
    },
    results=control.results,
)
