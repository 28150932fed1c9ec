"""Parquet input."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from tfx_linear.data.formats.streams import open_seekable
from tfx_linear.data.formats.table import RawTable
from tfx_linear.data.formats.typed_columns import batch_rows
from tfx_linear.data.formats.typed_tables import naming_faults, refuse_claimed_cells, typed_table
from tfx_linear.data.sources.source import Source


def read_parquet(source: Source) -> RawTable:
    with naming_faults(source.name, "Parquet"), open_seekable(source) as file:
        schema, rows = pq.read_schema(file), pq.read_metadata(file).num_rows
    refuse_claimed_cells(source.name, rows * len(schema), source.path.stat().st_size)
    return typed_table(source.name, schema, lambda names: _batches(source, names))


def _batches(source: Source, names: list[str]) -> Iterator[pa.RecordBatch]:
    with naming_faults(source.name, "Parquet"), open_seekable(source) as file:
        # Text is kept as a dictionary, so that one huge value on every row is seen before it is multiplied.
        # In nanoseconds, an INT96 time after 2262 would wrap round.
        columns = range(pq.read_metadata(file).num_columns)
        reader = pq.ParquetFile(file, read_dictionary=columns, coerce_int96_timestamp_unit="us")
        yield from reader.iter_batches(batch_rows(len(names)), columns=names)
