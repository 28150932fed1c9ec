"""Sets of row and group ids, in files, so that neither making nor using one takes memory for each row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

import numpy as np

from tfx_linear.data.examples import RowKeys
from tfx_linear.data.hashing import among, distinct

HELD = 1 << 20  # Ids in memory.
RANGES = 4096  # Ids are hashes, so each range has as many: a million, of four billion.
NONE = np.empty(0, np.uint64)


@dataclass(frozen=True)
class Ids:
    """A .npy file of distinct ids, in order."""

    path: Path

    @classmethod
    def write(cls, parts: Iterable[np.ndarray], path: Path) -> "Ids":
        with path.open("wb") as file:
            _write_header(file, 0)
            count = sum(file.write(block.data) // block.itemsize for block in in_order(parts, path.parent))
            file.seek(0)
            _write_header(file, count)
        return cls(path)

    def blocks(self) -> Iterator[np.ndarray]:
        with self.path.open("rb") as file:
            np.lib.format.read_magic(file)
            file.read(int.from_bytes(file.read(2), "little"))  # The header takes longer to parse than few ids to read.
            while block := file.read(HELD * NONE.itemsize):
                yield np.frombuffer(block, np.uint64)

    def has(self, ids: np.ndarray) -> np.ndarray:
        return among(ids, np.load(self.path, mmap_mode="r"))

    def has_row(self, keys: RowKeys) -> np.ndarray:
        return self.has(keys.row)

    def has_row_or_group(self, keys: RowKeys) -> np.ndarray:
        return self.has(keys.row) | self.has(keys.group)


def _write_header(file: BinaryIO, count: int) -> None:
    """NumPy leaves room in it for any count."""
    np.lib.format.write_array_header_1_0(file, {"descr": "<u8", "fortran_order": False, "shape": (count,)})


def in_order(parts: Iterable[np.ndarray], scratch: Path) -> Iterator[np.ndarray]:
    """The distinct ids, in blocks."""
    runs = _sorted_runs(parts)
    if len(first := list(islice(runs, 2))) == 1:
        yield from first
        return
    with TemporaryFile(dir=scratch) as spill:
        yield from _merged(chain(first, runs), spill)


def _merged(sorted_runs: Iterable[np.ndarray], spill: BinaryIO) -> Iterator[np.ndarray]:
    """An external sort: sorted runs go to disk, and come back a few ranges of values at a time."""
    edges = np.arange(RANGES, dtype=np.uint64) * np.uint64(2**64 // RANGES)
    runs, written = [], 0  # Where each range starts in the spilled file, for each run.
    for run in sorted_runs:
        runs.append(written + np.r_[np.searchsorted(run, edges), len(run)])
        written += spill.write(run.data) // run.itemsize
    step = max(RANGES // len(runs), 1)
    for first in range(0, RANGES, step):
        pieces = []
        for start, stop in (starts[[first, min(first + step, RANGES)]] for starts in runs):
            spill.seek(start * NONE.itemsize)
            pieces.append(np.frombuffer(spill.read((stop - start) * NONE.itemsize), np.uint64))
        yield distinct(np.concatenate(pieces))


def _sorted_runs(parts: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    held, count = [NONE], 0
    for part in parts:
        held.append(part)
        if (count := count + len(part)) >= HELD:
            yield distinct(np.concatenate(held))
            held, count = [NONE], 0
    yield distinct(np.concatenate(held))
