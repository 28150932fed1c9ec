"""Parquet input."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from tfx_linear.data.formats.spans import cut_parquet
from tfx_linear.data.formats.streams import open_seekable
from tfx_linear.data.formats.table import RawTable, Span
from tfx_linear.data.formats.typed_columns import batch_rows
from tfx_linear.data.formats.typed_tables import naming_faults, refuse_claimed_cells, typed_table
from tfx_linear.data.sources.source import Source


def read_parquet(source: Source, span: Span | None = None) -> RawTable:
    with naming_faults(source.name, "Parquet"), open_seekable(source) as file:
        schema, rows = pq.read_schema(file), pq.read_metadata(file).num_rows
    refuse_claimed_cells(source.name, rows * len(schema), source.path.stat().st_size)
    table = typed_table(source.name, schema, partial(_batches, source, span), span.first_line if span else 1)
    return replace(table, cut=partial(cut_parquet, source))


def _batches(source: Source, span: Span | None, names: list[str]) -> Iterator[pa.RecordBatch]:
    with naming_faults(source.name, "Parquet"), open_seekable(source) as file:
        # Text is kept as a dictionary, so that one huge value on every row is seen before it is multiplied.
        # In nanoseconds, an INT96 time after 2262 would wrap round.
        columns = range(pq.read_metadata(file).num_columns)
        reader = pq.ParquetFile(file, read_dictionary=columns, coerce_int96_timestamp_unit="us")
        groups = range(span.start, span.stop) if span else None
        uuids = {one.path for one in reader.schema if one.logical_type.type == "UUID"}.intersection(names)
        for batch in reader.iter_batches(batch_rows(len(names)), groups, names):
            for name in uuids:  # Arrow reads them as plain bytes.
                batch = batch.set_column(batch.schema.get_field_index(name), name, batch[name].cast(pa.uuid()))
            yield batch
