"""Time cold and warm ingestion of some tables, each in a process of its own, with its peak memory.

Example: python benchmarks/reading.py table:1000000 wide:20000 category:1000000 my_table.csv

With --formats, each table is saved in every format, and ingested beside its library's plain read. The cost of typing
is what ingestion adds to the plain read of the same rows as CSV, for text, or as Parquet. The ratio, ingestion over
the plain read plus that cost, should stay under 1.5. These are CPU seconds, the least of three tries.

Example: python benchmarks/reading.py --formats table:100000
"""

import argparse
import bz2
import gzip
import lzma
import resource
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.feather
import pyarrow.json
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

from tfx_linear.data.ingest.ingestion import ingest
from tfx_linear.data.schema.layout import Ingested
from tfx_linear.spec.keys import DataSpec, FeaturesSpec

# The number columns, and the distinct values of each category column.
SHAPES = {
    "table": (20, [3, 5, 8, 12, 20, 30, 50, 100, 200, 500]),
    "wide": (2000, []),
    "category": (5, [100_000]),
}
CHUNK_CELLS = 5_000_000


def write_table(shape: str, rows: int, path: Path) -> None:
    numbers, categories = SHAPES[shape]
    rng, step = np.random.default_rng(0), CHUNK_CELLS // (numbers + len(categories))
    with path.open("wb") as file:
        for start in range(0, rows, step):
            size = min(step, rows - start)
            columns = {f"n{index}": (rng.normal(size=size) * 50).round(4) for index in range(numbers)}
            for index, count in enumerate(categories):
                codes = pa.array(rng.integers(count, size=size)).cast(pa.string())
                columns[f"c{index}"] = pc.binary_join_element_wise("v", codes, "")
            options = pyarrow.csv.WriteOptions(include_header=start == 0, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(columns | {"y": rng.integers(2, size=size)}), file, options)


def ingest_into(path: Path, cache: str) -> Ingested:
    return ingest(DataSpec(path=path, label="y"), FeaturesSpec(), "logistic", seed=0, cache=Path(cache))


def save_in_formats(csv: Path, folder: Path) -> dict[str, Callable[[Path], object]]:
    """Each one's plain read, by the name that it is saved under. CSV and Parquet lead their kinds."""
    text, table = csv.read_bytes(), pyarrow.csv.read_csv(csv)
    (folder / "t.csv").write_bytes(text)
    (folder / "t.csv.gz").write_bytes(gzip.compress(text, 1))
    (folder / "t.csv.zst").write_bytes(pa.compress(text, "zstd", asbytes=True))
    (folder / "t.csv.bz2").write_bytes(bz2.compress(text))
    (folder / "t.csv.xz").write_bytes(lzma.compress(text, preset=0))
    with zipfile.ZipFile(folder / "t.csv.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("t.csv", text)
    pq.write_table(table, folder / "t.parquet")
    pyarrow.feather.write_feather(table, folder / "t.feather")
    table.to_pandas().to_json(folder / "t.jsonl", orient="records", lines=True)
    pq.write_to_dataset(table, folder / "partitions", partition_cols=["y"])
    write_deltalake(folder / "delta", table)
    return {
        **dict.fromkeys(["t.csv", "t.csv.gz", "t.csv.zst", "t.csv.bz2"], pyarrow.csv.read_csv),
        "t.csv.xz": lambda path: pyarrow.csv.read_csv(pa.BufferReader(lzma.decompress(path.read_bytes()))),
        "t.csv.zip": lambda path: pyarrow.csv.read_csv(zipfile.ZipFile(path).open("t.csv")),
        "t.parquet": pq.read_table,
        "t.feather": pyarrow.feather.read_table,
        "t.jsonl": pyarrow.json.read_json,
        "partitions": pq.read_table,
        "delta": lambda path: pa.table(DeltaTable(path).scan()),
    }


def cpu_seconds(work: Callable[[str], object]) -> float:
    """`work` gets an empty folder."""
    seconds = []
    for _ in range(3):
        with TemporaryDirectory() as folder:
            start = time.process_time()
            work(folder)
            seconds.append(time.process_time() - start)
    return min(seconds)


def compare_formats(csv: Path) -> Iterator[str]:
    with TemporaryDirectory() as folder:
        for name, read in save_in_formats(csv, Path(folder)).items():
            path = Path(folder, name)
            plain = cpu_seconds(lambda _, read=read, path=path: read(path))
            ours = cpu_seconds(partial(ingest_into, path))
            if name in ("t.csv", "t.parquet"):
                typing = ours - plain
            ratio = ours / (plain + typing)
            yield f"{name:11} read {plain:.2f} s, typing {typing:.2f} s, ingestion {ours:.2f} s, ratio {ratio:.2f}"


def measure(path: Path) -> str:
    seconds = []
    with TemporaryDirectory() as cache:
        for _ in ("cold", "warm"):
            start = time.perf_counter()
            ingested = ingest_into(path, cache)
            seconds.append(time.perf_counter() - start)
    rows = sum(sum(file.rows.values()) for file in ingested.files)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return (
        f"{path.name}: {rows:,} rows, {len(ingested.layout.features):,} features, {path.stat().st_size / 1e6:,.0f} MB;"
        f" cold {seconds[0]:.2f} s, warm {seconds[1]:.2f} s, peak {peak:.2f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", help="a CSV file with the label y, or SHAPE:ROWS such as wide:20000")
    parser.add_argument("--formats", action="store_true", help="compare each format with its library's plain read")
    arguments = parser.parse_args()
    for table in arguments.tables:
        shape, _, rows = table.partition(":")
        with TemporaryDirectory() as folder:
            path = Path(folder, f"{shape}.csv") if shape in SHAPES else Path(table)
            if shape in SHAPES:
                write_table(shape, int(rows), path)
            if arguments.formats:
                print(*compare_formats(path), sep="\n")
                continue
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                print(pool.submit(measure, path).result(), flush=True)


if __name__ == "__main__":
    main()
