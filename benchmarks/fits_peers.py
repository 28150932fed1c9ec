"""Each peer's solvers, each at the loosest tolerance that reaches the target objective.

Runs in the peers' own venv. Their features are built before the clock starts, in the form that each likes best.

    fits_peers.py PROBLEM FEATURES.npz TARGET        finds the fastest fit
    fits_peers.py PROBLEM FEATURES.npz SOLVER TOL    repeats one
"""

import json
import multiprocessing
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import glum
import numpy as np
import scipy.sparse
import sklearn
import tabmat
from fits_problems import POWERS, PROBLEMS, VOCABULARY, Problem, objective, word_lists
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

Arrays = dict[str, np.ndarray]
LONGEST_SECONDS = 120
SKLEARN = f"scikit-learn {sklearn.__version__}"
GLUM = f"glum {glum.__version__}"


@dataclass(frozen=True)
class Solver:
    name: str
    make: Callable[..., Any]  # From `tol`, an estimator.
    features: Callable[[Arrays], Any]
    tolerances: tuple[float, ...]


def dense32(data: Arrays) -> np.ndarray:
    return data["dense"]


def dense64(data: Arrays) -> np.ndarray:
    return data["dense"].astype(np.float64)


def one_hot(data: Arrays) -> scipy.sparse.csr_matrix:
    if "words" in data:
        words, starts = word_lists(data["words"])
        return scipy.sparse.csr_matrix((np.ones(len(words)), words, starts), (len(starts) - 1, VOCABULARY))
    codes = data["categories"]
    parts = [scipy.sparse.csr_matrix(dense64(data))]
    if codes.size:
        starts = np.arange(0, codes.size + 1, codes.shape[1])
        parts.append(scipy.sparse.csr_matrix((np.ones(codes.size), codes.ravel(), starts)))
    return scipy.sparse.hstack(parts, format="csr")


def split_matrix(data: Arrays) -> tabmat.SplitMatrix:
    categories = [tabmat.CategoricalMatrix(slot - slot.min()) for slot in data["categories"].T]
    return tabmat.SplitMatrix([tabmat.DenseMatrix(np.asfortranarray(data["dense"])), *categories])


def glm(tol: float, l1_ratio: float = 0, **settings: Any) -> glum.GeneralizedLinearRegressor:
    return glum.GeneralizedLinearRegressor(l1_ratio=l1_ratio, gradient_tol=tol, max_iter=1000, **settings)


def solvers(problem: Problem, rows: int) -> Iterator[Solver]:
    """The likely winner first, because a fit is stopped once it has lost."""
    alpha = problem.l1 + problem.l2
    strength = alpha * rows
    logistic = partial(LogisticRegression, C=1 / strength, max_iter=10_000)
    fine = (1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 3e-7, 1e-7)
    if problem.model == "softmax":
        for name, features in (("newton-cg", dense32), ("newton-cg", dense64), ("lbfgs", dense32)):
            yield Solver(f"{SKLEARN} {name}, {features.__name__}", partial(logistic, solver=name), features, fine[2::2])
    elif problem.model in POWERS:
        family = glum.TweedieDistribution(POWERS["tweedie"]) if problem.model == "tweedie" else problem.model
        make = partial(glm, family=family, link="log", alpha=alpha, l1_ratio=problem.l1 / alpha)
        yield Solver(GLUM, make, split_matrix, (1.0, 0.3, 0.1, 0.03, 0.01, 3e-3, *fine))
    elif problem.model == "logistic":
        yield Solver(GLUM, partial(glm, family="binomial", alpha=problem.l2), split_matrix, (0.1, 0.01, *fine))
        for name in ("newton-cholesky", "newton-cg", "lbfgs"):
            yield Solver(f"{SKLEARN} {name}", partial(logistic, solver=name), one_hot, fine)
    elif problem.model == "linear":
        yield Solver(GLUM, partial(glm, family="normal", alpha=problem.l2), split_matrix, (1.0, 0.01, 1e-4))
        for name in ("sparse_cg", "lsqr"):
            yield Solver(f"{SKLEARN} {name}", partial(Ridge, alpha=strength, solver=name), one_hot, (0.1, 0.01, *fine))
    else:
        # LIBLINEAR penalises the intercept. A larger constant feature weakens that, and slows it down.
        for scaling in (5, 3, 10):
            svc = partial(
                LinearSVC, loss="hinge", C=1 / strength, intercept_scaling=scaling, max_iter=10**5, random_state=0
            )
            yield Solver(f"LIBLINEAR, intercept_scaling {scaling}", svc, one_hot, (0.1, 0.03, 0.01, *fine[:3]))


def fit_once(problem: Problem, data: Arrays, solver: Solver, tolerance: float, pipe: Connection) -> None:
    features, estimator = solver.features(data), solver.make(tol=tolerance)
    pipe.send("started")
    start = time.perf_counter()
    estimator.fit(features, data["label"], sample_weight=data.get("weight"))
    pipe.send(time.perf_counter() - start)
    pipe.send(objective(problem, data, np.atleast_2d(estimator.coef_).T, estimator.intercept_))


def attempt(problem: Problem, data: Arrays, solver: Solver, tolerance: float, limit: float) -> dict[str, Any] | None:
    """None if the fit takes longer than the limit."""
    here, there = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(
        target=fit_once, args=(problem, data, solver, tolerance, there)
    )
    process.start()
    there.close()
    try:
        here.recv()
        return {"seconds": here.recv(), "objective": here.recv()} if here.poll(limit) else None
    finally:
        process.kill()
        process.join()


def fastest(problem: Problem, data: Arrays, target: float) -> dict[str, Any]:
    best: dict[str, Any] = {}
    for solver in solvers(problem, len(data["label"])):
        for tolerance in solver.tolerances:
            result = attempt(problem, data, solver, tolerance, best.get("seconds", LONGEST_SECONDS))
            if result is None:
                break
            if result["objective"] <= target:
                best = {"solver": solver.name, "tol": tolerance, **result}
                break
    return best


def repeat(problem: Problem, data: Arrays, name: str, tolerance: float) -> dict[str, Any] | None:
    (solver,) = (solver for solver in solvers(problem, len(data["label"])) if solver.name == name)
    return attempt(problem, data, solver, tolerance, 10 * LONGEST_SECONDS)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    chosen, arrays, number = PROBLEMS[sys.argv[1]], dict(np.load(sys.argv[2])), float(sys.argv[-1])
    print(json.dumps(repeat(chosen, arrays, sys.argv[3], number) if sys.argv[4:] else fastest(chosen, arrays, number)))
