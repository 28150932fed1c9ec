"""SQLite, opened read-only.

Any cell may have any type there. The driver gives a column the type of its first batch: it fails at a later cell of
another, and rounds the numbers that stand among texts. Such an answer is asked for again as SQL literals, which are
exact, and take three times as long.
"""

import os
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
NUMERAL = r"^-?(\d+(\.\d+)?([eE][+-]?\d+)?|[Ii]nf)$"


class _MixedTypes(Exception):
    pass


def connect(url: UrlParts) -> dbapi.Connection:
    if not os.path.isfile(file := Path(url.place.removeprefix("/")).absolute()):
        raise InputError(f"data.sql.url: {file} does not exist, or is not a file.")
    return dbapi.connect(f"{file.as_uri()}?mode=ro")


def read[R](cursor: dbapi.Cursor, query: str, keep: Callable[[Answer], R]) -> R:
    cursor.execute(f"PRAGMA busy_timeout = {LOCKED_SECONDS * 1000}")
    # As a subquery, since even a read-only connection would let ATTACH make a file.
    names = cursor.execute(f"SELECT * FROM (\n{query}\n) LIMIT 0").fetch_arrow_table().column_names
    cursor.adbc_statement.set_options(**{StatementOptions.BATCH_ROWS.value: str(batch_rows(len(names)))})
    try:
        return keep(Answer(names, _typed(cursor.execute(f"SELECT * FROM (\n{query}\n)"), names)))
    except _MixedTypes:
        literals = ", ".join('quote("{}")'.format(name.replace('"', '""')) for name in names)
        batches = filter(len, cursor.execute(f"SELECT {literals} FROM (\n{query}\n)").fetch_record_batch())
        return keep(Answer(names, (list(map(_of_literals, batch.columns, names)) for batch in batches)))


def _typed(cursor: dbapi.Cursor, names: list[str]) -> Iterator[list[Values]]:
    try:
        for batch in filter(len, cursor.fetch_record_batch()):
            if any(map(_may_be_converted, batch.columns)):
                raise _MixedTypes
            yield list(map(Values.of, batch.columns, names))
    except OSError as error:
        if "Type mismatch" in str(error):
            raise _MixedTypes from None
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
