"""PostgreSQL, in one read-only transaction."""

from collections.abc import Callable, Iterator

import pyarrow as pa
from adbc_driver_postgresql import StatementOptions, dbapi

from tfx_linear.data.sources.sql.answer import Answer, Values
from tfx_linear.spec.urls import UrlParts

BATCH_BYTES = 8 << 20
# A peer that has gone without a word is noticed after 25 seconds, however long the query may take.
CONNECTION = {"connect_timeout": "10", "keepalives_idle": "10", "keepalives_interval": "5", "keepalives_count": "3"}


def connect(url: UrlParts) -> dbapi.Connection:
    options = CONNECTION | {"application_name": "tfx-linear"} | url.options
    return dbapi.connect(str(url.escaped()._replace(options=options)))


def read[R](cursor: dbapi.Cursor, query: str, keep: Callable[[Answer], R]) -> R:
    cursor.execute("SET TRANSACTION READ ONLY")
    fields = list(cursor.adbc_execute_schema(query))
    flat = {f"c{index}": field for index, field in enumerate(fields) if not pa.types.is_nested(field.type)}
    columns = ", ".join(f"c{index}" for index in range(len(fields)))
    select = ", ".join(_readable(field).format(column) for column, field in flat.items())
    cursor.adbc_statement.set_options(**{StatementOptions.BATCH_SIZE_HINT_BYTES.value: str(BATCH_BYTES)})
    # A statement without columns goes as it is, for the database to say what it has against it.
    cursor.execute(f"WITH query({columns}) AS (\n{query}\n) SELECT {select} FROM query" if flat else query)
    names = [field.name for field in flat.values()]
    nested = [field.name for field in fields if pa.types.is_nested(field.type)]
    return keep(Answer(names, _batches(cursor, names), nested))


def _readable(field: pa.Field) -> str:
    """The server spells what the driver would hand on as raw bytes, such as an enum, or in cents."""
    if pa.types.is_date(field.type) or pa.types.is_timestamp(field.type):
        return "CASE WHEN isfinite({0}) THEN {0} END"
    if (field.metadata or {}).get(b"POSTGRESQL:type") in (b"money", b"cash"):
        return "{}::numeric"
    is_opaque = isinstance(field.type, pa.BaseExtensionType) and not _is_numeric(field.type)
    return "{}::text" if is_opaque or pa.types.is_binary(field.type) else "{}"


def _is_numeric(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.OpaqueType) and kind.type_name == "numeric"


def _batches(cursor: dbapi.Cursor, names: list[str]) -> Iterator[list[Values]]:
    for batch in filter(len, cursor.fetch_record_batch()):
        yield [
            Values.of_numerals(column.storage, name) if _is_numeric(column.type) else Values.of(column, name)
            for column, name in zip(batch.columns, names, strict=True)
        ]
