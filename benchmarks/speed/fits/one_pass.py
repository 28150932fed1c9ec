"""One pass for the objective and its gradient, beside what the machine can read and multiply.

Usage: python benchmarks speed.fits.one_pass [PROBLEM ...]
"""

import sys
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
from harness.work import Work
from threadpoolctl import threadpool_limits

from speed.fits.ours import as_chunks, class_names
from speed.fits.problems import PROBLEMS, Problem
from tfx_linear.models import family_of, join_workers
from tfx_linear.models.design.block_store import BlockStore
from tfx_linear.models.design.dataset import Subset
from tfx_linear.models.design.loader import Loader
from tfx_linear.models.objective import Objective
from tfx_linear.models.penalty import Penalty
from tfx_linear.spec.keys import ModelSpec, TrainSpec


def best_time(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=5))


def memory_bandwidth() -> float:
    parts = [np.ones(2**23, np.int64) for _ in range(16)]
    with ThreadPoolExecutor() as pool:
        return sum(part.nbytes for part in parts) / best_time(lambda: list(pool.map(np.max, parts)))


def product_rate(dtype: str, size: int = 2048) -> float:
    square = np.ones((size, size), dtype)
    return 2 * size**3 / best_time(lambda: square @ square)


def report(problem: Problem, work: Work) -> str:
    data, model = dict(np.load(problem.file(work))), ModelSpec(type=problem.model, l2=problem.l2)
    (chunks, terms), classes, train = as_chunks(data), len(class_names(model, data)), TrainSpec(device="cpu")
    workers = join_workers(train)
    with closing(BlockStore(workers.local_devices, 2**40, None)) as store, threadpool_limits(1):  # As in a fit.
        subset = Subset(Loader(terms, family_of(model), classes, train).load(chunks, store, workers))
        goal = Objective(subset, np.ones(classes), Penalty.of(terms, problem.l2))
        seconds = best_time(lambda: goal.total("evaluate", goal.constant_weights()))
        blocks = [store.get(number) for number in range(len(store.lengths))]
    # Both products read the whole block.
    read = 2 * sum(block.dense.nbytes + block.terms.nbytes + block.row_splits.nbytes for block in blocks)
    operations = 4 * goal.outputs * sum(block.dense.size + block.terms.size for block in blocks)
    return (
        f"{seconds * 1e3:.0f} ms: it reads {read / seconds / 1e9:.1f} of {memory_bandwidth() / 1e9:.1f} GB/s, and "
        f"computes {operations / seconds / 1e9:.0f} of {product_rate(goal.layout.dense_type) / 1e9:.0f} GFLOP/s"
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["logistic", "mnist-softmax"]:
        print(f"{name:<16} {report(PROBLEMS[name], Work())}", flush=True)
