"""Columns that come with a type, from Parquet or a frame. Numbers stay numbers, and all else is a CSV export's text."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data import limits
from tfx_linear.data.names import listed, quoted, tidy
from tfx_linear.data.parsing.cells import PER_SECOND, is_true
from tfx_linear.data.parsing.zones import fixed_offset
from tfx_linear.spec.errors import InputError

BATCH_ROWS = 65_536
BATCH_CELLS = 6_000_000
BATCH_BYTES = 1_000_000_000
EXACT_DIGITS = 15
SPELLED_BYTES = 64
UUID_BYTES = 16
BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
DAYS_PER_MONTH = 30  # Of an interval, as PostgreSQL counts them.


def batch_rows(columns: int) -> int:
    return max(1, min(BATCH_ROWS, BATCH_CELLS // max(columns, 1)))


def is_index(name: str) -> bool:
    """Arrow keeps an unnamed index of pandas as a column."""
    return name.startswith("__index_level_")


def is_nested(kind: pa.DataType) -> bool:
    """Also under another name, as tensors and pandas' intervals are."""
    return pa.types.is_nested(getattr(kind, "storage_type", kind))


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
    if kind == pa.uuid():
        ids = column.storage.to_pylist()
        return pa.array([one and str(UUID(bytes=one)) for one in ids], pa.string())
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
        return column
    if kind == pa.month_day_nano_interval():
        return _as_duration(column)
    if pa.types.is_timestamp(kind) and kind.tz:
        return _with_offsets(column, source, name)
    try:
        text = _as_text(column)
    except pa.ArrowException:
        raise InputError(
            f"{source} column {quoted(name)} holds {kind} values that are not text."
            " Store it as text, or save the table without it."
        ) from None
    may_be_long_code = pa.types.is_decimal(kind) and not kind.scale and kind.precision > EXACT_DIGITS
    if kind == pa.float32() or (pa.types.is_decimal(kind) and not may_be_long_code):
        return _without_nan(text.cast(pa.float64()))  # By way of text, a float32 0.1 stays 0.1.
    if text.nbytes > limits.CELL_BYTES and is_true(pc.greater(pc.binary_length(text), limits.CELL_BYTES)).any():
        raise _refusal(source, name, f"has a cell of more than {limits.CELL_BYTES:,} bytes")
    return text


def _as_text(column: pa.Array) -> pa.Array:
    is_bytes = column.type in BYTES or pa.types.is_fixed_size_binary(column.type)
    with suppress(pa.ArrowInvalid):
        text = _cast(column, pa.string())
        if not (is_bytes and is_true(pc.match_substring(text, "\0")).any()):
            return text
    return pa.array(map(_spelled, column.cast(pa.large_binary()).to_pylist()), pa.string())


def _spelled(cell: bytes | None) -> str | None:
    """Old writers store text as bytes, and many loaders give a UUID as its 16. Others are in PostgreSQL's hexadecimal.

    Of many, such as a photograph's, a model can use only which are equal, and these would pass the limit of a cell.
    """
    if cell is None:
        return None
    with suppress(UnicodeDecodeError):
        if 0 not in cell:
            return cell.decode()
    if len(cell) == UUID_BYTES:
        return str(UUID(bytes=cell))
    return f"\\x{cell.hex()}" if len(cell) <= SPELLED_BYTES else f"sha256:{sha256(cell).hexdigest()}"


def _as_duration(intervals: pa.Array) -> pa.Array:
    fields = np.frombuffer(intervals.buffers()[1], "i4,i4,i8", len(intervals), intervals.offset * 16)
    days = fields["f0"].astype(np.int64) * DAYS_PER_MONTH + fields["f1"]
    return pa.array(days * 86_400_000_000 + fields["f2"] // 1000, pa.duration("us"), is_true(intervals.is_null()))


def _with_offsets(stamps: pa.Array, source: str, name: str) -> pa.Array:
    """The clock time in the column's zone, and the offset that gives the instant back."""
    unit, zone, instants = stamps.type.unit, stamps.type.tz, stamps.cast(pa.int64())
    per_second, offset = int(PER_SECOND[unit]), fixed_offset(zone) if zone[0] in "+-U" else None
    try:
        local = pc.local_timestamp(stamps).cast(pa.int64()) if offset is None else pc.add(instants, offset * per_second)
    except pa.ArrowInvalid:
        raise InputError(
            f"{source} column {quoted(name)} has the unknown time zone {quoted(zone)}. Store it in UTC."
        ) from None
    clock = local.cast(pa.timestamp(unit)).cast(pa.string())
    if offset == 0:
        return clock
    minutes = pc.divide(pc.subtract(local, instants), 60 * per_second).dictionary_encode()
    written = [f"{'+-'[one < 0]}{abs(one) // 60:02}:{abs(one) % 60:02}" for one in minutes.dictionary.to_pylist()]
    return pc.binary_join_element_wise(clock, pa.array(written, pa.string()).take(minutes.indices), "")


def _refusal(source: str, name: str, excess: str) -> InputError:
    return InputError(f"{source} column {quoted(name)} {excess}, which is the limit.")


def _cast(column: pa.Array, kind: pa.DataType) -> pa.Array:
    return column if column.type == kind else column.cast(kind)


def _without_nan(numbers: pa.Array) -> pa.Array:
    values = numbers.to_numpy(zero_copy_only=False)
    missing = np.isnan(values)
    return numbers if np.count_nonzero(missing) == numbers.null_count else pa.array(values, mask=missing)
