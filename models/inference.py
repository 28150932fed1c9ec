"""The covariance of an unpenalised fit, with R's choice of terms.

A row's weight is its precision, as in weighted least squares and in a GLM with variance weights.
"""

import numpy as np
from scipy.linalg import cho_solve

from tfx_linear.models.design.matrix import MAX_GRAM_COLUMNS_WITH_SPARSE
from tfx_linear.models.families import Family, family_of
from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.penalty import Penalty
from tfx_linear.models.results import Inference
from tfx_linear.models.rows import Design
from tfx_linear.models.solvers import plan
from tfx_linear.models.solvers.journal import Iterate
from tfx_linear.spec.keys import ModelSpec
from tfx_linear.spec.model_types import MODEL_TYPES

# Of a term's variance: with less than this left unexplained by earlier terms, the rest is rounding.
_DETERMINED = 1e-10


def objection(family: Family, terms: Design) -> str:
    """What rules standard errors out before any row is seen, or ""."""
    if not family.has_standard_errors:
        *others, last = (name for name in MODEL_TYPES if family_of(ModelSpec(type=name)).has_standard_errors)
        return f"they are given for {', '.join(others)} and {last} models only"
    if family.model.l2 != 0 or family.model.l1:
        return "a penalty biases the coefficients; set model.l2 and model.l1 to 0 to get them"
    if Penalty.of(terms):
        return "a term's own penalty biases the coefficients"
    if family.model.class_weight != "none":
        return "class weights bias the coefficients"
    return ""


def infer(objective: Objective, terms: Design, end: Iterate) -> tuple[np.ndarray, Inference] | str:
    """The same model with its dropped and reference terms at 0, and the covariance of that; or why it has none."""
    layout, point = objective.layout, end.point
    if reason := objection(objective.family, terms) or ("" if end.converged else "the fit has not converged"):
        return reason
    if not layout.gram_is_whole and not plan.is_small(objective):
        return f"the terms are too many (words, or more than {MAX_GRAM_COLUMNS_WITH_SPARSE:,})"
    first = plan.matrix_curvature(objective, point.weights, every_row=True).first
    assert first
    hessian, offsets = first.matrix, objective.scales.offsets[:, 0]
    references = [1 + layout.dense + slot.start for slot in layout.slots]
    candidates = np.setdiff1d(np.flatnonzero(objective.scales.is_used), references)
    kept, lower = _independent_columns(hessian, candidates)
    inverse = cho_solve((lower, True), np.eye(len(kept)))

    weights, others = np.zeros_like(point.weights), point.weights.copy()
    others[kept] = 0
    correction = np.zeros_like(weights)
    correction[kept] = -inverse @ point.gradient[kept]
    unbounded = [] if objective.loss.quadratic else _unbounded_columns(objective, point, correction)
    weights[kept] = point.weights[kept] + inverse @ (hessian[kept] @ others)
    dropped = np.setdiff1d(candidates, kept)
    ceiling = point.objective * (1 + objective.tolerance) + objective.zero
    if len(dropped) and objective.at(weights).objective > ceiling:
        return "some terms differ so little from others that the errors are lost in rounding"

    freedom = float(objective.data.rows - len(kept)) if objective.family.has_dispersion else None
    if freedom is not None and freedom <= 0:
        return "there are no more rows than terms"
    # dispersion * (X' W X)^-1, with Pearson's chi-squared over the degrees of freedom for a dispersion that is not 1.
    scale = 1 / objective.subset.weight
    if freedom:
        pearson = 2 * point.objective if objective.loss.quadratic else objective.total("pearson", point.weights)[0]
        scale = float(pearson) / freedom
    covariance = np.zeros_like(hessian)
    covariance[np.ix_(kept, kept)] = scale * inverse
    # The centred intercept is the score at the centres.
    covariance[0] -= offsets @ covariance
    covariance[:, 0] -= covariance @ offsets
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
