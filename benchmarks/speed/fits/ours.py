"""One fit of ours, in a new process so that first calls count. Usage: speed.fits.ours PROBLEM FILE [auto]"""

import json
import sys
import time
from typing import Literal

import numpy as np
from inputs.features import VOCABULARY, Arrays, word_lists

from speed.fits.problems import PROBLEMS, Problem, objective
from tfx_linear.models import Design, Rows, Words, family_of, fit
from tfx_linear.spec.keys import ModelSpec, TrainSpec

CHUNK_ROWS = 65_536


def as_chunks(data: Arrays) -> tuple[list[Rows], Design]:
    if "words" in data:
        words = Words(*word_lists(data["words"]))
        return [Rows(data["dense"], data["categories"], data["label"], words=words)], Design(0, VOCABULARY)
    starts = range(0, len(data["label"]), CHUNK_ROWS)
    chunks = [Rows(**{name: array[start : start + CHUNK_ROWS] for name, array in data.items()}) for start in starts]
    return chunks, Design(data["dense"].shape[1], int(data["categories"].max(initial=-1)) + 1)


def class_names(model: ModelSpec, data: Arrays) -> list[str]:
    return list(map(str, range(int(data["label"].max()) + 1))) if family_of(model).has_classes else []


def time_fit(problem: Problem, data: Arrays, l2: float | Literal["auto"]) -> dict[str, object]:
    model, train = ModelSpec(type=problem.model, l2=l2, l1=problem.l1), TrainSpec(device="cpu", **problem.train)
    (chunks, terms), classes = as_chunks(data), class_names(model, data)
    start = time.perf_counter()
    result = fit(iter(chunks), terms, classes, model, train)
    return {
        "seconds": time.perf_counter() - start,
        "objective": objective(problem, data, result.weights.coefficients, result.weights.intercept),
        "converged": result.converged,
        "iterations": result.iterations,
        "method": result.method,
        "l2": result.l2,
    }


if __name__ == "__main__":
    chosen = PROBLEMS[sys.argv[1]]
    print(json.dumps(time_fit(chosen, dict(np.load(sys.argv[2])), "auto" if sys.argv[3:] else chosen.l2)))
