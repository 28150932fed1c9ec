"""L-BFGS, preconditioned by the measured curvature. With `l1`, each step keeps to one orthant (Andrew and Gao, 2007).

A step is one pass, with no Hessian product. It proves nothing itself: a duality gap or a Newton step must.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.penalty import shortest_subgradient
from tfx_linear.models.solvers import plan
from tfx_linear.models.solvers.curvature import Curvature, Solve
from tfx_linear.models.solvers.duality_gap import duality_gap, residual_duality_gap
from tfx_linear.models.solvers.journal import Iterate

MAX_STEPS = 20_000
_MOST_PAIRS = 20
_MOST_CELLS = 2**24  # Of all steps that are kept.
_MAX_SHORTENINGS = 10
_SUFFICIENT = 1e-4  # Of the decrease that the slope promises: Armijo's rule.
_LEAST_CURVATURE = 3e-3  # Of what a term would have in rows of the mean curvature.
_MOST_SCALE = 2.0  # Of the preconditioner. One step along a flat direction says nothing of the others.
_ROUND_SHARE = 0.2  # Of the steps so far.
_MARGIN = 0.3  # Its estimate of the gain is mostly a little low.
_WIDE_MARGIN = 0.03  # Where no Newton step follows, or one with `l1`, which is dear unless nothing is left.

type Pair = tuple[np.ndarray, np.ndarray]  # A step, and the change of the gradient along it.
type Measure = Callable[[Objective, np.ndarray, float], Curvature]  # Anew if so many passes were spent on the last.


def quasi_newton_iterates(
    objective: Objective, weights: np.ndarray, rough: float | None, measure: Measure
) -> Iterator[Iterate]:
    """The start, and the end of each round of steps. If the last has not converged, Newton's method is to finish."""
    start, round_end = objective.at(objective.without_slot_means(weights)), 0.0
    share = (rough or objective.tolerance) * (_WIDE_MARGIN if rough or objective.penalty.has_l1 else _MARGIN)
    wants_gap = not rough and plan.ends_by_duality_gap(objective)
    caution = 1.0  # How far the estimate of the gap has fallen short.
    for count, (point, gain) in enumerate(_steps(objective, start, measure)):
        is_done, allowed = gain <= share * point.objective, objective.tolerance * point.objective
        if is_done and wants_gap and (is_done := caution * residual_duality_gap(objective, point) <= allowed):
            is_done, caution = duality_gap(objective, point.weights) <= allowed, 2 * caution
        if is_done:
            break
        if count >= round_end:
            yield Iterate(point, method="l-bfgs")
            round_end = count * (1 + _ROUND_SHARE)
    is_enough = wants_gap or (bool(rough) and not objective.scales.outlier_factors.any())
    yield Iterate(point, method="l-bfgs", converged=is_done and is_enough)


def _steps(objective: Objective, point: Point, measure: Measure) -> Iterator[tuple[Point, float]]:
    """Each point, with about what is left to gain from there, until a step gains nothing."""
    l1, pairs = objective.penalty.l1, deque[Pair](maxlen=int(np.clip(_MOST_CELLS / point.weights.size, 2, _MOST_PAIRS)))
    for count in range(MAX_STEPS):
        curvature = measure(objective, point.weights, count / 3)
        steepest = shortest_subgradient(point.weights, point.gradient, l1)
        free = (point.weights != 0) | (steepest != 0) | (l1 == 0)
        direction = -_inverse_times(steepest, free, pairs, _preconditioner(objective, curvature, steepest, free))
        # A weight that stops at zero would undo the others' shares of the step, so they get one without it.
        is_closing = (l1 > 0) & (point.weights * steepest > 0) & (point.weights * (point.weights + direction) < 0)
        if is_closing.any():
            free &= ~is_closing
            rest = _inverse_times(steepest, free, pairs, _preconditioner(objective, curvature, steepest, free))
            direction = np.where(is_closing, -point.weights, -rest)
        yield point, -float(np.vdot(steepest, direction)) / 2
        if end := _search(objective, point, steepest, direction):
            pairs.append((end.weights - point.weights, end.gradient - point.gradient))
            point, curvature.spent = end, curvature.spent + 1
        elif pairs:
            pairs.clear()
        else:
            return


def _preconditioner(objective: Objective, curvature: Curvature, steepest: np.ndarray, free: np.ndarray) -> Solve:
    """Damped so that no term alone moves a score by over a unit: the rows of a rare word may have no curvature left."""
    penalty, sizes = objective.penalty, np.sqrt(objective.scales.inlier_squares)
    sizes[1 + objective.layout.dense :] = 1
    extra = penalty.ridge + (not objective.loss.quadratic) * np.abs(steepest) * sizes
    if penalty.has_l1:
        assert curvature.first
        # A slot's terms add up to the intercept, so without a ridge the Hessian is singular.
        least = _LEAST_CURVATURE * curvature.first.matrix[0, 0] * objective.scales.inlier_squares
        return curvature.solver(penalty, extra + least, free)
    solve = curvature.kept_solver(penalty, extra, exact=False)
    return lambda values: objective.without_shift(solve(objective.without_shift(values)))


def _inverse_times(values: np.ndarray, free: np.ndarray, pairs: deque[Pair], precondition: Solve) -> np.ndarray:
    """Nocedal's two loops, over the free weights."""
    places, whole = slice(None) if free.all() else np.flatnonzero(free), np.zeros(free.size)

    def solve(part: np.ndarray) -> np.ndarray:
        whole[places] = part
        return precondition(whole.reshape(free.shape)).ravel()[places]

    parts = ((step.ravel()[places], change.ravel()[places]) for step, change in pairs)
    curved = [(step, change, bend) for step, change in parts if (bend := step @ change) > 0]
    vector, shares = values.ravel()[places].copy(), []
    for step, change, bend in reversed(curved):
        shares.append(step @ vector / bend)
        vector -= shares[-1] * change
    vector = solve(vector)
    if curved:
        _, change, bend = curved[-1]
        vector *= min(bend / (change @ solve(change)), _MOST_SCALE)
    for step, change, bend in curved:
        vector += (shares.pop() - change @ vector / bend) * step
    whole[places] = vector
    return whole.reshape(free.shape)


def _search(objective: Objective, start: Point, steepest: np.ndarray, direction: np.ndarray) -> Point | None:
    """Weights that would change sign stop at zero."""
    sides, length = np.sign(np.where(start.weights == 0, -steepest, start.weights)) * (objective.penalty.l1 > 0), 1.0
    for _ in range(_MAX_SHORTENINGS):
        weights = start.weights + length * direction
        weights[weights * sides < 0] = 0
        point = objective.at(weights)
        step, rise = weights - start.weights, point.objective - start.objective
        if abs(rise) < objective.layout.rounding * start.objective:  # The gradients have more digits left.
            rise = float(np.vdot(steepest + (point.gradient - start.gradient) / 2, step))
        if rise < _SUFFICIENT * min(np.vdot(steepest, step), 0):
            return point
        length /= 3
    return None
