"""Where blocks are kept between passes: on their device while memory lasts, and on disk from there on."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import psutil

from tfx_linear.data.threads import Threads
from tfx_linear.models.design.backends.choice import backends_for
from tfx_linear.models.design.blocks import Duals, RowBlock, paged_empty

# Each thread holds a block and its temporaries.
THREADS = Threads(min(len(os.sched_getaffinity(0)), 8))


class _Spilled(NamedTuple):
    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]


class BlockStore[Item: (RowBlock, Duals)]:
    """Blocks are dealt to the devices in turn."""

    def __init__(self, devices: Sequence[str], memory: int, scratch: Path | None) -> None:
        self.devices, self.backends = devices, backends_for(devices)
        self.lengths: list[int] = []
        self._items: list[Item] = []
        self.memory = self._room = memory
        self._scratch = scratch
        self._file: IO[bytes] | None = None
        self._duals: BlockStore[Duals] | None = None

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

    def on_host(self, number: int) -> Item:
        item = self.get(number)
        return type(item)(*map(np.asarray, item))

    def put(self, number: int, item: Item) -> None:
        """In place of one of the same shapes."""
        old = self._items[number]
        if not isinstance(old[0], _Spilled):
            self._items[number] = item
            return
        for spilled, array in zip(old, item, strict=True):
            self._write(np.asarray(array), spilled.offset)

    def put_from_host(self, number: int, item: Item) -> None:
        self.put(number, self.to_device(item, self.place_of(number)))

    def spare(self) -> "BlockStore[Any]":
        """An empty store, in the room that is left."""
        return self._duals.spare() if self._duals else BlockStore(self.devices, self._room, self._scratch)

    def duals(self, outputs: int) -> "BlockStore[Duals]":
        """A second store, with the duals of each block."""
        if self._duals is None:
            self._duals = self.spare()
            for rows in self.lengths:
                self._duals.add(Duals.blank(rows, outputs))
        return self._duals

    def place_of(self, number: int) -> int:
        return number % len(self.devices)

    def to_device(self, item: Item, place: int) -> Item:
        return self.backends[place].hold(item)

    def close(self) -> None:
        self._items.clear()
        if self._file:
            self._file.close()
        if self._duals:
            self._duals.close()

    def _write(self, array: np.ndarray, offset: int | None = None) -> _Spilled:
        if self._file is None:
            if self._scratch:
                self._scratch.mkdir(parents=True, exist_ok=True)
            # It has no name, so not even kill -9 leaves it behind.
            self._file = tempfile.TemporaryFile(dir=self._scratch)  # noqa: SIM115
        offset = self._file.seek(0, 2) if offset is None else offset
        # A short write is tried again, which then names the cause, such as a full disk.
        data, written = np.ascontiguousarray(array).ravel().view(np.uint8), 0
        while written < len(data):
            written += os.pwrite(self._file.fileno(), data[written:].data, offset + written)
        return _Spilled(offset, array.dtype, array.shape)

    def _read(self, spilled: _Spilled) -> np.ndarray:
        assert self._file is not None
        array = paged_empty(spilled.shape, spilled.dtype)
        if array.size and os.preadv(self._file.fileno(), [array.data], spilled.offset) != array.nbytes:
            raise OSError("a block of features on disk was cut short")
        return array


def default_memory(device: str) -> int:
    """Half of what is free, in bytes."""
    if device == "gpu":
        from tensorflow.python.client.device_lib import list_local_devices

        limits = [found.memory_limit for found in list_local_devices() if found.device_type == "GPU"]
        return min(limits) * len(limits) // 2
    return min([psutil.virtual_memory().available, *cgroup_room()]) // 2


def cgroup_room(root: Path = Path("/")) -> Iterator[int]:
    """What each limit leaves, of this process's control group and those above it. The file cache counts as free."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            limit, used = ("memory.limit_in_bytes", "total_rss") if controllers else ("memory.max", "anon")
            # A container may see its own group as the top one, and no folder of the group's name.
            for level in (Path(group), *Path(group).parents):
                folder = root / "sys/fs/cgroup" / controllers / level.relative_to("/")
                with suppress(OSError, ValueError):  # "max" stands for no limit.
                    figures = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield max(int((folder / limit).read_text()) - int(figures.get(used, 0)), 0)
