"""The survey as the notebook and the commands know it: its experiments and its parameters."""

from genpapers.decoding.experiments import (
    degeneration,
    drift,
    layers,
    speculation,
    summaries,
    translation,
)
from genpapers.runs.experiment import Paper, by_name
from genpapers.runs.parameters import File, ModelName, Sweep

PAPER = Paper(
    name="decoding",
    notebook="01_decoding",
    experiments=by_name(
        translation.SETTING,
        translation.BEAM_SEARCH,
        layers.TIME,
        layers.QUALITY,
        summaries.EXPERIMENT,
        drift.EXPERIMENT,
        degeneration.DEGENERATION,
        degeneration.TRADEOFF,
        speculation.EXPERIMENT,
    ),
    parameters={
        "beam_widths": Sweep(int, 1, 100),
        "vocabularies": Sweep(int, 100, 500_000),
        "temperatures": Sweep(float, 0, 100),
        "top_ks": Sweep(int, 1, 1_000_000),
        "top_ps": Sweep(float, 0, 1),
        "gpt2": ModelName(),
        "own_text": File(),
    },
)
