"""Real engines, each of which runs a query over an Arrow table."""

import os
import sqlite3
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pytest

ENGINES = ["duckdb", "sqlite", pytest.param("postgres", marks=pytest.mark.services)]
_TYPES = {
    pa.types.is_floating: "DOUBLE PRECISION",
    pa.types.is_integer: "BIGINT",
    pa.types.is_decimal: "NUMERIC(18, 4)",
    pa.types.is_boolean: "BOOLEAN",
    pa.types.is_date: "DATE",
    pa.types.is_timestamp: "TIMESTAMP",
    pa.types.is_time: "TIME",
    pa.types.is_duration: "INTERVAL",
}


def answer(engine, sql, table, name="data"):
    table = pa.Table.from_pandas(table, preserve_index=False) if isinstance(table, pd.DataFrame) else table
    with closing(connect(engine)) as connection:
        load(engine, connection, table, name)
        cursor = connection.execute(sql)
        return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def load(engine, connection, table, name):
    if engine == "duckdb":
        connection.register("arrow", table)
        connection.execute(f"CREATE TABLE {_quoted(name)} AS FROM arrow")
        return
    types = (next((kind for test, kind in _TYPES.items() if test(one.type)), "TEXT") for one in table.schema)
    columns = ", ".join(f"{_quoted(column)} {kind}" for column, kind in zip(table.column_names, types, strict=True))
    connection.execute(f"CREATE TEMPORARY TABLE {_quoted(name)} ({columns})")
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    if engine == "sqlite":
        plain = ([one if isinstance(one, int | float | None) else str(one) for one in row] for row in rows)
        connection.executemany(f"INSERT INTO {_quoted(name)} VALUES ({', '.join('?' * table.num_columns)})", plain)
        return
    with connection.cursor().copy(f"COPY {_quoted(name)} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def connect(engine):
    if engine == "sqlite":
        return sqlite3.connect(":memory:")
    if engine == "duckdb":
        import duckdb

        return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    if not (address := os.environ.get("TFX_LINEAR_TEST_POSTGRES")):
        pytest.skip("needs `scripts/test --services`")
    import psycopg

    return psycopg.connect(address)


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'
