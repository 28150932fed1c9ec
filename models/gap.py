"""The duality gap: how far, at most, a penalised objective is above its optimum.

Give each row a slope that its loss can have. If their weighted sum is 0, which frees the intercept, and g is the
gradient that they give, then no weights anywhere gain more over w than

    sum(weight_i * (loss_i - the highest line of that slope under it))  +  penalty(w) + g . w + penalty*(g)

where penalty* is the convex conjugate. The first part is called the slack.
"""

from collections.abc import Callable

import numpy as np

from tfx_linear.models.curvature import rounding_of
from tfx_linear.models.dual_passes import SHRINKAGES
from tfx_linear.models.metric import DenseStep
from tfx_linear.models.objective import Objective, Point


def duality_gap(objective: Objective, weights: np.ndarray, fresh: bool) -> float:
    """In two passes. The slopes start from those at the weights if `fresh`, and else from the kept duals."""
    arguments = fresh, *objective.arguments
    gradient, grams = objective.data.total("dual_freedom", weights, *arguments)
    direction = _repair(objective, weights, gradient, grams)
    gradient, slacks, square = objective.data.total("dual_gap", direction, weights, *arguments)

    def slack(shrinkage: np.ndarray) -> np.ndarray:
        # It is convex, so its chords lie above it.
        return np.array([np.interp(one, SHRINKAGES, known) for one, known in zip(shrinkage, slacks.T, strict=True)])

    return _least_gap(objective, weights, gradient, slack, square)


def least_squares_gap(objective: Objective, point: Point) -> float:
    """In no pass. The slopes are the residuals less their mean."""
    weights, mean = point.weights, point.gradient[0]
    gradient = point.gradient - objective.penalty.smooth_gradient(weights) - mean * objective.sample.means
    loss = point.values - objective.penalty.value(weights)
    return _least_gap(objective, weights, gradient, lambda by: (1 - by) ** 2 * loss + mean**2 / 2, 2 * loss)


def _repair(objective: Objective, weights: np.ndarray, gradient: np.ndarray, grams: np.ndarray) -> np.ndarray:
    """The change of weights along which the slopes are moved, so that the intercept has no gradient left, and the
    dense terms only what the penalty balances. Else a column of large values would keep the gap open."""
    direction, split = np.zeros_like(weights), grams.shape[1]
    if objective.data.passes.loss.coupled:
        direction[0] = -np.linalg.lstsq(grams[0], gradient[0], rcond=1e-12)[0]
        return direction
    for output, gram in enumerate(grams):
        start = weights[:split, output]
        direction[:split, output] = DenseStep(objective, gram, 1.0)(start, gradient[:split, output])[0] - start
    return direction


def _least_gap(
    objective: Objective,
    weights: np.ndarray,
    gradient: np.ndarray,
    slack: Callable[[np.ndarray], np.ndarray],
    mean_square_slope: np.ndarray,
) -> float:
    """Of the slopes as they are, and shrunk until `l1` alone holds every term back. `slack` is given that factor."""
    penalty, gradient = objective.penalty, _less_rounding(objective, weights, gradient, mean_square_slope)
    steepest = np.abs(gradient[1:]).max(axis=0, initial=0)
    if objective.data.passes.loss.coupled:
        steepest = steepest.max(keepdims=True)
    # Slopes that do not add up to 0 prove nothing, unless they shrink to 0.
    whole = 1.0 * (objective.per_problem(np.abs(gradient[0])) == 0)
    held = whole * np.divide(penalty.l1, steepest, out=np.ones_like(steepest), where=steepest > penalty.l1)
    shrinkages = [held, whole] if penalty.l2 else [held]
    gaps = [slack(by) + objective.per_problem(penalty.gap(weights, by * gradient)) for by in shrinkages]
    return float(np.min(gaps, axis=0).sum())


def _less_rounding(
    objective: Objective, weights: np.ndarray, gradient: np.ndarray, mean_square_slope: np.ndarray
) -> np.ndarray:
    """Each sum is known only to the rounding of its parts, and so much is forgiven."""
    sample = objective.sample
    if objective.data.passes.loss.quadratic:
        # A residual is what is left of the label and each term's part of the score, and is rounded as they are.
        squares = sample.mean_squares * (sample.label_square + np.vdot(weights**2, sample.mean_squares))
    else:
        squares = sample.bulk_squares * mean_square_slope
    rounding = rounding_of(objective) * np.sqrt(squares)
    return gradient - np.clip(objective.penalty.unbalanced(weights, gradient), -rounding, rounding)
