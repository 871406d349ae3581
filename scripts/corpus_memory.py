"""Peak memory while generated corpora of rising size are written, and then read in batches.

Prints a line of CSV for each size. It needs Linux, which counts a process's peak.
"""

import argparse
import itertools
import re
import tempfile
from pathlib import Path

import numpy as np

from genpapers.backend import mapped
from genpapers.text.batches import Batches


def peak_megabytes() -> int:
    """Return the most memory that this process has held, mapped pages included."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1024


def measure(folder: Path, pairs: int, length: int, steps: int | None) -> None:
    """Write and read a corpus whose sentences have `length` tokens on average."""
    rng = np.random.default_rng(0)
    sentences = [rng.integers(7, 37_000, n).tolist() for n in rng.integers(1, 2 * length, 10_007)]
    rows = zip(itertools.cycle(sentences), itertools.cycle(sentences[1:]))
    paths = [folder / "source", folder / "target"]
    batches = Batches(mapped.write_columns(paths, itertools.islice(rows, pairs)), 4096, seed=1)
    for _ in batches.steps(0, steps or len(batches)):
        pass
    on_disk = sum(file.stat().st_size for file in folder.iterdir()) // 2**20
    print(pairs, on_disk, peak_megabytes(), sep=",", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the files go while they are measured")
    parser.add_argument("--pairs", type=int, nargs="+", default=[500_000, 1_500_000, 4_500_000])
    parser.add_argument("--length", type=int, default=28)
    parser.add_argument("--steps", type=int, help="batches to read; by default, a whole epoch")
    given = parser.parse_args()
    print("pairs,megabytes_on_disk,peak_megabytes")
    for count in sorted(given.pairs):
        with tempfile.TemporaryDirectory(dir=given.folder) as scratch:
            measure(Path(scratch), count, given.length, given.steps)
