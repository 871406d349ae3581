import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genpapers.backend import mapped
from genpapers.backend.mapped import Mapped
from genpapers.errors import UserError
from genpapers.text import batches
from genpapers.text.batches import Batches

ROOT = Path(__file__).parents[2]


@given(st.lists(st.lists(st.integers(0, 2**31 - 1), max_size=5), max_size=12), st.booleans())
def test_rows_come_back_as_they_were_written(tmp_path_factory, rows, small):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mapped, "SMALL_BYTES", 1000 * small)
        patch.setattr(mapped, "BLOCK_ROWS", 3)
        column = mapped.write(tmp_path_factory.mktemp("rows") / "train.en", iter(rows))
        column = pickle.loads(pickle.dumps(column))
        assert list(column) == [column[row] for row in range(-len(rows), 0)] == rows
        assert column[1::2] == rows[1::2]
        assert column.lengths(range(len(rows))).tolist() == list(map(len, rows))


@pytest.mark.parametrize("shard_rows", [7, 1000])
def test_batches_are_the_same_from_disk_and_hold_each_row_once(tmp_path, monkeypatch, shard_rows):
    monkeypatch.setattr(batches, "SHARD_ROWS", shard_rows)
    columns = [[[row + 1] * (1 + row % n) for row in range(60)] for n in (5, 3)]
    on_disk = mapped.write_columns([tmp_path / "a", tmp_path / "b"], zip(*columns, strict=True))
    ours, plain = Batches(on_disk, 12, seed=1), Batches(columns, 12, seed=1)

    def steps(source, start):
        return [[t.tolist() for t in batch] for batch in source.steps(start, 2 * len(plain))]

    assert steps(ours, 0) == steps(plain, 0)
    assert steps(ours, 9) == steps(plain, 0)[9:]
    assert sorted(np.concatenate(list(ours.rows(len(ours), 2 * len(ours))))) == list(range(60))


@pytest.mark.parametrize("suffix", ["tokens", "offsets"])
@pytest.mark.parametrize("kept", [0, 8, 11])
def test_a_file_that_was_cut_short_is_named(tmp_path, suffix, kept):
    mapped.write(tmp_path / "a", [[7, 8], [9, 10]])
    file = tmp_path / f"a.{suffix}"
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(UserError, match="damaged"):
        Mapped(tmp_path / "a")


def test_a_write_that_fails_leaves_the_old_rows(tmp_path):
    mapped.write(tmp_path / "a", [[7]])
    with pytest.raises(ZeroDivisionError):
        mapped.write(tmp_path / "a", ([1 // (9000 - n)] for n in range(9001)))
    assert list(Mapped(tmp_path / "a")) == [[7]]
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of peak memory")
def test_memory_is_flat_up_to_the_size_of_wmt14(tmp_path):
    script = [sys.executable, ROOT / "scripts" / "corpus_memory.py", tmp_path]
    options = ["--pairs", "500000", "4500000", "--length", "6", "--steps", "60"]
    printed = subprocess.run([*script, *options], capture_output=True, text=True, check=True)
    small, large = np.loadtxt(printed.stdout.splitlines(), delimiter=",", skiprows=1)
    pairs, on_disk, peak = large - small
    assert pairs == 4_000_000
    assert on_disk > 200  # megabytes
    assert peak < 0.15 * on_disk
