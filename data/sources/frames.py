"""A pandas, Polars or Arrow frame, read as a Parquet file of its columns would be. pandas' index is not a column."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from tfx_linear.data.formats.table import RawBatch, RawTable
from tfx_linear.data.formats.typed_columns import as_cells, batch_rows, header_of, is_index, is_nested
from tfx_linear.data.formats.typed_tables import typed_table
from tfx_linear.data.names import quoted
from tfx_linear.spec.errors import InputError

FRAME = "frame"  # In messages, where a file's name would stand.
KINDS = ("pandas", "polars", "pyarrow")
_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64()}

type NativeFrame = Any
type ArrowColumn = pa.Array | pa.ChunkedArray


def is_frame(candidate: object) -> bool:
    return isinstance(candidate, pa.RecordBatch) or nw.dependencies.is_into_dataframe(candidate)


def as_native(table: pa.Table, kind: str) -> NativeFrame:
    if kind not in KINDS:
        raise InputError(f"kind: needs {', '.join(KINDS[:-1])} or {KINDS[-1]}, found {quoted(kind)}")
    return nw.from_arrow(table, backend=kind).to_native()  # type: ignore[arg-type]


class Frame:
    def __init__(self, native: NativeFrame) -> None:
        self._native = native
        self._frame = None if isinstance(native, pa.Table | pa.RecordBatch) else _wrapped(native)
        self.names = tuple(native.schema.names if self._frame is None else map(str, self._frame.columns))
        self._is_pandas = self._frame is not None and self._frame.implementation.is_pandas()

    def __len__(self) -> int:
        return len(self._native if self._frame is None else self._frame)

    def columns(self, positions: Sequence[int] | None = None) -> list[ArrowColumn]:
        positions = range(len(self.names)) if positions is None else positions
        if self._frame is None:
            return [self._native.column(position) for position in positions]
        try:
            return self._row(positions) if len(self) == 1 else list(map(self._column, positions))
        except UnicodeEncodeError as error:
            advice = "Read the rows again with their own encoding."
            raise InputError(
                f"{FRAME} has the cell {quoted(error.object)}, which is not valid text. {advice}"
            ) from None

    def _row(self, positions: Sequence[int]) -> list[ArrowColumn]:
        assert self._frame is not None
        # To take each column out of the frame takes longer than to score the row.
        cells = self._native.to_numpy(object)[0] if self._is_pandas else self._frame.row(0)
        return [_plain_cell(cells[at]) if self._is_plain(cells[at], at) else self._column(at) for at in positions]

    def _column(self, position: int) -> ArrowColumn:
        assert self._frame is not None
        if self._is_pandas:
            return arrow_column(self._native.iloc[:, position])
        return self._frame.get_column(self.names[position]).to_arrow()

    def _is_plain(self, cell: object, position: int) -> bool:
        """Whether the Python value says all. A float does not tell whether it had 32 bits."""
        if type(cell) is float:
            return str(self._dtypes[position]).lower() == "float64"
        return type(cell) is str or (type(cell) is int and abs(cell) < 2**63)

    @cached_property
    def _dtypes(self) -> list[Any]:
        return list(self._native.dtypes)

    def answer(self, batches: Sequence[pa.RecordBatch]) -> NativeFrame:
        """A frame of the same kind, with a row for each of this one's."""
        table = pa.Table.from_batches(batches)
        if isinstance(self._native, pa.RecordBatch):
            return pa.record_batch(list(map(_whole, table.columns)), schema=table.schema)
        if self._frame is None:
            return table
        library = nw.get_native_namespace(self._frame)
        if self._is_pandas:
            columns = zip(table.column_names, table.columns, strict=True)
            arrays = {name: _whole(one).to_numpy(zero_copy_only=False, writable=True) for name, one in columns}
            return library.DataFrame(arrays, index=self._native.index, copy=False)
        return nw.from_arrow(table, backend=library).to_native()

    def table(self) -> pa.Table:
        """With the same content, whichever library held the rows."""
        kept = [position for position, name in enumerate(self.names) if not is_index(name)]
        header_of(names := [self.names[position] for position in kept], FRAME)
        return pa.table(list(map(_portable, self.columns(kept), names)), names=names)


def raw_table(table: pa.Table) -> RawTable:
    return typed_table(FRAME, table.schema, lambda _: table.to_batches())


def arrow_column(values: Any) -> ArrowColumn:
    """Of a pandas series or a NumPy array. What Arrow has no plain type for becomes its text."""
    with suppress(pa.ArrowException, OverflowError):
        column = pa.array(values, from_pandas=True)
        if not isinstance(getattr(column.type, "value_type", column.type), pa.BaseExtensionType):
            return column
    import pandas as pd  # Only it knows all that counts as missing.

    if isinstance(values.dtype, pd.CategoricalDtype):  # Beside a missing value, pandas would spell (0, 2] with floats.
        codes = values.cat.codes.to_numpy()
        return pa.array(list(map(str, values.cat.categories)), pa.string()).take(pa.array(codes, mask=codes < 0))
    return pa.array(list(map(str, values)), pa.string(), mask=np.asarray(pd.isna(values)))


def _wrapped(native: NativeFrame) -> nw.DataFrame:
    try:
        return nw.from_native(native, eager_only=True)
    except nw.exceptions.DuplicateError:
        header_of(list(map(str, native.columns)), FRAME)
        raise
    except TypeError:
        found = f"found {type(native).__name__}." + " Call collect() on it." * hasattr(native, "collect")
        raise InputError(f"A pandas, Polars or Arrow frame is needed, {found}") from None


def _plain_cell(cell: str | int | float) -> pa.Array:
    return pa.array([cell], _ARROW_TYPES[type(cell)], from_pandas=False)


def raw_batches(columns: Sequence[ArrowColumn], names: Sequence[str]) -> Iterator[RawBatch]:
    rows, size = len(columns[0]), batch_rows(len(columns))
    for start in range(0, rows, size):
        parts = columns if rows <= size else [column.slice(start, size) for column in columns]
        cells = [as_cells(_whole(part), FRAME, name) for part, name in zip(parts, names, strict=True)]
        yield RawBatch(cells, np.arange(start, min(start + size, rows)) + 1)


def _portable(column: ArrowColumn, name: str) -> ArrowColumn:
    if is_nested(column.type):
        return pa.nulls(len(column), pa.list_(pa.null()))  # It is left out, with a notice.
    return pa.chunked_array([rows.columns[0] for rows in raw_batches([column], [name])] or [pa.array([], pa.string())])


def _whole(column: ArrowColumn) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
