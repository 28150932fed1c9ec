"""Where blocks are kept between passes: on their device while memory lasts, and on disk from there on."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import tensorflow as tf

from tfx_linear.models.blocks import Block, Duals, aligned_empty, is_aligned


class _Spilled(NamedTuple):
    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]


class Shelf[Item: (Block, Duals)]:
    """Blocks are dealt to the devices in turn."""

    def __init__(self, devices: Sequence[str], memory: int, scratch: Path | None) -> None:
        self.devices = devices
        self.lengths: list[int] = []
        self._items: list[Item] = []
        self.memory = self._room = memory
        self._scratch = scratch
        self._file: IO[bytes] | None = None
        self._annex: Shelf[Duals] | None = None

    def add(self, item: Item) -> None:
        self._room -= sum(array.nbytes for array in item)
        place = self.place_of(len(self._items))
        self._items.append(self.to_device(item, place) if self._room >= 0 else type(item)(*map(self._write, item)))
        self.lengths.append(len(item[0]))

    def get(self, number: int) -> Item:
        item = self._items[number]
        if isinstance(item[0], _Spilled):
            return self.to_device(type(item)(*map(self._read, item)), self.place_of(number))
        return item

    def put(self, number: int, item: Item) -> None:
        """In place of one of the same shapes."""
        old = self._items[number]
        if not isinstance(old[0], _Spilled):
            self._items[number] = item
            return
        for spilled, tensor in zip(old, item, strict=True):
            self._overwrite(spilled, tensor.numpy())

    def duals(self, outputs: int) -> "Shelf[Duals]":
        """A second shelf, with the duals of each block, in the room that the blocks have left."""
        if self._annex is None:
            self._annex = Shelf(self.devices, self._room, self._scratch)
            for rows in self.lengths:
                self._annex.add(Duals.blank(rows, outputs))
        return self._annex

    def place_of(self, number: int) -> int:
        return number % len(self.devices)

    def to_device(self, item: Item, place: int) -> Item:
        device = self.devices[place]
        on_host = device.endswith("CPU:0")
        with tf.device(device):
            tensors = [_in_place(array) if on_host and is_aligned(array) else tf.constant(array) for array in item]
        return type(item)(*tensors)

    def close(self) -> None:
        self._items.clear()
        if self._file:
            self._file.close()
        if self._annex:
            self._annex.close()

    def _write(self, array: np.ndarray) -> _Spilled:
        if self._file is None:
            if self._scratch:
                self._scratch.mkdir(parents=True, exist_ok=True)
            # It has no name, so not even kill -9 leaves it behind.
            self._file = tempfile.TemporaryFile(dir=self._scratch)  # noqa: SIM115
        offset = self._file.seek(0, 2)
        self._file.write(np.ascontiguousarray(array).ravel().data)
        self._file.flush()
        return _Spilled(offset, array.dtype, array.shape)

    def _overwrite(self, spilled: _Spilled, array: np.ndarray) -> None:
        assert self._file is not None
        if os.pwrite(self._file.fileno(), array.data, spilled.offset) != array.nbytes:
            raise OSError("a block could not be written to disk in full")

    def _read(self, spilled: _Spilled) -> np.ndarray:
        assert self._file is not None
        array = aligned_empty(spilled.shape, spilled.dtype)
        if array.size and os.preadv(self._file.fileno(), [array.data], spilled.offset) != array.nbytes:
            raise OSError("a block of features on disk was cut short")
        return array


def _in_place(array: np.ndarray) -> tf.Tensor:
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


def default_memory(device: str) -> int:
    """Half of what is free, in bytes."""
    if device == "gpu":
        from tensorflow.python.client.device_lib import list_local_devices

        limits = [found.memory_limit for found in list_local_devices() if found.device_type == "GPU"]
        return min(limits) * len(limits) // 2
    fields = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    free = int(fields["MemAvailable:"]) * 1024
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):  # A container's, under cgroups 2 and 1.
        with suppress(OSError, ValueError):
            free = min(free, int(Path("/sys/fs/cgroup", limit).read_text()))
    return free // 2
