"""The size and speed of a model's SQL, and its distance from `predict`.

Usage: python benchmarks scoring.sql MODEL_FOLDER ROWS.csv
For PostgreSQL too, start it through `scripts/services.py`.
"""

import os
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from harness.processes import REPOSITORY

from tfx_linear.pipeline.commands.export import sql_of
from tfx_linear.pipeline.commands.predict import FileScorer, RowsToScore
from tfx_linear.serving.card import StoredModel

sys.path.append(str(REPOSITORY / "tests"))
from databases import connect, load  # noqa: E402


def measure(engine: str, model: StoredModel, table: pa.Table, expected: np.ndarray) -> str:
    start, sql = time.process_time(), sql_of(model, engine, "data")
    written, seconds = time.process_time() - start, []
    for count in (1, len(table)):
        with closing(connect(engine)) as connection:
            load(engine, connection, table[:count], "data")
            start = time.perf_counter()
            connection.execute(f"CREATE TEMPORARY TABLE scored AS {sql}")
            seconds.append(time.perf_counter() - start)
            found = np.array([row[-1] for row in connection.execute("SELECT * FROM scored").fetchall()], float)
    error = np.max(np.abs(found - expected) / np.maximum(np.abs(expected), 1))
    return (
        f"{engine:9} {len(sql) / 1e6:.2f} MB, written in {written:.1f} s; one row {seconds[0]:.2f} s, "
        f"{len(table):,} rows {seconds[1]:.1f} s; largest relative error {error:.0e}"
    )


def main(folder: Path, path: Path) -> None:
    model = StoredModel(folder)
    scorer = FileScorer(model, RowsToScore.of(path), model.encoding.layout.origin.csv)
    expected = pa.Table.from_batches([batch.answers for batch in scorer.batches()])[-1].to_numpy()
    print(f"{model.encoding.dense_count + model.encoding.sparse_count:,} weights")
    for engine in ["duckdb", "sqlite", *["postgres"] * ("TFX_LINEAR_TEST_POSTGRES" in os.environ)]:
        print(measure(engine, model, pyarrow.csv.read_csv(path), expected), flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
