"""`solver: auto`: from a start to the optimum, by the method that the plan names."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.solvers import plan
from tfx_linear.models.solvers.bounds import bounded_iterates
from tfx_linear.models.solvers.journal import Iterate, Journal
from tfx_linear.models.solvers.line_search import search
from tfx_linear.models.solvers.newton import Newton
from tfx_linear.models.solvers.primal_dual import primal_dual_iterates
from tfx_linear.models.solvers.quasi_newton import quasi_newton_iterates
from tfx_linear.spec.errors import FitFailed

_SUBSAMPLE_STEPS = 6
_SUBSAMPLE_TOLERANCE = 0.01  # Its optimum is about this far from that of all rows anyway.
_MOST_OUTLYING_COLUMNS = 20
_OVERFLOW = "data: the objective overflows. Look for huge values in the label, the weight or a feature."


class AutoSolver:
    """It keeps Newton's curvature, which stays useful when the penalty or the fold changes."""

    def __init__(self) -> None:
        self._newton = Newton()

    def iterates(
        self, objective: Objective, weights: np.ndarray, rough: float | None = None, carried: dict | None = None
    ) -> Iterator[Iterate]:
        """The start, and then each step, until the objective is within its tolerance, or within `rough`."""
        if objective.penalty.orders:
            yield from bounded_iterates(objective, weights, rough, lambda tied, at: self.iterates(tied, at, rough))
            return
        if plan.uses_primal_dual(objective):
            yield from primal_dual_iterates(objective, weights, rough, carried)
            return
        last_end, skipped = np.inf, 0
        if plan.uses_quasi_newton(objective, bool(rough)):
            for end in quasi_newton_iterates(objective, weights, rough, self._newton.curvature):
                yield end
            if end.converged:
                return
            weights, skipped = end.point.weights, 1
        # Anew from each end, for as long as there is a gain beyond outliers.
        while True:
            for end in islice(self._newton.iterates(objective, weights, rough), skipped, None):
                yield end
            objective, point = replace(objective, smoothing=end.smoothing), end.point
            has_gained = point.objective < last_end * (1 - (rough or 0.1 * objective.tolerance))
            if not has_gained or objective.loss.quadratic or (past := _past_outliers(objective, point)) is point:
                return
            weights, last_end, skipped = past.weights, point.objective, 1
            self._newton = Newton()  # Its curvature holds the outliers', which may be gone.

    def run(self, objective: Objective, starts: list[np.ndarray], classes: Sequence[str], journal: Journal) -> Iterate:
        """To the optimum, from the journal's checkpoint, or else from the best of the warm starts."""
        state = journal.state
        if state.weights is None:
            state.weights = _warm_start(objective, starts) if starts else _cold_start(objective)
        objective = replace(objective, smoothing=state.smoothing)
        for index, iterate in enumerate(self.iterates(objective, state.weights, carried=state.carried)):
            state.step += index > 0
            state.weights, state.smoothing = iterate.point.weights, iterate.smoothing
            if not np.isfinite(iterate.point.objective):
                raise FitFailed(_OVERFLOW)
            if classes and not objective.penalty and objective.layout.width > 1:
                _refuse_separable(objective, state.weights, classes)
            journal.record(iterate.point)
            if index:
                journal.checkpoint_if_due(iterate.carried)
        return iterate


def is_optimal(objective: Objective, point: Point) -> bool:
    """Runs the solver from the point only until it finds something clearly better, which is mostly at once."""
    bar = point.objective * (1 - objective.tolerance) - objective.zero
    for iterate in AutoSolver().iterates(objective, point.weights):
        if iterate.point.objective < bar:
            return False
    return iterate.converged


def _warm_start(objective: Objective, starts: Sequence[np.ndarray]) -> np.ndarray:
    """The best of the given weights and a constant. A live model can be far off after its data has changed."""
    candidates, is_learned = [objective.constant_weights()], objective.scales.mean_squares > 0
    for span in objective.penalty.matrices:  # There, neighbours lend their rows.
        is_learned[span] = True
    for weights in starts:
        # A term that no row has would else keep its old weight, or only approach zero.
        weights = np.where(is_learned, np.nan_to_num(weights), 0.0)
        candidates.append(objective.penalty.in_order(objective.without_shift(weights)))
    return min(candidates, key=lambda weights: objective.at(weights).objective)


def _cold_start(objective: Objective) -> np.ndarray:
    constant, few = objective.constant_weights(), plan.subsample(objective)
    if few is None:
        return constant
    # Among few rows a rare term may separate the classes, and the added penalty keeps its weight modest.
    penalty = objective.penalty.plus_ridge(objective.typical_curvature / few.data.rows)
    on_few = replace(objective, subset=few, penalty=penalty)
    iterates = islice(AutoSolver().iterates(on_few, constant, _SUBSAMPLE_TOLERANCE), 1 + _SUBSAMPLE_STEPS)
    weights = deque(iterates, maxlen=1)[0].point.weights
    # One far-out row among the others can then have a huge score, which Newton's method lowers by only 1 a step.
    is_worse = objective.loss.exponential and not objective.at(objective.without_slot_means(weights)).score > 0
    return constant if is_worse else weights


def _past_outliers(objective: Objective, point: Point) -> Point:
    """One huge value gives its column nearly all its curvature, which is gone once that row is well classified.

    So each such column is tried at the scale of its other values.
    """
    factors = objective.scales.outlier_factors
    slopes = np.abs(point.gradient * factors).max(axis=1)
    for column in np.argsort(-slopes)[: min(np.count_nonzero(slopes), _MOST_OUTLYING_COLUMNS)]:
        target = point.weights.copy()
        target[column] -= np.sign(point.gradient[column]) * factors[column]
        point = search(objective, point, target)
    return point


def _refuse_separable(objective: Objective, weights: np.ndarray, classes: Sequence[str]) -> None:
    doubtful, _ = objective.total("separation", weights, weights)
    if doubtful.all():
        return
    name = classes[int(np.argmin(doubtful)) if len(doubtful) > 1 else 1]
    raise FitFailed(
        f'model.l2: is 0, and the data is separable: the features tell "{name}" from the other training rows '
        "without a mistake, so no one set of weights is best. Set model.l2 to auto or to a number above 0, "
        "and check that no feature gives the label away."
    )
