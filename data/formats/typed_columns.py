"""Columns that come with a type, from Parquet or a frame. Numbers stay numbers, and all else is a CSV export's text."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data import limits
from tfx_linear.data.names import listed, quoted, tidy
from tfx_linear.data.parsing.cells import is_true
from tfx_linear.spec.errors import InputError

BATCH_ROWS = 65_536
BATCH_CELLS = 6_000_000
BATCH_BYTES = 1_000_000_000
PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def batch_rows(columns: int) -> int:
    return max(1, min(BATCH_ROWS, BATCH_CELLS // max(columns, 1)))


def is_index(name: str) -> bool:
    """Arrow keeps an unnamed index of pandas as a column."""
    return name.startswith("__index_level_")


def header_of(names: Sequence[str], source: str) -> list[str]:
    header = [tidy(name) for name in names]
    for name, count in Counter(header).items():
        if count > 1:
            raise InputError(f"{source} repeats the column name {quoted(name)}. Rename one.")
    if not header:
        raise InputError(f"{source} has no column of single values.")
    return header


def notices_of_nested(names: Sequence[str]) -> tuple[str, ...]:
    return (f"left out {listed(names)}, whose cells hold lists or records",) if names else ()


def as_cells(column: pa.Array, source: str, name: str) -> pa.Array:
    """As a RawBatch holds them."""
    kind = column.type
    if kind == pa.string() and column.get_total_buffer_size() <= limits.CELL_BYTES:
        return column
    if pa.types.is_dictionary(kind):
        values = as_cells(column.dictionary, source, name)
        if (
            values.type == pa.string()
            and (pc.sum(pc.binary_length(values).take(column.indices)).as_py() or 0) > BATCH_BYTES
        ):
            raise _refusal(source, name, f"has more than {BATCH_BYTES:,} bytes in {len(column):,} rows")
        return values.take(column.indices)
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return _cast(column, pa.int64())
    if kind in (pa.float64(), pa.float16()):
        return _without_nan(_cast(column, pa.float64()))
    if pa.types.is_duration(kind):
        return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), PER_SECOND[kind.unit])
    if pa.types.is_timestamp(kind) and kind.tz:
        column = pc.local_timestamp(column)
    try:
        text = _cast(column, pa.string())
    except pa.ArrowException:
        raise InputError(
            f"{source} column {quoted(name)} holds {kind} values that are not text. Leave it out."
        ) from None
    if kind == pa.float32() or pa.types.is_decimal(kind):
        return _without_nan(text.cast(pa.float64()))  # By way of text, a float32 0.1 stays 0.1.
    if text.nbytes > limits.CELL_BYTES and is_true(pc.greater(pc.binary_length(text), limits.CELL_BYTES)).any():
        raise _refusal(source, name, f"has a cell of more than {limits.CELL_BYTES:,} bytes")
    return text


def _refusal(source: str, name: str, excess: str) -> InputError:
    return InputError(f"{source} column {quoted(name)} {excess}, which is the limit.")


def _cast(column: pa.Array, kind: pa.DataType) -> pa.Array:
    return column if column.type == kind else column.cast(kind)


def _without_nan(numbers: pa.Array) -> pa.Array:
    values = numbers.to_numpy(zero_copy_only=False)
    missing = np.isnan(values)
    return numbers if np.count_nonzero(missing) == numbers.null_count else pa.array(values, mask=missing)
