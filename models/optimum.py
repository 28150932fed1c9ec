"""The run of `solver: auto` on all training rows, and the same test of optimality for the other solvers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tfx_linear.models.journal import Journal
from tfx_linear.models.newton import Iterate, Newton, promise
from tfx_linear.models.objective import Objective, Point
from tfx_linear.spec.errors import FitFailed


def find_optimum(
    objective: Objective, newton: Newton, starts: Sequence[np.ndarray], classes: Sequence[str], journal: Journal
) -> Iterate:
    state = journal.state
    if state.weights is None:
        state.weights = best_start(objective, starts)
    objective = replace(objective, width=state.width)
    for index, iterate in enumerate(newton.iterates(objective, state.weights)):
        state.step += index > 0
        state.weights, state.width = iterate.point.weights, iterate.width
        _refuse_overflow(iterate.point)
        if classes and not objective.penalty:
            _refuse_separable(objective, state.weights, classes)
        journal.record(iterate.point)
        if index:
            journal.checkpoint_if_due()
    return iterate


def best_start(objective: Objective, starts: Sequence[np.ndarray]) -> np.ndarray:
    """The best of the given weights and a constant. A live model can be far off after its data has changed."""
    candidates = [objective.constant_weights()]
    for weights in starts:
        # A term that no row has would else keep its old weight, or only approach zero.
        weights = np.where(objective.sample.mean_squares > 0, np.nan_to_num(weights), 0.0)
        candidates.append(weights - weights.mean(axis=1, keepdims=True) if objective.is_shift_free else weights)
    return min(candidates, key=lambda weights: objective.at(weights).objective) if starts else candidates[0]


def is_optimal(objective: Objective, point: Point) -> bool:
    """Runs Newton's method from the point only until it finds something clearly better, which is mostly at once."""
    bar = point.objective * (1 - promise(objective)) - 1e-10
    for iterate in Newton().iterates(objective, point.weights):
        if iterate.point.objective < bar:
            return False
    return iterate.converged


def _refuse_overflow(point: Point) -> None:
    if not np.isfinite(point.objective):
        raise FitFailed("data: the objective overflows. Look for huge values in the label, the weight or a feature.")


def _refuse_separable(objective: Objective, weights: np.ndarray, classes: Sequence[str]) -> None:
    doubtful, _ = objective.data.total("extremes", weights, weights)
    if doubtful.all():
        return
    name = classes[int(np.argmin(doubtful)) if len(doubtful) > 1 else 1]
    raise FitFailed(
        f'model.l2: is 0, and the data is separable: the features tell "{name}" from the other training rows '
        "without a mistake, so no one set of weights is best. Set model.l2 to auto or to a number above 0, "
        "and check that no feature gives the label away."
    )
