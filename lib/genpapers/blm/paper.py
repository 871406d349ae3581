"""The paper as the notebook and the commands know it: its experiments and its parameters."""

from genpapers.blm.experiments import infilling, perplexity, restoration, sentiment
from genpapers.runs.experiment import Paper, by_name
from genpapers.runs.parameters import File, Sweep

PAPER = Paper(
    name="blm",
    notebook="04_blm",
    experiments=by_name(
        perplexity.EXPERIMENT, infilling.EXPERIMENT, restoration.EXPERIMENT, sentiment.EXPERIMENT
    ),
    parameters={
        "mask_ratios": Sweep(float, 0.01, 0.9),
        "orders": Sweep(int, 1, 1000),
        "own_text": File(),
    },
    results=lambda load: [
        *perplexity.results(load),
        *infilling.results(load),
        *sentiment.results(load),
    ],
)
