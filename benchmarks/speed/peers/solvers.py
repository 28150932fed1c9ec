"""The peers of a fit. Each gets its features before the clock starts, in the form that it likes best."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np
import scipy.sparse
from inputs.features import VOCABULARY, Arrays, word_lists

from speed.fits.problems import POWERS, Problem

_FINE = (1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 3e-7, 1e-7)
_MOST_WEIGHTS_TO_FACTORISE = 2000


@dataclass(frozen=True)
class Solver:
    name: str
    estimator: str  # As module:class, so that a process imports one library alone.
    parameters: dict[str, Any]
    features: Callable[[Arrays], Any]
    tolerances: tuple[float, ...]  # The loosest first.
    tolerance_key: str = "tol"

    def make(self, tolerance: float) -> Any:
        return resolve_name(self.estimator)(**self.parameters, **{self.tolerance_key: tolerance})


def dense32(data: Arrays) -> np.ndarray:
    return data["dense"].astype(np.float32)


def dense64(data: Arrays) -> np.ndarray:
    return data["dense"].astype(np.float64)


def by_rows(data: Arrays) -> np.ndarray | scipy.sparse.csr_matrix:
    if "words" in data:
        words, starts = word_lists(data["words"])
        return scipy.sparse.csr_matrix((np.ones(len(words)), words, starts), (len(starts) - 1, VOCABULARY))
    if not (codes := data["categories"]).size:
        return dense64(data) if data["dense"].all() else scipy.sparse.csr_matrix(dense64(data))
    ones = np.ones(codes.size), codes.ravel(), np.arange(0, codes.size + 1, codes.shape[1])
    return scipy.sparse.hstack([scipy.sparse.csr_matrix(part) for part in (dense64(data), ones)], format="csr")


def by_columns(data: Arrays) -> np.ndarray | scipy.sparse.csc_matrix:
    matrix = by_rows(data)
    return matrix.tocsc() if scipy.sparse.issparse(matrix) else np.asfortranarray(matrix)


def for_glum(data: Arrays) -> Any:
    import tabmat

    if not data["categories"].size:
        return by_columns(data)
    categories = [tabmat.CategoricalMatrix(slot - slot.min()) for slot in data["categories"].T]
    return tabmat.SplitMatrix([tabmat.DenseMatrix(np.asfortranarray(data["dense"])), *categories])


def solvers(problem: Problem, data: Arrays) -> list[Solver]:
    """The likely winner first, because a fit is stopped once it has lost."""
    strength = (problem.l1 + problem.l2) * len(data["label"])
    if problem.model == "softmax":
        return list(_softmax(strength, data))
    if problem.model == "svm":
        return list(_hinge(strength))
    if problem.model == "linear":
        return [_glum(problem, "normal", 1, 0.01, 1e-4), *_ridge(strength)]
    if problem.model in POWERS:
        return [_glum(problem, f"tweedie ({POWERS[problem.model]})" if problem.model == "tweedie" else problem.model)]
    glum = _glum(problem, "binomial")
    if problem.l1:
        others = list(_lasso(problem, strength))
        return [*others, glum] if "words" in data else [glum, *others]
    return [glum, *(_logistic(name, strength, by_rows, _FINE) for name in ("newton-cholesky", "newton-cg", "lbfgs"))]


def _glum(problem: Problem, family: str, *tolerances: float) -> Solver:
    alpha, link = problem.l1 + problem.l2, "log" if problem.model in POWERS else "auto"
    parameters = {"family": family, "link": link, "alpha": alpha, "l1_ratio": problem.l1 / alpha, "max_iter": 1000}
    tolerances = tolerances or (1, 0.3, 0.1, 0.03, 0.01, 3e-3, *_FINE)
    return Solver("glum", "glum:GeneralizedLinearRegressor", parameters, for_glum, tolerances, "gradient_tol")


def _logistic(name: str, strength: float, features: Callable[[Arrays], Any], tolerances: tuple[float, ...]) -> Solver:
    parameters = {"solver": name, "C": 1 / strength, "max_iter": 10_000}
    title = f"scikit-learn {name} on {features.__name__}"
    return Solver(title, "sklearn.linear_model:LogisticRegression", parameters, features, tolerances)


def _softmax(strength: float, data: Arrays) -> Iterator[Solver]:
    is_small = data["dense"].shape[1] * (data["label"].max() + 1) <= _MOST_WEIGHTS_TO_FACTORISE
    for name in ["newton-cg", "lbfgs", *["newton-cholesky"] * int(is_small)]:
        for features in (dense32, dense64):
            yield _logistic(name, strength, features, (0.01, 3e-3, *_FINE) if is_small else _FINE[2:])


def _ridge(strength: float) -> Iterator[Solver]:
    for name in ("sparse_cg", "lsqr"):
        parameters = {"alpha": strength, "solver": name}
        yield Solver(f"scikit-learn {name}", "sklearn.linear_model:Ridge", parameters, by_rows, (0.1, 0.01, *_FINE))


def _lasso(problem: Problem, strength: float) -> Iterator[Solver]:
    for scaling in (10, 100):
        parameters = {"solver": "liblinear", "l1_ratio": 1}
        yield _liblinear("sklearn.linear_model:LogisticRegression", parameters, strength, scaling, *_FINE)
    parameters = {"alpha": problem.l1, "max_iter": 100}
    yield Solver("skglm", "skglm:SparseLogisticRegression", parameters, by_columns, (0.01, 3e-3, *_FINE))


def _hinge(strength: float) -> Iterator[Solver]:
    for scaling in (5, 3, 10):
        yield _liblinear("sklearn.svm:LinearSVC", {"loss": "hinge"}, strength, scaling, *_FINE[:3])


def _liblinear(estimator: str, parameters: dict[str, Any], strength: float, scaling: int, *fine: float) -> Solver:
    """It penalises the intercept. A larger constant feature weakens that, and slows it down."""
    parameters = parameters | {"C": 1 / strength, "intercept_scaling": scaling, "max_iter": 10**5, "random_state": 0}
    tolerances = (0.1, 0.03, 0.01, 3e-3, *fine)
    return Solver(f"LIBLINEAR with intercept_scaling {scaling}", estimator, parameters, by_rows, tolerances)
