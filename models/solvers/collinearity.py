"""Dense columns that are nearly equal, such as two times a moment apart. The Hessian's rounding hides the gain along
their difference, so that Newton's method would stop short."""

import numpy as np

from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.solvers.curvature import Curvature
from tfx_linear.models.solvers.line_search import search

_MOST_DIRECTIONS = 20
# Eigenvalues of a matrix with a unit diagonal. Below the first, the Hessian's rounding hides them.
UNRESOLVED = 1e-11
_DUPLICATED = 1e-24  # What is left of columns that are equal but for their own rounding.


def unresolved_directions(objective: Objective, weights: np.ndarray, curvature: Curvature) -> np.ndarray:
    """[any, 1 + terms]: the differences of such columns."""
    (width, outputs), dense, hessian = weights.shape, objective.layout.dense, curvature.first
    if not hessian or hessian.rounding > UNRESOLVED:
        return np.zeros((0, width))
    matrix = hessian.matrix[::outputs, ::outputs] if curvature.joint else hessian.matrix
    diagonal = matrix.diagonal()[: 1 + dense]
    if objective.penalty.least_ridge(dense) >= UNRESOLVED * diagonal.max():
        return np.zeros((0, width))
    kept = np.flatnonzero(diagonal > 0)
    scale = diagonal[kept] ** -0.5
    values, vectors = np.linalg.eigh(matrix[np.ix_(kept, kept)] * scale * scale[:, None])
    flat = vectors[:, values < UNRESOLVED].T[-_MOST_DIRECTIONS:]
    directions = np.zeros((len(flat), width))
    directions[:, kept] = flat * scale
    values, vectors = np.linalg.eigh(_loss_curvature(objective, weights, directions, 0))
    # Well above the bound, a direction was flat only among the rows that the matrix was sampled from.
    return vectors[:, (values > _DUPLICATED) & (values < 100 * UNRESOLVED)].T @ directions


def step_along(objective: Objective, point: Point, directions: np.ndarray) -> Point:
    """Newton's step within these directions, whose curvature is taken from the rows."""
    target, penalty = point.weights.copy(), objective.penalty
    slopes, of_penalty = point.gradient + penalty.l1 * np.sign(target), penalty.smooth_gradient(directions.T)
    for output in range(target.shape[1]):
        matrix = _loss_curvature(objective, point.weights, directions, output) + directions @ of_penalty
        target[:, output] -= np.linalg.lstsq(matrix, directions @ slopes[:, output])[0] @ directions
    return search(objective, point, target)


def _loss_curvature(objective: Objective, weights: np.ndarray, directions: np.ndarray, output: int) -> np.ndarray:
    """D H D', for one output."""
    unit = np.eye(weights.shape[1])[output]
    products = [objective.total("hessian_times", np.outer(one, unit), weights)[0][:, output] for one in directions]
    return np.reshape(products, directions.shape) @ directions.T
