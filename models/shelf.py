"""Where blocks are kept between passes: on their device while memory lasts, and on disk from there on."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import tensorflow as tf

from tfx_linear.models.blocks import Block, aligned_empty, is_aligned


class _Spilled(NamedTuple):
    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]


class Shelf:
    """Blocks are dealt to the devices in turn."""

    def __init__(self, devices: Sequence[str], memory: int, scratch: Path | None) -> None:
        self.devices = devices
        self.lengths: list[int] = []
        self._blocks: list[Block] = []
        self.memory = self._room = memory
        self._scratch = scratch
        self._file: IO[bytes] | None = None

    def add(self, block: Block) -> None:
        self._room -= sum(array.nbytes for array in block)
        place = self.place_of(len(self._blocks))
        self._blocks.append(self.to_device(block, place) if self._room >= 0 else Block(*map(self._write, block)))
        self.lengths.append(len(block.label))

    def get(self, number: int) -> Block:
        block = self._blocks[number]
        if isinstance(block.dense, _Spilled):
            return self.to_device(Block(*map(self._read, block)), self.place_of(number))
        return block

    def place_of(self, number: int) -> int:
        return number % len(self.devices)

    def to_device(self, block: Block, place: int) -> Block:
        device = self.devices[place]
        on_host = device.endswith("CPU:0")
        with tf.device(device):
            return Block(
                *(_in_place(array) if on_host and is_aligned(array) else tf.constant(array) for array in block)
            )

    def close(self) -> None:
        self._blocks.clear()
        if self._file:
            self._file.close()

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
