"""Directions in which the Hessian shows far less gain than there is, so that Newton's method would stop short."""

from dataclasses import replace

import numpy as np

from tfx_linear.models.curvature import Curvature, measure
from tfx_linear.models.line_search import search
from tfx_linear.models.objective import WIDEST_BAND, Objective, Point
from tfx_linear.models.penalty import Penalty, penalised

_MOST_DIRECTIONS = 20
# Eigenvalues of a matrix with a unit diagonal. Below the first, the Hessian's rounding hides them.
_UNRESOLVED = 1e-11
_DUPLICATED = 1e-24  # What is left of columns that are equal but for their own rounding.


def past_outliers(objective: Objective, point: Point) -> Point:
    """One huge value gives its column nearly all its curvature, which is gone once that row is well classified.

    So each such column is tried at the scale of its other values.
    """
    if objective.data.passes.loss.quadratic:
        return point
    sample, gradient = objective.sample, point.gradient
    scales = np.sqrt(sample.bulk_squares)
    promise = np.where(sample.bulk_squares < sample.mean_squares, np.abs(gradient), 0) / np.where(scales, scales, 1)
    for column in np.argsort(-promise.max(axis=1))[: min(np.count_nonzero(promise.any(axis=1)), _MOST_DIRECTIONS)]:
        target = point.weights.copy()
        target[column] -= np.sign(point.gradient[column]) / scales[column]
        point = search(objective, point, target)
    return point


def unresolved_directions(objective: Objective, point: Point, curvature: Curvature) -> np.ndarray:
    """[any, 1 + terms]: differences of dense columns that are nearly equal, such as two times a moment apart."""
    layout, outputs = objective.data.passes.layout, point.weights.shape[1]
    none = np.zeros((0, layout.width))
    if not len(curvature.matrices) or curvature.rounding > _UNRESOLVED:
        return none
    matrix = curvature.matrices[0][::outputs, ::outputs] if curvature.joint else curvature.matrices[0]
    diagonal = matrix.diagonal()[: 1 + layout.terms.dense]
    kept = np.flatnonzero(diagonal > 0)
    if objective.penalty.l2 >= _UNRESOLVED * diagonal.max():
        return none
    scale = diagonal[kept] ** -0.5
    values, vectors = np.linalg.eigh(matrix[np.ix_(kept, kept)] * scale * scale[:, None])
    flat = vectors[:, values < _UNRESOLVED].T[-_MOST_DIRECTIONS:]
    directions = np.zeros((len(flat), layout.width))
    directions[:, kept] = flat * scale
    values, vectors = np.linalg.eigh(_curvature_along(replace(objective, penalty=Penalty(0)), point, directions, 0))
    # Well above the bound, a direction was flat only among the rows that the matrix was sampled from.
    return vectors[:, (values > _DUPLICATED) & (values < 100 * _UNRESOLVED)].T @ directions


def has_nearly_equal_columns(objective: Objective) -> bool:
    """Whether there are unresolved directions that the penalty would let a fit use."""
    passes, penalty = objective.data.passes, objective.penalty
    cover = penalty.l2 + (0 if passes.loss.quadratic else penalty.l1**2)
    if passes.layout.terms.dense < 2 or cover >= _UNRESOLVED * objective.sample.mean_squares.max():
        return False
    curved = replace(objective, width=WIDEST_BAND)
    point = curved.at(np.zeros((passes.layout.width, passes.outputs)))
    return len(unresolved_directions(curved, point, measure(curved, point.weights))) > 0


def along(objective: Objective, point: Point, directions: np.ndarray) -> Point:
    """Newton's step within these directions, whose curvature is taken from the rows."""
    target = point.weights.copy()
    slopes = point.gradient + objective.penalty.l1 * np.sign(target) * penalised(target)
    for output in range(target.shape[1]):
        matrix = _curvature_along(objective, point, directions, output)
        target[:, output] -= np.linalg.lstsq(matrix, directions @ slopes[:, output])[0] @ directions
    return search(objective, point, target)


def _curvature_along(objective: Objective, point: Point, directions: np.ndarray, output: int) -> np.ndarray:
    unit = np.eye(point.weights.shape[1])[output]
    products = [objective.hessian_times(point.weights, np.outer(one, unit))[:, output] for one in directions]
    return np.reshape(products, directions.shape) @ directions.T
