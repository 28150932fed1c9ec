"""Feather, which is Arrow's IPC format: as a file, or as a stream."""

from collections.abc import Iterator

import pyarrow as pa

from tfx_linear.data.formats.compression import refuse_inflation
from tfx_linear.data.formats.streams import open_seekable
from tfx_linear.data.formats.table import RawTable
from tfx_linear.data.formats.typed_tables import naming_faults, refuse_claimed_cells, typed_table
from tfx_linear.data.sources.source import Source

FILE_START, STREAM_START = b"ARROW1\0\0", b"\xff\xff\xff\xff"


def read_feather(source: Source) -> RawTable:
    with naming_faults(source.name, "Feather"), open_seekable(source) as file:
        schema = _reader(file).schema
        if _is_file(file):
            from pyarrow.dataset import IpcFileFormat  # Only it counts rows without inflating them.

            rows = IpcFileFormat().make_fragment(file).count_rows()
            refuse_claimed_cells(source.name, rows * len(schema), source.path.stat().st_size)
        return typed_table(source.name, schema, lambda _: _batches(source))


def _is_file(file: pa.NativeFile) -> bool:
    return file.read_at(len(FILE_START), 0) == FILE_START


def _reader(file: pa.NativeFile) -> pa.RecordBatchFileReader | pa.RecordBatchStreamReader:
    is_file = _is_file(file)
    file.seek(0)
    return pa.ipc.open_file(file) if is_file else pa.ipc.open_stream(file)


def _batches(source: Source) -> Iterator[pa.RecordBatch]:
    inflated, size = 0, source.path.stat().st_size
    with naming_faults(source.name, "Feather"), open_seekable(source) as file:
        reader = _reader(file)
        is_file = isinstance(reader, pa.RecordBatchFileReader)
        for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
            batch.validate(full=True)  # Arrow trusts the offsets in a file, and a damaged one would crash it.
            inflated += len(batch) + sum(getattr(one, "indices", one).get_total_buffer_size() for one in batch.columns)
            refuse_inflation(source.name, inflated, size)
            yield batch
