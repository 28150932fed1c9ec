"""The covariance of an unpenalised fit, with R's choice of terms.

A row's weight is its precision, as in weighted least squares and in a GLM with variance weights.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve

from tfx_linear.models.design.block_layout import MAX_GRAM_COLUMNS_WITH_SPARSE
from tfx_linear.models.families import Family
from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.penalty import Penalty
from tfx_linear.models.results import Dispersion, Inference
from tfx_linear.models.rows import Design
from tfx_linear.models.sandwich import group_products, row_products
from tfx_linear.models.solvers import plan
from tfx_linear.models.solvers.curvature import DenseHessian, summed_gram
from tfx_linear.models.solvers.journal import Iterate
from tfx_linear.spec.model_types import types_that

# Of a term's variance: with less than this left unexplained by earlier terms, the rest is rounding.
_DETERMINED = 1e-10
_LEAST_JITTER = 1e-16


def objection(family: Family, terms: Design) -> str:
    """What rules standard errors out before any row is seen, or ""."""
    if not family.has_standard_errors:
        return f"they are given for {types_that(lambda kind: kind.has_errors)} models only"
    if Penalty.of(terms):
        return "a term's own penalty biases the coefficients; set features.curves and features.pairs to none"
    if family.model.l2 != 0 or family.model.l1:
        return "a penalty biases the coefficients; set model.l2 and model.l1 to 0 to get them"
    if any(block.order for block in terms.penalties):
        return "features.monotone bounds the coefficients"
    if family.model.class_weight != "none":
        return "class weights bias the coefficients"
    return ""


def infer(objective: Objective, terms: Design, end: Iterate, clustered: bool) -> tuple[np.ndarray, Inference] | str:
    """The same model with its dropped and reference terms at 0, and the covariance of that; or why it has none."""
    layout, point = objective.layout, end.point
    if reason := objection(objective.family, terms) or ("" if end.converged else "the fit has not converged"):
        return reason
    if not layout.gram_is_whole and not plan.is_small(objective):
        return f"the terms are too many (words, or more than {MAX_GRAM_COLUMNS_WITH_SPARSE:,})"
    hessian, offsets = _hessian(objective, point.weights), objective.scales.offsets[:, 0]
    references = [1 + layout.dense + slot.start for slot in layout.slots]
    candidates = np.setdiff1d(np.flatnonzero(objective.scales.is_used), references)
    kept, lower = _independent_columns(hessian, candidates)
    gram, inverse = hessian, cho_solve((lower, True), np.eye(len(kept)))
    if len(kept) < len(candidates) and not objective.loss.quadratic:
        # Rows whose scores run off to infinity lose their curvature, and a term that only they tell apart seems idle.
        even = _hessian(objective, objective.constant_weights())
        more, even_lower = _independent_columns(even, candidates)
        if len(more) > len(kept):
            gram, kept, lower, inverse = even, more, even_lower, _inverse(hessian, more)

    weights, others = np.zeros_like(point.weights), point.weights.copy()
    others[kept] = 0
    correction = np.zeros_like(weights)
    correction[kept] = -inverse @ point.gradient[kept]
    unbounded = [] if objective.loss.quadratic else _unbounded_columns(objective, point, correction)
    weights[kept] = point.weights[kept] + cho_solve((lower, True), gram[kept] @ others)
    dropped = np.setdiff1d(candidates, kept)
    ceiling = point.objective * (1 + objective.tolerance) + objective.zero
    if len(dropped) and objective.at(weights).objective > ceiling:
        return "some terms differ so little from others that the errors are lost in rounding"

    if objective.data.rows <= len(kept) and (objective.family.has_dispersion or _is_robust(objective)):
        return "there are no more rows than terms"
    if _is_robust(objective):
        among_kept, freedom, clusters = _robust(objective, point, kept, inverse, clustered)
    else:
        among_kept, freedom, clusters = _classical(objective, point, kept, inverse)
    if clusters == 1:
        return "clustered errors need training rows of two groups or more"
    covariance = np.zeros_like(hessian)
    covariance[np.ix_(kept, kept)] = among_kept
    # The centred intercept is the score at the centres.
    covariance[0] -= offsets @ covariance
    covariance[:, 0] -= covariance @ offsets
    as_terms = (dropped - 1).tolist(), [column - 1 for column in references]
    return weights, Inference(covariance, *as_terms, freedom, unbounded, clusters)


def dispersion(objective: Objective, weights: np.ndarray, terms: int) -> Dispersion:
    """Its error is measured on the rows, since rare counts are far from having a chi-squared distribution."""
    rows, (total, squares) = objective.data.rows, objective.total("pearson", weights)
    scale = objective.subset.weight / max(rows - terms, 1)
    return Dispersion(float(scale * total), float(scale * np.sqrt(max(squares - total**2 / rows, 0))))


class _Errors(NamedTuple):
    covariance: np.ndarray
    freedom: float | None
    clusters: int | None = None


def _is_robust(objective: Objective) -> bool:
    return objective.family.model.errors == "robust"


def _classical(objective: Objective, point: Point, kept: np.ndarray, inverse: np.ndarray) -> _Errors:
    """dispersion * (X' W X)^-1, where W is the expected curvature. `inverse` is that of the Hessian."""
    if objective.loss.quadratic:
        freedom = float(objective.data.rows - len(kept))
        return _Errors(2 * point.objective / freedom * inverse, freedom)
    if not objective.family.has_classes:
        inverse = _inverse(summed_gram(objective, "expected_information", point.weights), kept)
    if not objective.family.has_dispersion:
        return _Errors(inverse / objective.subset.weight, None)
    scale = dispersion(objective, point.weights, len(kept)).estimate / objective.subset.weight
    return _Errors(scale * inverse, float(objective.data.rows - len(kept)))


def _robust(objective: Objective, point: Point, kept: np.ndarray, inverse: np.ndarray, clustered: bool) -> _Errors:
    """White's HC0; or Liang and Zeger's, times G / (G - 1) * (rows - 1) / (rows - terms) for G groups."""
    rows, among_kept = objective.data.rows, np.ix_(kept, kept)
    if not clustered:
        freedom = float(rows - len(kept)) if objective.family.has_dispersion else None
        return _Errors(inverse @ row_products(objective, point.weights)[among_kept] @ inverse, freedom)
    products, groups = group_products(objective, point.weights)
    correction = groups / max(groups - 1, 1) * (rows - 1) / (rows - len(kept))
    return _Errors(correction * inverse @ products[among_kept] @ inverse, groups - 1.0, groups)


def _hessian(objective: Objective, weights: np.ndarray) -> np.ndarray:
    first = plan.matrix_curvature(objective, weights, every_row=True).first
    assert first
    return first.matrix


def _inverse(matrix: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Of these rows and columns, even if rounding has left them barely definite."""
    size = len(kept)
    return DenseHessian(matrix[np.ix_(kept, kept)], _LEAST_JITTER).solver(np.zeros(size), np.ones(size, bool))(
        np.eye(size)
    )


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


def _unbounded_columns(objective: Objective, point: Point, newton_step: np.ndarray) -> list[int]:
    """At a true optimum Newton's step moves no score. Towards one at infinity, it moves some by about 1.

    The rows that move have no curvature left, so the other columns' errors are those of a fit without these rows.
    """
    _, moved = objective.total("separation", point.weights, newton_step)
    if not moved.any():
        return []
    offsets, squares, inlier_squares, has_outliers, _ = objective.scales
    step = newton_step[:, 0].copy()
    step[0] -= offsets[:, 0] @ step
    sizes = np.sqrt(np.where(has_outliers, inlier_squares, np.maximum(squares, 1)))[:, 0]
    return np.flatnonzero(np.abs(step) * sizes > 1e-3).tolist()
