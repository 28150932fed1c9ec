"""Time the ingestion of each source beside its library's plain read plus the typing of the same rows from Parquet.

Example: TFX_LINEAR_SERVICES=postgres,s3 python3 scripts/services.py .venv/bin/python benchmarks/sources.py
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from adbc_driver_postgresql import dbapi as postgresql
from adbc_driver_sqlite import dbapi as sqlite
from deltalake import DeltaTable, write_deltalake
from reading import write_table

from tfx_linear.data.ingest.ingestion import ingest
from tfx_linear.spec.keys import DataSpec, FeaturesSpec
from tfx_linear.spec.urls import Url, UrlParts
from tfx_linear.store.remote import located

QUERY = "select * from benchmark"

type Case = tuple[str, dict[str, Any], Callable[[], object]]  # Its name, its keys of `data`, and its plain read.


def read_query(connect: Callable[[], Any]) -> pa.Table:
    with connect() as connection, connection.cursor() as cursor:
        return cursor.execute(QUERY).fetch_arrow_table()


def database(name: str, url: str, connect: Callable[[], Any], table: pa.Table) -> Case:
    with connect() as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("benchmark", table, "replace")
        connection.commit()
    return name, {"sql": {"url": url, "query": QUERY}}, partial(read_query, connect)


def loose_database(path: Path, table: pa.Table) -> Case:
    """With a column of digits as text, and one of numbers among which every hundredth cell is a text."""
    codes = pa.array([f"{row % 50:05}" for row in range(len(table))])
    table = table.set_column(0, "code", codes)
    case = database("SQLite, loose", f"sqlite:///{path}", partial(sqlite.connect, str(path)), table)
    with sqlite.connect(str(path)) as connection, connection.cursor() as cursor:
        cursor.execute(f"""update benchmark set "{table.column_names[1]}" = 'NA' where rowid % 100 = 0""")
        connection.commit()
    return case


def objects(address: str, table: pa.Table) -> Iterator[Case]:
    parts = UrlParts.of(address)
    for name, write, read in [
        ("parquet", pq.write_table, partial(pq.read_table, pre_buffer=True)),
        ("csv", pyarrow.csv.write_csv, pyarrow.csv.read_csv),
    ]:
        path = located(url := Url.of(str(parts._replace(place=f"{parts.place}/benchmark.{name}"))))
        with path.filesystem.open_output_stream(path.key) as file:
            write(table, file)
        yield f"S3, {name}", {"path": url}, lambda path=path, read=read: read(path.filesystem.open_input_file(path.key))
    path = located(url := Url.of(str(parts._replace(place=f"{parts.place}/benchmark"))))
    options = {"storage_options": path.storage_options()}
    write_deltalake(str(path), table, mode="overwrite", **options)
    yield "S3, Delta", {"path": url}, lambda: DeltaTable(str(path), **options).to_pyarrow_table(engine="datafusion")


def cases(table: pa.Table, folder: Path) -> Iterator[Case]:
    yield database("SQLite", f"sqlite:///{folder}/rows.db", partial(sqlite.connect, f"{folder}/rows.db"), table)
    yield loose_database(folder / "loose.db", table)
    if address := os.environ.get("TFX_LINEAR_TEST_POSTGRES"):
        yield database("PostgreSQL", address, partial(postgresql.connect, address), table)
    if address := os.environ.get("TFX_LINEAR_TEST_S3"):
        yield from objects(address, table)


def ingest_cold(**keys: Any) -> None:
    with TemporaryDirectory() as cache:
        ingest(DataSpec(label="y", **keys), FeaturesSpec(), "logistic", seed=0, cache=Path(cache))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300_000, help="of 20 numbers, 10 categories and a label")
    parser.add_argument("--repeats", type=int, default=3, help="the quickest counts")
    parser.add_argument("--cpu", action="store_true", help="this process's CPU time, for a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter

    def seconds(work: Callable[[], object]) -> float:
        times = []
        for _ in range(arguments.repeats):
            start = clock()
            work()
            times.append(clock() - start)
        return min(times)

    with TemporaryDirectory() as name:
        folder = Path(name)
        write_table("table", arguments.rows, folder / "rows.csv")
        pq.write_table(table := pyarrow.csv.read_csv(folder / "rows.csv"), typed := folder / "rows.parquet")
        typing = seconds(partial(ingest_cold, path=typed)) - seconds(partial(pq.read_table, typed))
        print(f"{arguments.rows:,} rows. Typing takes {typing:.2f} s.")
        print(f"{'source':<14}{'plain':>7}{'ours':>7}{'ratio':>7}")
        for source, keys, read in cases(table, folder):
            plain, ours = seconds(read), seconds(partial(ingest_cold, **keys))
            print(f"{source:<14}{plain:>7.2f}{ours:>7.2f}{ours / (plain + typing):>7.2f}", flush=True)


if __name__ == "__main__":
    main()
