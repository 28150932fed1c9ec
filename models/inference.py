"""The covariance of an unpenalised linear or logistic fit, with R's choice of terms.

A row's weight is its precision, as in weighted least squares and in a GLM with variance weights.
"""

import numpy as np
from scipy.linalg import cho_solve

from tfx_linear.models.convergence import promise, zero
from tfx_linear.models.curvature import is_small, measure
from tfx_linear.models.families import family_of
from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.passes import MAX_GRAM_COLUMNS_WITH_SPARSE
from tfx_linear.models.results import Inference
from tfx_linear.spec.keys import ModelSpec

# Of a term's variance: with less than this left unexplained by earlier terms, the rest is rounding.
_DETERMINED = 1e-10


class NoInference(Exception):
    """Why standard errors would be invalid."""


def objection(model: ModelSpec) -> str:
    """What rules standard errors out before any row is seen, or ""."""
    if not family_of(model).has_standard_errors:
        return "they are given for linear and logistic models only"
    if model.l2 != 0 or model.l1:
        return "a penalty biases the coefficients; set model.l2 and model.l1 to 0 to get them"
    if model.class_weight != "none":
        return "class weights bias the coefficients"
    return ""


def infer(objective: Objective, point: Point) -> tuple[np.ndarray, Inference]:
    """The same model with its dropped and reference terms at 0, and the covariance of that."""
    data, census = objective.data, objective.data.census
    layout = census.layout
    if not data.passes.gram_is_whole and not is_small(objective):
        raise NoInference(f"the terms are too many (words, or more than {MAX_GRAM_COLUMNS_WITH_SPARSE:,})")
    hessian = measure(objective, point.weights, every_row=True).matrices[0]
    origin = np.concatenate([[0], census.origin.dense, np.zeros(layout.terms.sparse)])
    references = [1 + layout.terms.dense + slot.start for slot in layout.slots]
    candidates = np.setdiff1d(np.flatnonzero((objective.sample.mean_squares[:, 0] > 0) | (origin != 0)), references)
    kept, lower = _independent_columns(hessian, candidates)
    inverse = cho_solve((lower, True), np.eye(len(kept)))

    weights, others = np.zeros_like(point.weights), point.weights.copy()
    others[kept] = 0
    correction = np.zeros_like(weights)
    correction[kept] = -inverse @ point.gradient[kept]
    unbounded = _unbounded_columns(objective, point, correction, origin) if data.passes.classes else []
    weights[kept] = point.weights[kept] + inverse @ (hessian[kept] @ others)
    dropped = np.setdiff1d(candidates, kept)
    ceiling = point.objective * (1 + promise(objective)) + zero(objective)
    if len(dropped) and objective.at(weights).objective > ceiling:
        raise NoInference("some terms differ so little from others that the errors are lost in rounding")

    freedom = None if data.passes.classes else float(census.rows - len(kept))
    if freedom is not None and freedom <= 0:
        raise NoInference("there are no more rows than terms")
    covariance = np.zeros_like(hessian)
    covariance[np.ix_(kept, kept)] = inverse * (
        2 * point.objective / freedom if freedom else 1 / objective.sample.weight
    )
    # The blocks' intercept is the score at their origin.
    covariance[0] -= origin @ covariance
    covariance[:, 0] -= covariance @ origin
    as_terms = (dropped - 1).tolist(), [column - 1 for column in references]
    return weights, Inference(covariance, *as_terms, freedom, unbounded)


def _independent_columns(gram: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cholesky's method without pivoting, which passes over each column that the earlier ones determine."""
    gram = gram[np.ix_(candidates, candidates)]
    lower, kept = np.zeros_like(gram), []
    for column in range(len(gram)):
        rest = gram[column:, column] - lower[column:, :column] @ lower[column, :column]
        if rest[0] > _DETERMINED * gram[column, column]:
            lower[column:, column] = rest / np.sqrt(rest[0])
            kept.append(column)
    return candidates[kept], lower[np.ix_(kept, kept)]


def _unbounded_columns(objective: Objective, point: Point, newton_step: np.ndarray, origin: np.ndarray) -> list[int]:
    """At a true optimum Newton's step moves no score. Towards one at infinity, it moves some by about 1.

    The rows that move have no curvature left, so the other columns' errors are those of a fit without these rows.
    """
    _, moved = objective.data.total("extremes", point.weights, newton_step)
    if not moved.any():
        return []
    step = newton_step[:, 0].copy()
    step[0] -= origin @ step
    bulk, squares = objective.sample.bulk_squares[:, 0], objective.sample.mean_squares[:, 0]
    return np.flatnonzero(
        np.abs(step) * np.sqrt(np.where(bulk < squares, bulk, np.maximum(squares, 1))) > 1e-3
    ).tolist()
