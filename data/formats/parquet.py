"""Parquet input. Numbers stay numbers, and all else is read as the text that a CSV export would hold."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tfx_linear.data import limits
from tfx_linear.data.formats.table import RawBatch, RawTable
from tfx_linear.data.names import listed, quoted, tidy
from tfx_linear.data.parsing.cells import is_true
from tfx_linear.data.sources.files import Source
from tfx_linear.spec.errors import InputError

BATCH_ROWS = 65_536
BATCH_CELLS = 6_000_000
BATCH_BYTES = 1_000_000_000
PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def read_parquet(source: Source) -> RawTable:
    with _naming_faults(source.name), source.path.open("rb") as file:
        schema, rows = pq.read_schema(file), pq.read_metadata(file).num_rows
    if rows * len(schema) > max(limits.INFLATION_FREE_BYTES, limits.INFLATION * source.path.stat().st_size):
        raise InputError(f"{source.name} claims more than {limits.INFLATION} cells for each byte, which is the limit.")
    nested = [field.name for field in schema if pa.types.is_nested(field.type)]
    kept = [name for name in schema.names if name not in nested and not name.startswith("__index_level_")]
    header = [tidy(name) for name in kept]
    for name, count in Counter(header).items():
        if count > 1:
            raise InputError(f"{source.name} repeats the column name {quoted(name)}. Rename one.")
    if not kept:
        raise InputError(f"{source.name} has no column of single values.")
    notices = (f"left out {listed(nested)}, whose cells hold lists or records",) if nested else ()
    return RawTable(header, _batches(source, kept), notices=notices)


@contextmanager
def _naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as Parquet, and may be cut off or damaged: {cause}") from None


def _batches(source: Source, names: list[str]) -> Iterator[RawBatch]:
    start = 1
    with _naming_faults(source.name), source.path.open("rb") as file:
        size = max(1, min(BATCH_ROWS, BATCH_CELLS // len(names)))
        # Text is kept as a dictionary, so that one huge value on every row is seen before it is multiplied.
        reader = pq.ParquetFile(file, read_dictionary=range(pq.read_metadata(file).num_columns))
        for batch in filter(len, reader.iter_batches(size, columns=names)):
            columns = [_as_cells(batch.column(name), f"{source.name} column {quoted(name)}") for name in names]
            yield RawBatch(columns, np.arange(start, start + len(batch)))
            start += len(batch)


def _as_cells(column: pa.Array, place: str) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        values = _as_cells(column.dictionary, place)
        if (
            values.type == pa.string()
            and (pc.sum(pc.binary_length(values).take(column.indices)).as_py() or 0) > BATCH_BYTES
        ):
            raise InputError(
                f"{place} has more than {BATCH_BYTES:,} bytes in {len(column):,} rows, which is the limit."
            )
        return values.take(column.indices)
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return column.cast(pa.int64())
    if kind in (pa.float64(), pa.float16()):
        return _without_nan(column.cast(pa.float64()))
    if pa.types.is_duration(kind):
        return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), PER_SECOND[kind.unit])
    if pa.types.is_timestamp(kind) and kind.tz:
        column = pc.local_timestamp(column)
    try:
        text = column.cast(pa.string())
    except pa.ArrowException:
        raise InputError(f"{place} holds {kind} values that are not text. Write the file without it.") from None
    if kind == pa.float32() or pa.types.is_decimal(kind):
        return _without_nan(text.cast(pa.float64()))  # By way of text, a float32 0.1 stays 0.1.
    if is_true(pc.greater(pc.binary_length(text), limits.CELL_BYTES)).any():
        raise InputError(f"{place} has a cell of more than {limits.CELL_BYTES:,} bytes, which is the limit.")
    return text


def _without_nan(numbers: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_nan(numbers), None, numbers)
