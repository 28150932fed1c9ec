"""Examples on disk: Parquet in the form that stock TFX reads, and a file of row keys for each."""

import base64
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tfx_linear.data.parsing.cells import is_true
from tfx_linear.store.cache import writing

GROUP_ROWS = 65_536
GROUP_CELLS = 4_000_000  # As float64 they stay below 32 MiB, up to which malloc recycles memory.


class RowKeys(NamedTuple):
    row: np.ndarray  # Which row it is: a hash of its values, and of its number among its copies.
    group: np.ndarray  # The unseeded hash that decides its side and its fold.
    time: np.ndarray | None  # Under a time split: seconds since 1970, or the column's own numbers.

    @classmethod
    def of(cls, batch: pa.RecordBatch) -> "RowKeys":
        time = batch["time"].to_numpy() if "time" in batch.schema.names else None
        return cls(batch["row"].to_numpy(), batch["group"].to_numpy(), time)

    def take(self, rows: np.ndarray | slice) -> "RowKeys":
        return RowKeys(self.row[rows], self.group[rows], None if self.time is None else self.time[rows])


def group_capacity(cells: int) -> int:
    """How many rows of so many cells fit in a row group."""
    return max(min(GROUP_ROWS, GROUP_CELLS // cells), 1)


def keys_path(shard: Path) -> Path:
    """Outside the shard's folder, in which stock components take every file for examples."""
    return shard.parent.with_name(f"Keys-{shard.parent.name}") / f"{shard.stem}.arrow"


def metadata_of(shard: Path) -> pq.FileMetaData:
    return _footer(shard, shard.stat().st_mtime_ns)[0]


@lru_cache(maxsize=8)
def _footer(shard: Path, _written: int) -> tuple[pq.FileMetaData, dict[str, int]]:
    """Remembered, because that of a wide table takes longer to read than a row group."""
    metadata = pq.read_metadata(shard)
    return metadata, {name: index for index, name in enumerate(metadata.schema.to_arrow_schema().names)}


def row_groups(shard: Path) -> int:
    return metadata_of(shard).num_row_groups


def read_keys(shard: Path, group: int) -> RowKeys:
    return _recent_keys(shard, group, shard.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _recent_keys(shard: Path, group: int, _written: int) -> RowKeys:
    """Remembered, because each of the files that share a shard asks for its own."""
    return RowKeys.of(_stored_keys(shard, group))


def _stored_keys(shard: Path, group: int) -> pa.RecordBatch:
    with pa.OSFile(str(keys_path(shard))) as file:
        return pa.ipc.open_file(file).get_batch(group)


def read_shard(
    shard: Path, columns: Sequence[str] | None = None, groups: Sequence[int] | None = None
) -> Iterator[pa.RecordBatch]:
    """One flat batch per row group. Strings are dictionary-encoded."""
    metadata, positions = _footer(shard, shard.stat().st_mtime_ns)
    names = list(positions if columns is None else columns)
    # Not a ParquetFile, which indexes all columns in Python, and takes a dot in a name for a path.
    reader = pq.ParquetReader()
    reader.open(shard, metadata=metadata, read_dictionary=range(metadata.num_columns))
    with closing(reader):
        for group in range(metadata.num_row_groups) if groups is None else groups:
            table = reader.read_row_group(group, column_indices=[positions[name] for name in names])
            yield pa.RecordBatch.from_arrays([_flat(column) for column in table.columns], names=names)


def as_lists(values: pa.Array) -> pa.Array:
    """One value per row, and a null list for a missing value."""
    if pa.types.is_fixed_size_list(values.type):
        return pa.LargeListArray.from_arrays(np.arange(len(values) + 1) * values.type.list_size, values.flatten())
    if pa.types.is_dictionary(values.type):  # Parquet takes it as it is, so it is cut to the values of these rows.
        used = values.indices.dictionary_encode()
        texts = values.dictionary.take(used.dictionary).view(pa.binary())
        values = pa.DictionaryArray.from_arrays(used.indices, texts, safe=False)
    if not values.null_count:
        return pa.LargeListArray.from_arrays(_counting(len(values) + 1), values)
    offsets = np.concatenate([[0], np.cumsum(is_true(values.is_valid()))])
    return pa.LargeListArray.from_arrays(offsets, values.drop_null(), mask=values.is_null())


@lru_cache(maxsize=4)
def _counting(length: int) -> pa.Array:
    return pa.array(np.arange(length))


def _flat(column: pa.ChunkedArray) -> pa.Array:
    lists = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    values = lists.values
    if values.type == pa.uint8():
        return pa.FixedSizeListArray.from_arrays(values, len(values) // len(lists))
    if pa.types.is_dictionary(values.type):
        values = pa.DictionaryArray.from_arrays(values.indices, values.dictionary.cast(pa.string()), safe=False)
    if not lists.null_count:
        return values
    return values.take(pa.array(lists.offsets.to_numpy()[:-1], mask=is_true(lists.is_null())))


class ShardWriter:
    """Cuts and joins batches to row groups. It creates its files with the first, so a side without rows has none."""

    def __init__(self, shard: Path, stack: ExitStack) -> None:
        self._shard, self._stack = shard, stack
        self._writers: tuple[pq.ParquetWriter, pa.ipc.RecordBatchFileWriter] | None = None
        self._held: list[tuple[pa.RecordBatch, pa.RecordBatch]] = []
        self._rows = 0

    def write(self, examples: pa.RecordBatch, keys: pa.RecordBatch) -> None:
        if not len(examples):
            return
        capacity = group_capacity(sum(getattr(kind, "list_size", 1) for kind in examples.schema.types))
        size = math.ceil(len(examples) / math.ceil(len(examples) / capacity))
        for start in range(0, len(examples), size):
            piece = examples.slice(start, size)
            if self._rows + len(piece) > capacity:
                self.flush()
            self._held.append((piece, keys.slice(start, size)))
            self._rows += len(piece)

    def flush(self) -> None:
        if not self._held:
            return
        flat, keys = (pa.Table.from_batches(its).combine_chunks() for its in zip(*self._held, strict=True))
        examples = pa.table([as_lists(column.chunk(0)) for column in flat.columns], flat.schema.names)
        self._writers = self._writers or self._open(examples.schema, keys.schema)
        self._writers[0].write_table(examples)
        self._writers[1].write_table(keys)
        self._held, self._rows = [], 0

    def _open(self, examples: pa.Schema, keys: pa.Schema) -> tuple[pq.ParquetWriter, pa.ipc.RecordBatchFileWriter]:
        enter = self._stack.enter_context
        repetitive = [f"{one.name}.list.element" for one in examples if one.type.value_type != pa.float64()]
        options = {"compression": "none", "write_statistics": False, "use_dictionary": repetitive}
        options |= {"write_batch_size": GROUP_ROWS, "store_schema": False}
        writer = enter(pq.ParquetWriter(enter(writing(self._shard)), examples, **options))
        writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(_as_read(examples).serialize())})
        return writer, enter(pa.ipc.new_file(str(enter(writing(keys_path(self._shard)))), keys))


def _as_read(written: pa.Schema) -> pa.Schema:
    """The types that other readers get. Stock TFX takes no dictionaries."""
    texts = pa.large_list(pa.large_binary())
    return pa.schema(one.with_type(texts) if pa.types.is_dictionary(one.type.value_type) else one for one in written)


@contextmanager
def writing_shard(shard: Path) -> Iterator[ShardWriter]:
    with ExitStack() as stack:
        writer = ShardWriter(shard, stack)
        yield writer
        writer.flush()


def join_shards(shards: Sequence[Path], joined: Path) -> None:
    """Their rows must fit in one row group."""
    examples, keys = [], []
    for shard in shards:
        with pq.ParquetFile(shard) as file:
            examples.append(file.read(use_threads=False))
            keys += [_stored_keys(shard, group) for group in range(file.num_row_groups)]
    table = pa.concat_tables(examples)
    with writing_shard(joined) as writer:
        rows = pa.record_batch(list(map(_flat, table.columns)), table.schema.names)
        writer.write(rows, pa.Table.from_batches(keys).combine_chunks().to_batches()[0])
