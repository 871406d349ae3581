"""Timing several functions side by side."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from genpapers.backend.device import Hardware

Input = TypeVar("Input")

ROUNDS = 3


def time_interleaved(
    functions: Mapping[str, Callable[[Input], object]], inputs: Sequence[Input], hardware: Hardware
) -> dict[str, list[float]]:
    """Return each function's seconds on each input: the median of three rounds.

    The functions take turns, so that a busy moment on the machine falls on all of them. Each turn
    begins with a warm-up call, and the clock is read only when the device is idle.
    """
    seconds = {name: np.zeros((ROUNDS, len(inputs))) for name in functions}
    turns = [range(start, min(start + 10, len(inputs))) for start in range(0, len(inputs), 10)]
    for repeat in range(ROUNDS):
        for turn in turns:
            for name, function in functions.items():
                function(inputs[turn[0]])
                for index in turn:
                    hardware.synchronise()
                    started = time.perf_counter()
                    function(inputs[index])
                    hardware.synchronise()
                    seconds[name][repeat, index] = time.perf_counter() - started
    return {name: np.median(table, axis=0).round(7).tolist() for name, table in seconds.items()}
