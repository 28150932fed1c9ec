"""One fit of ours in a new process, so that tracing counts. Usage: fits_ours.py PROBLEM FEATURES.npz [auto|pass]"""

import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import tensorflow as tf
from fits_problems import PROBLEMS, VOCABULARY, Problem, objective, word_lists

from tfx_linear.models import Design, Rows, Words, aligned, family_of, fit, join_workers
from tfx_linear.models.design.block_store import BlockStore
from tfx_linear.models.design.dataset import Subset
from tfx_linear.models.design.loader import Loader
from tfx_linear.models.objective import Objective
from tfx_linear.models.penalty import Penalty
from tfx_linear.spec.keys import ModelSpec, TrainSpec

CHUNK_ROWS = 65_536


def as_chunks(data: dict[str, np.ndarray]) -> tuple[list[Rows], Design]:
    if "words" in data:
        words = Words(*word_lists(data["words"]))
        return [Rows(data["dense"], data["categories"], data["label"], words=words)], Design(0, VOCABULARY)
    starts = range(0, len(data["label"]), CHUNK_ROWS)
    chunks = [Rows(**{name: array[start : start + CHUNK_ROWS] for name, array in data.items()}) for start in starts]
    # In the form that the Trainer gives them, as each peer gets its own.
    chunks = [replace(chunk, dense=aligned(chunk.dense)) for chunk in chunks]
    return chunks, Design(data["dense"].shape[1], int(data["categories"].max(initial=-1)) + 1)


def time_fit(problem: Problem, data: dict[str, np.ndarray], l2: float | str) -> dict[str, object]:
    chunks, terms = as_chunks(data)
    classes = [str(number) for number in range(problem.classes)]
    model = ModelSpec(type=problem.model, l2=l2, l1=problem.l1)
    start = time.perf_counter()
    result = fit(iter(chunks), terms, classes, model, TrainSpec(device="cpu"))
    return {
        "seconds": time.perf_counter() - start,
        "objective": objective(problem, data, result.weights.coefficients, result.weights.intercept),
        "converged": result.converged,
        "iterations": result.iterations,
        "l2": result.l2,
    }


def time_pass(problem: Problem, data: dict[str, np.ndarray]) -> dict[str, object]:
    """The objective and its gradient, beside what the machine can read and multiply."""
    (chunks, terms), classes, train = as_chunks(data), problem.classes, TrainSpec(device="cpu")
    workers, family = join_workers(train), family_of(ModelSpec(type=problem.model, l2=problem.l2))
    with closing(BlockStore(workers.local_devices, 2**40, None)) as store:
        subset = Subset(Loader(terms, family, classes, train).load(chunks, store, workers))
        goal = Objective(subset, np.ones(classes), Penalty.of(terms, problem.l2))
        seconds = best_time(lambda: goal.total("evaluate", goal.constant_weights()))
        blocks = [store.get(number) for number in range(len(store.lengths))]
        # Both products read the whole block.
        read = 2 * sum(block.dense.numpy().nbytes + block.entries.numpy().nbytes for block in blocks)
    cells = data["dense"].size + sum(len(block.entries) for block in blocks)
    return {
        "seconds": seconds,
        "bytes_per_second": read / seconds,
        "flops": 4 * cells * goal.outputs / seconds,
        "machine_bytes_per_second": memory_bandwidth(),
        "machine_flops": product_rate(goal.layout.dense_type),
    }


def memory_bandwidth() -> float:
    parts = [np.ones(2**23, np.int64) for _ in range(16)]
    with ThreadPoolExecutor() as pool:
        return sum(part.nbytes for part in parts) / best_time(lambda: list(pool.map(np.max, parts)))


def product_rate(dtype: str, size: int = 2048) -> float:
    square = np.ones((size, size), dtype)
    tensor = tf.constant(square)
    return 2 * size**3 / min(best_time(lambda: tensor @ tensor), best_time(lambda: square @ square))


def best_time(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(5))


if __name__ == "__main__":
    chosen, arrays, mode = PROBLEMS[sys.argv[1]], dict(np.load(sys.argv[2])), "".join(sys.argv[3:])
    print(json.dumps(time_pass(chosen, arrays) if mode == "pass" else time_fit(chosen, arrays, mode or chosen.l2)))
