"""How much of the processor's matrix-multiply rate a training step reaches.

The models are those of the `quick` profile, on their own corpora. A step is all of it: making the
batch, the forward and backward passes and the optimiser. Its work is what torch's FLOP counter
finds in its matrix products, Muon's among them. The timed batches are new to the process.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.measure import ROUNDS, Row, timed
from genpapers.backend.device import PRECISIONS, choose
from genpapers.blm import BLM
from genpapers.blm import profiles as blm_profiles
from genpapers.blm.baselines.left_to_right import transformer
from genpapers.blm.jobs import TextTraining
from genpapers.datasets import parallel
from genpapers.glat import methods
from genpapers.glat import profiles as glat_profiles
from genpapers.text.batches import Batches
from genpapers.text.subwords import Subwords
from genpapers.training.loop import loss_of
from genpapers.training.optimiser import Optimiser

SIDE = 2048  # of the square matrices that measure the processor
WARM_UP, STEPS = 60, 15

Task = tuple[Callable[[], nn.Module], Batches]


def rows(scratch: Path) -> Iterator[Row]:
    hardware = choose("cpu")
    hardware.prepare()
    for name, task in _tasks(scratch).items():
        flops = None
        for precision in dict.fromkeys([hardware.precision, "float32"]):
            run, square = (
                _trainer(task, precision),
                torch.randn(SIDE, SIDE).to(PRECISIONS[precision]),
            )
            turns = [range(WARM_UP + n * STEPS, WARM_UP + (n + 1) * STEPS) for n in range(ROUNDS)]
            run(range(WARM_UP))
            seconds, quickest = 0.0, float("inf")
            for turn in turns:
                quickest = min(quickest, *(timed(square.mm, square)[0] for _ in range(5)))
                seconds += timed(run, turn)[0]
            flops = flops or _count(run, turns)
            ours, peak = flops / seconds / 1e9, 2 * SIDE**3 / quickest / 1e9
            yield Row(
                f"training step, {name}, {precision}", "torch.mm", ours, peak, "GFLOP/s", 0.45
            )


def _tasks(scratch: Path) -> dict[str, Task]:
    setup, pairs = glat_profiles.SETUPS["quick"], parallel.MULTI30K.load().train()
    subwords = Subwords.learn([*pairs.sources, *pairs.targets], setup.vocabulary)
    columns = [subwords.encode(pairs.sources), subwords.encode(pairs.targets)]
    tasks: dict[str, Task] = {}
    for name, method in (("translator", methods.AT), ("GLAT", methods.GLAT)):
        build = partial(method.build, len(subwords), setup.size)
        tasks[name] = build, Batches(columns, setup.schedule.batch_tokens, seed=1)
    benchmark = blm_profiles.SETUPS["quick"].language[0]
    for name, network in (("language model", transformer), ("BLM", BLM)):
        job = TextTraining(
            benchmark.text,
            network,
            benchmark.size,
            schedule=benchmark.schedule,
            hardware=choose(),
            seed=1,
        )
        batches = Batches(job.data(scratch).train, benchmark.schedule.batch_tokens, seed=1)
        tasks[name] = partial(job.build, scratch), batches
    return tasks


def _trainer(task: Task, precision: str) -> Callable[[range], None]:
    """Return a function that takes these steps of a new model's training."""
    build, batches = task
    model = build()
    optimiser, loss = Optimiser(model, 0.1, PRECISIONS[precision]), loss_of(model)

    def run(steps: range) -> None:
        torch.manual_seed(steps.start)  # so that counting hides the same words as timing did
        for batch in batches.steps(steps.start, steps.stop):
            optimiser.zero_grad()
            loss(torch.tensor(0.5), *batch)["loss"].backward()
            optimiser.step(torch.tensor(1e-3))

    return run


def _count(run: Callable[[range], None], turns: list[range]) -> int:
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        for turn in turns:
            run(turn)
    return counter.get_total_flops()
