"""Parquet input."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tfx_linear.data import limits
from tfx_linear.data.formats.table import RawBatch, RawTable
from tfx_linear.data.formats.typed_columns import as_cells, batch_rows, header_of, is_index, notices_of_nested
from tfx_linear.data.sources.source import Source
from tfx_linear.spec.errors import InputError


def read_parquet(source: Source) -> RawTable:
    with _naming_faults(source.name), source.path.open("rb") as file:
        schema, rows = pq.read_schema(file), pq.read_metadata(file).num_rows
    if rows * len(schema) > max(limits.INFLATION_FREE_BYTES, limits.INFLATION * source.path.stat().st_size):
        raise InputError(f"{source.name} claims more than {limits.INFLATION} cells for each byte, which is the limit.")
    nested = [field.name for field in schema if pa.types.is_nested(field.type)]
    kept = [name for name in schema.names if name not in nested and not is_index(name)]
    return RawTable(header_of(kept, source.name), _batches(source, kept), notices=notices_of_nested(nested))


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
        # Text is kept as a dictionary, so that one huge value on every row is seen before it is multiplied.
        reader = pq.ParquetFile(file, read_dictionary=range(pq.read_metadata(file).num_columns))
        for batch in filter(len, reader.iter_batches(batch_rows(len(names)), columns=names)):
            columns = [as_cells(batch.column(name), source.name, name) for name in names]
            yield RawBatch(columns, np.arange(start, start + len(batch)))
            start += len(batch)
