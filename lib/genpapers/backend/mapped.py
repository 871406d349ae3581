"""Tokenised text on disk, memory-mapped, so that a corpus of any size takes the same memory.

`NAME.tokens` holds every id, end to end. `NAME.offsets` holds where each row starts, and where the
last one ends.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from genpapers.errors import UserError
from genpapers.files import atomically

TOKEN, OFFSET = np.dtype("<i4"), np.dtype("<i8")
SMALL_BYTES = 1 << 24
BLOCK_ROWS = 4096
SCATTERED_ROWS = 16  # read under one mapping: the system maps many pages around each row

Item = TypeVar("Item")
Ids = TypeVar("Ids")


class Mapped(Sequence[list[int]]):
    """Rows of token ids that `write` has put on disk.

    A page that has been read counts as the process's memory until its file is unmapped. So each
    read maps the files anew. A small corpus is read once instead, which is quicker.
    """

    def __init__(self, path: Path) -> None:
        self._tokens, self._offsets = _files(path)
        sizes = self._tokens.stat().st_size, self._offsets.stat().st_size
        self._rows, spare = divmod(sizes[1] - OFFSET.itemsize, OFFSET.itemsize)
        if self._rows < 0 or spare or _map(self._offsets, OFFSET)[-1] * TOKEN.itemsize != sizes[0]:
            raise UserError(f"{self._tokens} or its offsets are damaged; delete both to go on.")
        self._small = None
        if sum(sizes) <= SMALL_BYTES:
            self._small = np.fromfile(self._tokens, TOKEN), np.fromfile(self._offsets, OFFSET)

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, index: Any) -> Any:
        rows = range(self._rows)[index]
        return self.take(rows) if isinstance(rows, range) else self.take([rows])[0]

    def __iter__(self) -> Iterator[list[int]]:
        return in_blocks(self.take, range(self._rows))

    def take(self, rows: Sequence[int]) -> list[list[int]]:
        """Return these rows."""
        taken = []
        for block in _blocks(rows, SCATTERED_ROWS):
            tokens, offsets = self._arrays()
            taken += [tokens[offsets[row] : offsets[row + 1]].tolist() for row in block]
        return taken

    def lengths(self, rows: Sequence[int]) -> NDArray:
        """Return how many tokens each of these rows has."""
        lengths = np.empty(len(rows), np.int32)
        for start in range(0, len(rows), BLOCK_ROWS):
            block, offsets = np.array(rows[start : start + BLOCK_ROWS]), self._arrays()[1]
            lengths[start : start + BLOCK_ROWS] = offsets[block + 1] - offsets[block]
        return lengths

    def _arrays(self) -> tuple[NDArray, NDArray]:
        return self._small or (_map(self._tokens, TOKEN), _map(self._offsets, OFFSET))


def write(path: Path, rows: Iterable[Sequence[int]]) -> Mapped:
    """Write rows as they come, holding only a block of them at a time."""
    return write_columns([path], zip(rows))[0]


def exists(path: Path) -> bool:
    """Say whether a `write` to this path has finished."""
    return all(file.exists() for file in _files(path))


def write_columns(paths: Sequence[Path], rows: Iterable[Sequence[Sequence[int]]]) -> list[Mapped]:
    """Write aligned columns in one pass. Each row has one list of ids for each path."""
    with ExitStack() as stack:
        files = [[stack.enter_context(atomically(file)) for file in _files(p)] for p in paths]
        for _, offsets in files:
            offsets.write(bytes(OFFSET.itemsize))  # the first row starts at 0
        for block in _blocks(rows, BLOCK_ROWS):
            for (tokens, offsets), column in zip(files, zip(*block, strict=True), strict=True):
                ends = tokens.tell() // TOKEN.itemsize + np.cumsum(list(map(len, column)))
                offsets.write(ends.astype(OFFSET).tobytes())
                tokens.write(np.fromiter(itertools.chain.from_iterable(column), TOKEN).tobytes())
    return [Mapped(path) for path in paths]


def in_blocks(
    function: Callable[[list[Item]], Iterable[Ids]], items: Iterable[Item]
) -> Iterator[Ids]:
    """Apply a function of many items, such as a tokenizer's `encode`, to a stream of them."""
    return itertools.chain.from_iterable(map(function, _blocks(items, BLOCK_ROWS)))


def _blocks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while block := list(itertools.islice(remaining, size)):
        yield block


def _files(path: Path) -> tuple[Path, Path]:
    return path.with_name(f"{path.name}.tokens"), path.with_name(f"{path.name}.offsets")


def _map(file: Path, kind: np.dtype) -> NDArray:
    if not file.stat().st_size:  # an empty file cannot be mapped
        return np.empty(0, kind)
    return np.asarray(np.memmap(file, kind, mode="r"))  # a plain array is quicker to slice
