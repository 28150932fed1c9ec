"""Weights that must keep an order, by a primal-dual active set: neighbours that would cross are tied by a stiff spring.

A spring stays compressed just as long as its multiplier is positive. So the next ties are the neighbours that cross.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from tfx_linear.models.objective import Objective
from tfx_linear.models.solvers.journal import Iterate

_STIFFNESS = 1e7  # Times the curvature. A spring gives way by about the inverse of this, in units of the score.
_FREE_ROUNDS = 40  # After so many, ties are only added, so that they cannot cycle.
_MOST_ROUNDS = 80


def bounded_iterates(
    objective: Objective,
    weights: np.ndarray,
    rough: float | None,
    solve: Callable[[Objective, np.ndarray], Iterator[Iterate]],
) -> Iterator[Iterate]:
    """The start, and then the end of each round of `solve`, both moved to the nearest weights that are in order."""
    penalty, tolerance = objective.penalty, rough or objective.tolerance
    stiffness = _STIFFNESS * objective.typical_curvature * np.maximum(objective.scales.mean_squares, 1)
    weights, before = penalty.in_order(weights), np.inf
    yield Iterate(objective.at(weights), objective.smoothing)
    ties = penalty.rises(weights) <= 0
    for count in range(_MOST_ROUNDS):
        tied = replace(objective, penalty=penalty.with_ties(ties * stiffness))
        *_, end = solve(tied, weights)
        objective, value = replace(objective, smoothing=end.smoothing), end.point.objective
        crossing = penalty.rises(end.point.weights) < 0
        point = objective.at(weights := penalty.in_order(end.point.weights))
        # A multiplier near 0 may change sign with the solver's error, and then changes the objective by nothing.
        slack = max(abs(value - before), point.objective - value)
        is_settled = np.array_equal(crossing, ties) or slack <= 0.1 * tolerance * value + objective.noise
        yield Iterate(point, end.smoothing, end.method, end.converged and is_settled)
        if is_settled:
            return
        ties, before = crossing | (ties & (count >= _FREE_ROUNDS)), value
