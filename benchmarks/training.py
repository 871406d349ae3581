"""The time to train a translator to 30 BLEU on Multi30k's validation set, against Joey NMT.

Both have the same size, vocabulary and data, and decode greedily. Neither's clock counts starting
up or validating. Our rate decays to zero, so each length of training is a run of its own.
"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import sacrebleu
import torch

from benchmarks import joey
from benchmarks.measure import Row, timed
from benchmarks.translator import SIZE, VOCABULARY
from genpapers.backend.device import Hardware, choose
from genpapers.datasets import parallel
from genpapers.glat.decoding import System
from genpapers.glat.methods import AT
from genpapers.models.packed import fix
from genpapers.text.batches import Data
from genpapers.text.subwords import Subwords
from genpapers.training import Schedule, fit

BLEU = 30
BATCH_TOKENS, RATE = 2048, 1e-2
STEPS = range(350, 1001, 50)


def rows(scratch: Path) -> Iterator[Row]:
    corpus = parallel.MULTI30K.load()
    splits = {"train": corpus.train(), **corpus.held_out}
    subwords = Subwords.learn([*splits["train"].sources, *splits["train"].targets], VOCABULARY)
    ours = {}
    for precision in dict.fromkeys([choose("cpu").precision, "float32"]):
        runs = (_ours(splits, subwords, n, Hardware("cpu", precision), scratch) for n in STEPS)
        ours[precision] = _time_to_goal(runs)
    with closing(joey.learning_curve(splits, subwords, SIZE, scratch)) as curve:
        theirs = _time_to_goal(curve)
    for precision, seconds in ours.items():
        yield Row(f"train AT to {BLEU} BLEU, {precision}", "Joey NMT", seconds, theirs, "s", 6)


def _time_to_goal(curve: Iterator[tuple[float, float]]) -> float:
    for seconds, bleu in curve:
        print(f"  {bleu:.1f} BLEU after {seconds:.0f} s", flush=True)
        if bleu >= BLEU:
            return seconds
    raise RuntimeError(f"Training never reached {BLEU} BLEU.")


def _ours(
    splits: dict[str, parallel.Split],
    subwords: Subwords,
    steps: int,
    hardware: Hardware,
    scratch: Path,
) -> tuple[float, float]:
    torch.manual_seed(1)
    model, valid = AT.build(len(subwords), SIZE), splits["valid"]
    schedule = Schedule(1, BATCH_TOKENS, RATE, steps=steps)

    def learn() -> None:
        columns = [
            subwords.encode(splits["train"].sources),
            subwords.encode(splits["train"].targets),
        ]
        resume = scratch / "resume.safetensors"
        fit(model, Data(columns), schedule, hardware=hardware, resume_file=resume)
        resume.unlink(missing_ok=True)

    seconds, _ = timed(learn)
    outputs = System(fix(model)).translate(subwords.encode(valid.sources), hardware.decoding_tokens)
    return seconds, sacrebleu.corpus_bleu(subwords.decode(outputs), [valid.targets]).score
