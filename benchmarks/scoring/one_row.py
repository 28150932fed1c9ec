"""Time `load_model(folder).predict` on one row at a time, in a frame of each library.

Each call gets another row. The library's own share is the time that it takes to give the row's columns to Arrow and to
build a frame of the answer. Example: python benchmarks scoring.one_row runs/churn/serving new.csv
"""

import argparse
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from tfx_linear.data.sources.frames import Frame
from tfx_linear.serving import load_model

KINDS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "pyarrow": lambda rows: pa.Table.from_pandas(rows, preserve_index=False),
    "polars": pl.from_pandas,
    "pandas": lambda rows: rows,
}


def milliseconds(work: Callable[[Any], object], frames: Sequence[Any]) -> np.ndarray:
    """Of CPU time, which other programs do not add to."""
    times = []
    for frame in frames:
        began = time.process_time()
        work(frame)
        times.append(time.process_time() - began)
    return 1000 * np.array(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("csv")
    parser.add_argument("--rows", type=int, default=500)
    arguments = parser.parse_args()
    model, table = load_model(arguments.model), pd.read_csv(arguments.csv)
    answer = model.predict(KINDS["pyarrow"](table[:1])).to_batches()

    def convert(native: Any) -> None:
        (frame := Frame(native)).columns()
        frame.answer(answer)

    print(model, "\nframe     median ms   90th percentile   the library's share")
    for name, kind in KINDS.items():
        whole = kind(table)
        rows = range(min(arguments.rows, len(table)))
        total, share = (milliseconds(work, [whole[at : at + 1] for at in rows]) for work in (model.predict, convert))
        print(f"{name:<9} {np.median(total):>9.2f} {np.quantile(total, 0.9):>17.2f} {np.median(share):>21.2f}")


if __name__ == "__main__":
    main()
