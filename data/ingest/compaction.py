"""Joining the shards of many small files, so that the later steps cost by the row and not by the file."""

import math
import zlib
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from tfx_linear.data.examples import group_capacity, join_shards, keys_path
from tfx_linear.data.ingest.sharding import SPLITS, shard_path
from tfx_linear.data.schema.layout import IngestedFile, Layout
from tfx_linear.store.cache import Cache, are_intact

MANY_FILES = 32  # Fewer are not worth a second copy of their rows.
SMALL_SHARE = 1 / 16  # Of a row group.
MEAN_FILES = 64  # In one shard. A new file has its neighbours joined again.


def compacted(files: list[IngestedFile], layout: Layout, cache: Cache) -> list[IngestedFile]:
    """The same rows in the same order."""
    if len(files) < MANY_FILES:
        return files
    cells = sum(math.prod(column.shape) for column in layout.stored_columns())
    groups = _neighbours(files, group_capacity(cells))
    return [file for group in groups for file in _joined(group, cache)]


def _neighbours(files: list[IngestedFile], capacity: int) -> Iterator[list[IngestedFile]]:
    """Files that fit in one row group. Their content says where a group ends, so a moving window keeps most groups."""
    group: list[IngestedFile] = []
    held = 0
    for file in files:
        rows = sum(file.rows.values())
        is_large = rows > SMALL_SHARE * capacity
        if is_large or held + rows > capacity:
            yield group
            group, held = [], 0
        group.append(file)
        held += rows
        if is_large or zlib.crc32(file.digest.encode()) % MEAN_FILES == 0:
            yield group
            group, held = [], 0
    yield group


def _joined(group: list[IngestedFile], cache: Cache) -> list[IngestedFile]:
    group = [file.model_copy() for file in group]
    for split in SPLITS:
        if len(files := [file for file in group if split in file.shards]) < 2:
            continue
        own: list[Path] = [shard for file in files for shard in file.shards[split]]
        shared = shard_path(cache.entry("shards", [shard.name for shard in own]), split)
        if not are_intact(shared, keys_path(shared)):
            join_shards(own, shared)
        for file, offset in zip(files, accumulate((file.rows[split] for file in files), initial=0), strict=False):
            file.shards, file.offsets = file.shards | {split: [shared]}, file.offsets | {split: offset}
    return group
