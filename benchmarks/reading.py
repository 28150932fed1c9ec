"""Time cold and warm ingestion of some tables, each in a process of its own, with its peak memory.

Example: python benchmarks/reading.py table:1000000 wide:20000 category:1000000 my_table.csv
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tfx_linear.data.ingest.ingestion import ingest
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


def measure(path: Path) -> str:
    seconds = []
    with TemporaryDirectory() as cache:
        for _ in ("cold", "warm"):
            start = time.perf_counter()
            ingested = ingest(DataSpec(path=path, label="y"), FeaturesSpec(), "logistic", seed=0, cache=Path(cache))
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
    for table in parser.parse_args().tables:
        shape, _, rows = table.partition(":")
        with TemporaryDirectory() as folder:
            path = Path(folder, f"{shape}.csv") if shape in SHAPES else Path(table)
            if shape in SHAPES:
                write_table(shape, int(rows), path)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                print(pool.submit(measure, path).result(), flush=True)


if __name__ == "__main__":
    main()
