"""The run of `solver: auto` on all training rows, and the same test of optimality for the other solvers."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from tfx_linear.models.convergence import Iterate, promise, zero
from tfx_linear.models.journal import Journal
from tfx_linear.models.objective import Objective, Point, Sample
from tfx_linear.models.penalty import Penalty
from tfx_linear.models.solver import Solver
from tfx_linear.spec.errors import FitFailed

_REHEARSAL_STRIDE = 8
_REHEARSAL_ROWS_PER_WEIGHT = 50
_REHEARSAL_STEPS = 6
_REHEARSAL_GAP = 0.01  # Its optimum is about this far from that of all rows anyway.


def find_optimum(
    objective: Objective, solver: Solver, starts: Sequence[np.ndarray], classes: Sequence[str], journal: Journal
) -> Iterate:
    state = journal.state
    if state.weights is None:
        state.weights = best_start(objective, starts) if starts else _cold_start(objective)
    objective = replace(objective, width=state.width)
    for index, iterate in enumerate(solver.iterates(objective, state.weights, memory=state.memory)):
        state.step += index > 0
        state.weights, state.width = iterate.point.weights, iterate.width
        _refuse_overflow(iterate.point)
        if classes and not objective.penalty:
            _refuse_separable(objective, state.weights, classes)
        journal.record(iterate.point)
        if index:
            journal.checkpoint_if_due(iterate.memory)
    return iterate


def best_start(objective: Objective, starts: Sequence[np.ndarray]) -> np.ndarray:
    """The best of the given weights and a constant. A live model can be far off after its data has changed."""
    candidates = [objective.constant_weights()]
    for weights in starts:
        # A term that no row has would else keep its old weight, or only approach zero.
        weights = np.where(objective.sample.mean_squares > 0, np.nan_to_num(weights), 0.0)
        candidates.append(weights - weights.mean(axis=1, keepdims=True) if objective.is_shift_free else weights)
    return min(candidates, key=lambda weights: objective.at(weights).objective)


def _cold_start(objective: Objective) -> np.ndarray:
    """Newton's first steps are poor whatever they cost, so on many rows they are rehearsed on a few blocks."""
    constant, loss = objective.constant_weights(), objective.data.passes.loss
    few = objective.data.thinned(_REHEARSAL_STRIDE)
    is_worthwhile = _REHEARSAL_ROWS_PER_WEIGHT * constant.size <= few.rows <= objective.data.rows / 4
    if loss.quadratic or loss.kinked or not is_worthwhile:
        return constant
    sample = Sample(few)
    # Blocks of a sorted file can be unlike the whole, and would then give a worse start than a constant.
    shares, whole = (one.class_totals / one.weight for one in (sample, objective.sample))
    if not np.allclose(shares, whole, rtol=0.25, atol=0):
        return constant
    # Among few rows a rare term may separate the classes, and the added penalty keeps its weight modest.
    rehearsal = replace(
        objective, sample=sample, penalty=Penalty(objective.penalty.l2 + 1 / few.rows, objective.penalty.l1)
    )
    iterates = islice(Solver().iterates(rehearsal, constant, _REHEARSAL_GAP), 1 + _REHEARSAL_STEPS)
    return deque(iterates, maxlen=1)[0].point.weights


def is_optimal(objective: Objective, point: Point) -> bool:
    """Runs the solver from the point only until it finds something clearly better, which is mostly at once."""
    bar = point.objective * (1 - promise(objective)) - zero(objective)
    for iterate in Solver().iterates(objective, point.weights):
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
