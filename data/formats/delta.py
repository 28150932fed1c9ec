"""The rows of a Delta table. Its library applies deletion vectors, column mapping and changes of the schema."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from tfx_linear.data.formats.table import RawTable
from tfx_linear.data.formats.typed_columns import batch_rows
from tfx_linear.data.formats.typed_tables import refuse_claimed_cells, typed_table
from tfx_linear.data.sources.delta import DeltaSource, naming_delta_faults, open_delta
from tfx_linear.spec.errors import InputError
from tfx_linear.store.remote import AnyPath


def read_delta(source: DeltaSource) -> RawTable:
    return typed_table(source.name, _schema(source), lambda _: _batches(source))


def write_feather(source: DeltaSource, target: Path) -> None:
    schema = _schema(source)
    with pa.ipc.new_file(str(target), schema) as file:
        for batch in _batches(source):
            file.write_batch(batch.cast(schema))


def _schema(source: DeltaSource) -> pa.Schema:
    with naming_delta_faults(source.path):
        schema = pa.schema(_table(source.path, source.commit, source.schema).schema().to_arrow())
    refuse_claimed_cells(source.name, (source.rows or 0) * len(schema), sum(file.size for file in source.files))
    return schema


def _batches(source: DeltaSource) -> Iterator[pa.RecordBatch]:
    rows, schema = 0, _schema(source)
    # One thread gives the rows in the same order every time.
    settings = {"target_partitions": "1", "batch_size": str(batch_rows(len(schema)))}
    config = {f"datafusion.execution.{key}": value for key, value in settings.items()}
    with naming_delta_faults(source.path):
        table = _table(source.path, source.commit, source.schema)
        for batch in pa.RecordBatchReader.from_stream(table.scan(predicate=source.predicate, session_config=config)):
            rows += len(batch)
            yield batch
    if source.rows not in (None, rows):
        raise InputError(f"{source.name} gave {rows:,} rows, where the Delta table's log counts {source.rows:,}.")


@lru_cache(maxsize=4)
def _table(folder: AnyPath, commit: int, _: str) -> Any:
    """The log is read once for all partitions."""
    return open_delta(folder, commit)
