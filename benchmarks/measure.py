"""A row of results, and the ways to measure one."""

import multiprocessing
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

ROUNDS = 3
RACE_SECONDS = 15  # a quick race gets further rounds, until it has lasted this long
TURN_SECONDS = 0.25  # a quick call is repeated for this long in each turn
RATES = ("tokens/s", "GFLOP/s")  # units of which more is better

Result = tuple[float, Any]  # a call's seconds, and what it returned


@dataclass(frozen=True)
class Row:
    """One piece of work, done by us and by a peer. `required` is the least ratio that will do."""

    work: str
    peer: str
    ours: float
    theirs: float
    unit: str
    required: float | None = None

    @property
    def ratio(self) -> float:
        """Return a number that is above 1 where we are ahead."""
        return self.ours / self.theirs if self.unit in RATES else self.theirs / self.ours


@contextmanager
def contest(makers: Mapping[str, Callable[[], Callable]]) -> Iterator[Callable[..., dict]]:
    """Yield `race(*arguments)`, which gives each contestant's median seconds and its output.

    A maker loads a contestant and returns the function to time. Each lives in a process of its
    own: in a shared one, their thread pools slow each other down severalfold.
    """
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        pools = {name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in makers}
        for loading in [pools[name].submit(_load, make) for name, make in makers.items()]:
            loading.result()

        def race(*arguments: Any) -> dict[str, Result]:
            def turn(name: str) -> Result:
                return pools[name].submit(_take_turn, arguments).result()

            outputs = {name: turn(name)[1] for name in pools}  # this is the warm-up too
            rounds, end = [], time.perf_counter() + RACE_SECONDS
            while len(rounds) < ROUNDS or time.perf_counter() < end:
                rounds.append({name: turn(name)[0] for name in pools})
            return {n: (statistics.median(r[n] for r in rounds), outputs[n]) for n in pools}

        yield race


def check_agreement(results: Mapping[str, Result]) -> None:
    """Stop unless every peer wrote our tokens. Rounding may tip a near tie in one row of ten."""
    ours = results["ours"][1]
    for peer, (_, theirs) in results.items():
        if (same := sum(a == b for a, b in zip(ours, theirs, strict=True))) < 0.9 * len(ours):
            raise RuntimeError(f"{peer} agrees with us on only {same} of {len(ours)} outputs.")


def timed(function: Callable, *arguments: Any) -> Result:
    """Call a function once."""
    started = time.perf_counter()
    output = function(*arguments)
    return time.perf_counter() - started, output


@contextmanager
def watch_memory(pid: int, interval: float) -> Iterator[list[float]]:
    """Yield a list that fills with the gigabytes that a process and its children hold."""
    process, done, samples = psutil.Process(pid), threading.Event(), []

    def sample() -> None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            samples.append(sum(member.memory_info().rss for member in family) / 1e9)

    def keep_sampling() -> None:
        while not done.wait(interval):
            sample()

    sample()
    threading.Thread(target=keep_sampling, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()
        sample()


def genpapers(*arguments: str | Path, **variables: str) -> tuple[float, float]:
    """Run a command of ours; return its seconds, and the most gigabytes that it held."""
    command, started = [sys.executable, "-m", "genpapers", *arguments], time.perf_counter()
    process = subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL)
    with watch_memory(process.pid, interval=0.5) as samples:
        if process.wait():
            raise subprocess.CalledProcessError(process.returncode, command)
        return time.perf_counter() - started, max(samples)


_loaded: list[Callable] = []  # in a contestant's process, its function


def _load(make: Callable[[], Callable]) -> None:
    _loaded.append(make())


def _take_turn(arguments: tuple) -> Result:
    time.sleep(0.1)  # the last contestant's threads go on spinning for a moment
    calls = [timed(_loaded[0], *arguments)]
    while sum(seconds for seconds, _ in calls) < TURN_SECONDS:
        calls.append(timed(_loaded[0], *arguments))
    return statistics.median(seconds for seconds, _ in calls), calls[0][1]
