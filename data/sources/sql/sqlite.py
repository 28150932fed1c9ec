"""SQLite, opened read-only.

Any cell may have any type there. The driver gives a column the type of its first batch: it fails at a later cell of
another, and rounds the numbers that stand among texts. Such a column is asked for again as SQL literals, which are
exact, and take three times as long.
"""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from adbc_driver_sqlite import StatementOptions, dbapi

from tfx_linear.data.formats.typed_columns import batch_rows
from tfx_linear.data.parsing.cells import NO_TEXT, matches
from tfx_linear.data.sources.sql.answer import Answer, Values, are_long
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.urls import UrlParts

LOCKED_SECONDS = 20
TRIES = 3  # Each may find more loose columns. Then all are taken to be.
NUMERAL = r"^-?(\d+(\.\d+)?([eE][+-]?\d+)?|[Ii]nf)$"


class _MixedTypes(Exception):
    """Its arguments are the positions of the columns."""


def connect(url: UrlParts) -> dbapi.Connection:
    if not os.path.isfile(file := Path(url.place.removeprefix("/")).absolute()):
        raise InputError(f"data.sql.url: {file} does not exist, or is not a file.")
    return dbapi.connect(f"{file.as_uri()}?mode=ro")


def read[R](cursor: dbapi.Cursor, query: str, keep: Callable[[Answer], R]) -> R:
    cursor.execute(f"PRAGMA busy_timeout = {LOCKED_SECONDS * 1000}")
    # As a subquery, since even a read-only connection would let ATTACH make a file.
    names = cursor.execute(f"SELECT * FROM (\n{query}\n) LIMIT 0").fetch_arrow_table().column_names
    cursor.adbc_statement.set_options(**{StatementOptions.BATCH_ROWS.value: str(batch_rows(len(names)))})
    loose: set[int] = set()
    for _ in range(TRIES):
        try:
            return keep(Answer(names, _batches(cursor, query, names, loose)))
        except _MixedTypes as found:
            loose = loose | set(found.args)
    return keep(Answer(names, _batches(cursor, query, names, set(range(len(names))))))


def _batches(cursor: dbapi.Cursor, query: str, names: list[str], loose: set[int]) -> Iterator[list[Values]]:
    """The `loose` columns are read as literals."""
    columns = ['"{}"'.format(name.replace('"', '""')) for name in names]
    chosen = ", ".join(f"quote({one})" if at in loose else one for at, one in enumerate(columns)) if loose else "*"
    readers = [_of_literals if at in loose else Values.of for at in range(len(names))]
    try:
        for batch in filter(len, cursor.execute(f"SELECT {chosen} FROM (\n{query}\n)").fetch_record_batch()):
            if mixed := [at for at, one in enumerate(batch.columns) if at not in loose and _may_be_converted(one)]:
                raise _MixedTypes(*mixed)
            yield [read(column, name) for read, column, name in zip(readers, batch.columns, names, strict=True)]
    except OSError as error:
        if found := re.search(r"Type mismatch in column (\d+)", str(error)):
            raise _MixedTypes(int(found[1])) from None
        raise


def _may_be_converted(column: pa.Array) -> bool:
    if column.type == pa.string():
        return bool(matches(column.unique(), NUMERAL).any())
    return pa.types.is_binary(column.type) or (column.type == pa.float64() and bool(are_long(column).true_count))


def _of_literals(literals: pa.Array, name: str) -> Values:
    """A blob stays X'00FF'."""
    is_text, is_blob = pc.starts_with(literals, "'"), pc.starts_with(literals, "X")
    is_other = pc.or_(pc.or_(is_text, is_blob), pc.equal(literals, "NULL"))
    numbers, codes = Values.of_numerals(pc.if_else(is_other, NO_TEXT, literals), name)
    texts = pc.replace_substring(pc.utf8_slice_codeunits(pc.if_else(is_text, literals, NO_TEXT), 1, -1), "''", "'")
    texts = pc.coalesce(texts, pc.if_else(is_blob, literals, NO_TEXT), NO_TEXT if codes is None else codes)
    return Values(numbers, Values.of(texts, name).texts)
