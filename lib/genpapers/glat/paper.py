"""The paper as the notebook and the commands know it: its experiments and its parameters."""

from genpapers.glat.experiments import ablations, main
from genpapers.runs.experiment import Paper, by_name
from genpapers.runs.parameters import File, Sweep

PAPER = Paper(
    name="glat",
    notebook="02_glat",
    experiments=by_name(
        main.EXPERIMENT,
        ablations.RATIO,
        ablations.SELECTION,
        ablations.DISTANCE,
        ablations.MASKING,
        ablations.COPYING,
        ablations.DISTILLATION,
        ablations.PASSES,
    ),
    parameters={
        "ratios": Sweep(float, 0, 1),
        "final_ratios": Sweep(float, 0, 1),
        "beam_widths": Sweep(int, 1, 100),
        "own_source": File(),
        "own_target": File(),
    },
    results=main.results,
)
