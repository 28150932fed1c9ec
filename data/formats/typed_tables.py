"""What the formats share whose rows come as Arrow batches."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from tfx_linear.data import limits
from tfx_linear.data.formats.table import RawBatch, RawTable
from tfx_linear.data.formats.typed_columns import (
    as_cells,
    batch_rows,
    header_of,
    is_index,
    is_nested,
    notices_of_nested,
)
from tfx_linear.data.names import listed
from tfx_linear.spec.errors import InputError

BATCH_BYTES = 64_000_000

type Cells = list[pa.Array]  # By column.


def typed_table(
    name: str, schema: pa.Schema, read: Callable[[list[str]], Iterable[pa.RecordBatch]], first_line: int = 1
) -> RawTable:
    """`read` gives batches, of any size, with the columns of these names."""
    nested = [field.name for field in schema if is_nested(field.type)]
    kept = [one for one in schema.names if one not in nested and not is_index(one)]
    notices = (*notices_of_nested(nested), *_notices_of_periods(schema, kept))
    return RawTable(header_of(kept, name), _raw_batches(name, kept, read(kept), first_line), notices=notices)


def _notices_of_periods(schema: pa.Schema, kept: list[str]) -> Iterator[str]:
    """Arrow knows the type only once pandas has registered it. Until then, its name is in the metadata."""
    periods = [
        field.name
        for field in schema
        if "pandas.period" in str(field.type) or b"pandas.period" in (field.metadata or {}).values()
    ]
    if periods := [name for name in periods if name in kept]:
        yield f"the pandas periods of {listed(periods)} are read as numbers. For dates, store them with to_timestamp()"


def refuse_claimed_cells(name: str, cells: int, size: int) -> None:
    if cells > max(limits.INFLATION_FREE_BYTES, limits.INFLATION * size):
        raise InputError(f"{name} claims more than {limits.INFLATION} cells for each byte, which is the limit.")


@contextmanager
def naming_faults(name: str, form: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as {form}, and may be cut off or damaged: {cause}") from None


def _raw_batches(name: str, columns: list[str], batches: Iterable[pa.RecordBatch], start: int) -> Iterator[RawBatch]:
    rows = batch_rows(len(columns))
    pieces = (batch.slice(first, rows) for batch in batches for first in range(0, len(batch), rows))  # To bound memory.
    cells = ((len(piece), [as_cells(piece.column(column), name, column) for column in columns]) for piece in pieces)
    for count, group in _regrouped(cells, rows):
        yield RawBatch([_joined(list(parts)) for parts in zip(*group, strict=True)], np.arange(start, start + count))
        start += count


def _joined(parts: list[pa.Array]) -> pa.Array:
    is_alike = len({part.type for part in parts}) == 1
    return (
        parts[0] if len(parts) == 1 else pa.concat_arrays(parts if is_alike else [one.cast("string") for one in parts])
    )


def _regrouped(pieces: Iterable[tuple[int, Cells]], rows: int) -> Iterator[tuple[int, list[Cells]]]:
    """Work is done per column and batch, so small batches are joined. Each comes with its number of rows."""
    group: list[Cells] = []
    held_rows = held_bytes = 0
    for count, cells in pieces:
        group.append(cells)
        held_rows, held_bytes = held_rows + count, held_bytes + sum(column.nbytes for column in cells)
        if 2 * held_rows > rows or held_bytes > BATCH_BYTES:
            yield held_rows, group
            group, held_rows, held_bytes = [], 0, 0
    if group:
        yield held_rows, group
