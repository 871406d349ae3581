"""The profiles from an empty cache, against their budgets; and what it costs to come back."""

import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks import trained
from benchmarks.measure import Row, genpapers


def demo(scratch: Path) -> Iterator[Row]:
    seconds = statistics.median(_run(scratch, "--help")[0] for _ in range(5))
    yield Row("genpapers --help", "budget", seconds, 0.5, "s", 1)
    seconds, _ = _run(scratch, "run", "--profile", "reference", "--out", scratch / "reference")
    yield Row("reference, redrawn", "budget", seconds, 60, "s", 1)
    yield from _cold_and_warm(scratch, "demo", minutes=5, gigabytes=2)


def quick(scratch: Path) -> Iterator[Row]:
    yield from _cold_and_warm(scratch, "quick", minutes=90, gigabytes=4)


def _cold_and_warm(scratch: Path, profile: str, minutes: int, gigabytes: int) -> Iterator[Row]:
    for folder in (trained.cache_in(scratch), scratch / profile):
        shutil.rmtree(folder, ignore_errors=True)
    arguments = ["run", "--profile", profile, "--out", scratch / profile]
    seconds, peak = _run(scratch, *arguments)
    yield Row(f"{profile}, cold", "budget", seconds / 60, minutes, "min", 1)
    yield Row(f"{profile}, cold, peak memory", "budget", peak, gigabytes, "GB", 1)
    yield Row(f"{profile}, warm", "cold", _run(scratch, *arguments)[0], seconds, "s")


def _run(scratch: Path, *arguments: str | Path) -> tuple[float, float]:
    return genpapers(*arguments, GENPAPERS_CACHE=str(trained.cache_in(scratch)))
