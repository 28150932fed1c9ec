"""The duality gap: how far, at most, a penalised objective is above its optimum.

Give each row a slope that its loss can have. If their weighted sum is 0, which frees the intercept, and g is the
gradient that they give, then no weights anywhere gain more over w than

    sum(weight_i * (loss_i - the highest line of that slope under it))  +  penalty(w) + g . w + penalty*(-g)

where penalty* is the convex conjugate. The first part is called the slack.
"""

from collections.abc import Callable

import numpy as np

from tfx_linear.models.design.passes import SHRINKAGES
from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.penalty import shortest_subgradient
from tfx_linear.models.solvers.active_set import dense_step


def duality_gap(objective: Objective, weights: np.ndarray, kept: bool = False) -> float:
    """In two passes. The slopes start from those at the weights, or from the duals that were `kept`."""
    gradient, grams = objective.total("kept_" * kept + "dual_freedom", weights)
    # The slopes are moved as this change of the weights would move them, so that the intercept has no gradient left,
    # and the dense terms only what the penalty balances. Else a column of large values would keep the duality gap open.
    direction, split = np.zeros_like(weights), grams.shape[1]
    if objective.loss.coupled:
        direction[0] = -np.linalg.lstsq(grams[0], gradient[0], rcond=1e-12)[0]
    else:
        direction[:split] = dense_step(objective, grams, np.ones(len(grams)))(weights, gradient)[0] - weights[:split]
    gradient, slacks, square = objective.total("kept_" * kept + "dual_slack", direction, weights)

    def slack(shrinkage: np.ndarray) -> np.ndarray:
        # It is convex, so its chords lie above it.
        return np.array([np.interp(one, SHRINKAGES, known) for one, known in zip(shrinkage, slacks.T, strict=True)])

    return _least(objective, weights, gradient, slack, square)


def residual_duality_gap(objective: Objective, point: Point) -> float:
    """In no pass, of the slopes less their mean. It is a bound for the squared error, and else an estimate."""
    weights, mean = point.weights, point.gradient[0]
    gradient = point.gradient - objective.penalty.smooth_gradient(weights) - mean * objective.subset.means
    loss = point.values - objective.penalty.value(weights)
    return _least(objective, weights, gradient, lambda by: (1 - by) ** 2 * loss + mean**2 / 2, 2 * loss)


def _least(
    objective: Objective, weights: np.ndarray, gradient: np.ndarray, slack: Callable, slope_square: np.ndarray
) -> float:
    """Of the slopes shrunk until |g| <= l1 where there is no ridge, and everywhere. `slack` is given that factor."""
    penalty, gradient = objective.penalty, _less_rounding(objective, weights, gradient, slope_square)
    factors = np.divide(penalty.l1, np.abs(gradient), out=np.ones_like(gradient), where=np.abs(gradient) > penalty.l1)
    axis, bounds = None if objective.loss.coupled else 0, []
    for shrunk in (penalty.ridge == 0, True):
        # The intercept has neither ridge nor l1, so slopes that do not add up to 0 shrink to 0.
        by = factors.min(axis, keepdims=True, initial=1, where=shrunk)[0]
        bounds.append(slack(by) + objective.per_problem(penalty.duality_gap(weights, by * gradient)))
    return float(np.min(bounds, axis=0).sum())


def _less_rounding(objective: Objective, weights: np.ndarray, gradient: np.ndarray, square: np.ndarray) -> np.ndarray:
    """Each sum is known only to the rounding of its parts, and so much is forgiven. `square` is mean(slope^2)."""
    scales, penalty = objective.scales, objective.penalty
    if objective.loss.quadratic:
        # A residual is what is left of the label and each term's part of the score, and is rounded as they are.
        squares = scales.mean_squares * (objective.subset.label_square + np.vdot(weights**2, scales.mean_squares))
    else:
        squares = scales.inlier_squares * square
    rounding = objective.layout.rounding * np.sqrt(squares)
    unbalanced = shortest_subgradient(weights, gradient + penalty.smooth_gradient(weights), penalty.l1)
    return gradient - np.clip(unbalanced, -rounding, rounding)
