"""IDX, the format of MNIST: a file of images, and a file of their labels."""

import math
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from tfx_linear.data import limits
from tfx_linear.data.formats.streams import open_bytes
from tfx_linear.data.formats.table import RawBatch, RawTable
from tfx_linear.data.sources.source import Source
from tfx_linear.spec.errors import InputError

BATCH_PIXELS = 4_000_000


def read_idx(source: Source) -> RawTable:
    count, *shape = _dimensions_of(source.path, source.name)
    if not shape:
        raise InputError(f"{source.name} holds IDX labels. Name the file of images, or their folder.")
    if not 0 < math.prod(shape) <= limits.PIXELS:
        raise InputError(f"{source.name} claims images of {math.prod(shape):,} pixels. The limit is {limits.PIXELS:,}.")
    if source.labels and (claimed := _dimensions_of(source.labels, source.labels.name)) != [count]:
        raise InputError(
            f"{source.name} claims {count:,} images, but {source.labels.name} claims {math.prod(claimed):,} labels."
        )
    header = ["image", "label"] if source.labels else ["image"]
    return RawTable(header, _batches(source, math.prod(shape)), image_shape=tuple(shape))


def _batches(source: Source, pixels: int) -> Iterator[RawBatch]:
    size = BATCH_PIXELS // pixels
    labels = _items(source.labels, source.labels.name, size) if source.labels else None
    start = 1
    for images in _items(source.path, source.name, size):
        columns = [pa.FixedSizeListArray.from_arrays(pa.array(images), pixels)]
        if labels:
            columns.append(pa.array(next(labels).astype(np.int64)))
        yield RawBatch(columns, np.arange(start, start + len(columns[0])))
        start += len(columns[0])


def _items(path: Path, name: str, size: int) -> Iterator[np.ndarray]:
    """Memory follows the bytes that are there, never the count that the header claims."""
    with open_bytes(path, name) as read:
        count, *shape = _dimensions(read, name)
        each = math.prod(shape)
        for start in range(0, count, size):
            wanted = min(size, count - start) * each
            chunk = read(wanted)
            if len(chunk) < wanted:
                found = start + len(chunk) // each
                raise InputError(f"{name} is cut off: it claims {count:,} items, and holds {found:,}. Copy it again.")
            yield np.frombuffer(chunk, np.uint8)
        if read(1):
            raise InputError(f"{name} holds more than the {count:,} items that it claims. Copy it again.")


def _dimensions_of(path: Path, name: str) -> list[int]:
    with open_bytes(path, name) as read:
        return _dimensions(read, name)


def _dimensions(read: Callable[[int], bytes], name: str) -> list[int]:
    magic = read(4)
    if len(magic) < 4 or magic[:3] != b"\0\0\x08" or not magic[3]:
        raise InputError(f"{name} is not an IDX file of unsigned bytes.")
    sizes = read(4 * magic[3])
    if len(sizes) < 4 * magic[3]:
        raise InputError(f"{name} is cut off within its header. Copy it again.")
    return list(struct.unpack(f">{magic[3]}I", sizes))
