"""Peak memory of a streamed fit at ten times the rows, and its result beside a fit in memory.

Usage: python benchmarks speed.fits.streaming [ROWS]
"""

import json
import sys
from collections.abc import Iterator

import numpy as np
from harness.processes import measure, module
from inputs import tables

from tfx_linear import models
from tfx_linear.spec.keys import ModelSpec, TrainSpec

CHUNK_ROWS = 50_000
LEVELS = np.array(tables.LEVELS)
TERMS = models.Design(tables.NUMBERS, int(LEVELS.sum()))


def chunks(rows: int) -> Iterator[models.Rows]:
    random = np.random.default_rng(0)
    truth = models.Weights(0.4 * random.normal(size=(TERMS.count, 1)), np.zeros(1))
    for _ in range(rows // CHUNK_ROWS):
        categories = random.integers(0, LEVELS, (CHUNK_ROWS, len(LEVELS))) + np.cumsum(LEVELS) - LEVELS
        label = np.zeros(CHUNK_ROWS)
        chunk = models.Rows(random.normal(size=(CHUNK_ROWS, TERMS.dense)), categories.astype(np.int32), label)
        label[:] = models.row_scores(chunk, truth)[:, 0] > random.logistic(size=CHUNK_ROWS)
        yield chunk


def fit(rows: int, memory: str) -> dict[str, float]:
    result = models.fit(
        chunks(rows), TERMS, ["no", "yes"], ModelSpec(type="logistic", l2=1e-5), TrainSpec(memory=memory)
    )
    return {"seconds": result.seconds, "objective": result.objective}


def main(rows: int) -> None:
    for count, memory in ((rows, "64MB"), (10 * rows, "64MB"), (10 * rows, "1TB")):
        result = measure(*module("speed.fits.streaming", count, memory))
        print(
            f"{count:>12,} rows, train.memory {memory:>4}: peak {1000 * result.gigabytes:,.0f} MB, "
            f"{result.answer['seconds']:.1f} s, objective {result.answer['objective']:.12f}"
        )


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(json.dumps(fit(int(sys.argv[1]), sys.argv[2])))
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 500_000)
