"""Real engines, each of which runs a query over an Arrow table."""

import os
import sqlite3
import uuid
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


class Warehouse:
    """A database with the table `churn`, for `data.sql`. On PostgreSQL, it has a user and a schema of its own."""

    def __init__(self, engine, folder):
        self.engine, self.name = engine, f"u{uuid.uuid4().hex[:12]}"
        if engine == "sqlite":
            self.url = f"sqlite:///{folder / 'warehouse.db'}"
            self._connection = sqlite3.connect(folder / "warehouse.db", isolation_level=None)
            return
        self._connection = connect(engine)
        self._connection.autocommit = True
        self.run(f"CREATE USER {self.name}", f"CREATE SCHEMA AUTHORIZATION {self.name}", f"SET ROLE {self.name}")
        self.rotate_password()

    def rotate_password(self):
        self.password = f"{uuid.uuid4().hex}/@:+"
        self.run(f"ALTER USER {self.name} PASSWORD '{self.password}'")
        self.url = f"postgresql://{self.name}:{self.password}@{os.environ['TFX_LINEAR_TEST_POSTGRES'].split('@')[1]}"

    def run(self, *statements):
        return [self._connection.execute(statement) for statement in statements][-1]

    def add(self, frame):
        load(self.engine, self._connection, pa.Table.from_pandas(frame, preserve_index=False), "added")
        table = "CREATE TABLE IF NOT EXISTS churn AS SELECT * FROM added LIMIT 0"
        self.run(table, "INSERT INTO churn SELECT * FROM added", "DROP TABLE added")

    def data(self, query="select * from churn", **sql):
        return {"sql": {"url": self.url, "query": query} | sql, "label": "churn"}

    def close(self):
        self._connection.close()


on_sqlite = pytest.mark.parametrize("warehouse", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize(
    "warehouse", [pytest.param("postgres", marks=pytest.mark.services)], indirect=True
)
