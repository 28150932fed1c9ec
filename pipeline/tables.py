"""Arrow batches as CSV that a spreadsheet can open safely, or as Parquet."""

import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tfx_linear.spec import InputError
from tfx_linear.store.files import replacing

type Sink = BinaryIO | gzip.GzipFile

FORMULA = r"^(\s*[=+\-@]|[\t\r])"
PLAIN_NUMBER = r"^\s*[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?\s*$"


def write_csv(batches: Iterable[pa.RecordBatch], sink: Sink) -> None:
    for index, batch in enumerate(batches):
        if index == 0:
            _write_rows([pa.array([name]) for name in batch.schema.names], sink)
        _write_rows(batch.columns, sink)


def write_file(batches: Iterable[pa.RecordBatch], path: Path) -> None:
    """Parquet or gzipped if the name says so. The file appears only once it is whole."""
    suffix = path.suffix.lower()
    try:
        with replacing(path) as partial, gzip.open(partial, "wb") if suffix == ".gz" else partial.open("wb") as sink:
            (_write_parquet if suffix == ".parquet" else write_csv)(batches, sink)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def _write_parquet(batches: Iterable[pa.RecordBatch], sink: Sink) -> None:
    rest = iter(batches)
    first = next(rest)
    repetitive = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(sink, first.schema, use_dictionary=repetitive) as writer:
        writer.write_batch(first)
        for batch in rest:
            writer.write_batch(batch)


def _write_rows(columns: list[pa.Array], sink: Sink) -> None:
    # Arrow's own writer would quote every string.
    lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*map(_cells, columns), ","), "", "\n")
    sink.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer())


def _cells(column: pa.Array) -> pa.Array:
    cells = column.cast(pa.string()).fill_null("")
    if pa.types.is_floating(column.type):
        return cells
    is_formula = pc.and_not(pc.match_substring_regex(cells, FORMULA), pc.match_substring_regex(cells, PLAIN_NUMBER))
    cells = pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, '[",;\t\r\n]'), quoted, cells)
