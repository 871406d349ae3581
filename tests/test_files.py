"""Replacing a file that another program holds, which Windows refuses."""

import math
import time
from pathlib import Path

import pytest

from genpapers.files import write_atomically


def hold(monkeypatch, seconds):
    """Refuse every rename until so many seconds have been slept."""
    slept, rename = [], Path.replace

    def rename_if_free(draft, path):
        if sum(slept) < seconds:
            raise PermissionError(13, "Access is denied")
        return rename(draft, path)

    monkeypatch.setattr(time, "sleep", slept.append)
    monkeypatch.setattr(Path, "replace", rename_if_free)


def test_a_file_that_is_held_for_a_second_is_replaced(tmp_path, monkeypatch):
    hold(monkeypatch, 1)
    write_atomically(tmp_path / "summary.csv", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


def test_a_file_that_stays_open_is_named_and_kept(tmp_path, monkeypatch):
    (tmp_path / "summary.csv").write_bytes(b"old")
    hold(monkeypatch, math.inf)
    with pytest.raises(PermissionError, match=r"close it.*summary\.csv"):
        write_atomically(tmp_path / "summary.csv", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
