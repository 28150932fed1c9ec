"""`sgd` and `adam`: they take the steps that they are told to, on the features as they were given."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.penalty import soft_threshold
from tfx_linear.models.rows import Weights
from tfx_linear.models.solvers.auto import is_optimal
from tfx_linear.models.solvers.batch_gradients import batch_gradients
from tfx_linear.models.solvers.curvature import block_solver
from tfx_linear.models.solvers.journal import Iterate, Journal, State
from tfx_linear.spec.errors import FitFailed
from tfx_linear.spec.keys import TrainSpec

DEFAULT_STEPS = 1000
DEFAULT_RATES = {"sgd": 0.01, "adam": 0.001}
# A line of progress takes a pass over all rows, which every 50 small batches would cost more than the fit.
_LOG_EVERY, _POINTS = 50, 20
# Times the objective at the start. A noisy run may go far up and come back, but may not end there.
_HOPELESS = 1e12
_DIVERGED = 100
_DIVERGENCE = (
    "train.learning_rate: the fit diverged at {:g}: the objective was {:.3g} at step {:,}. "
    "Lower the rate, scale the features, or set train.solver to auto."
)


def _adam(state: State, gradient: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Kingma and Ba's algorithm 1: the direction to go against, and each weight's rate.

    It keeps decaying sums, and divides them by the sum of the decay's powers, which is their correction of the bias.
    """
    total = state.carried["total"] = 0.9 * state.carried.get("total", 0.0) + gradient
    squares = state.carried["squares"] = 0.999 * state.carried.get("squares", 0.0) + gradient * gradient
    root = math.sqrt((1 - 0.999**state.step) / 0.001)
    return total * (0.1 / (1 - 0.9**state.step)), rate * root / (np.sqrt(squares) + 1e-8 * root)


@dataclass
class StochasticSolver:
    """Its weights are [1 + terms, outputs] too, but for the terms as given, not centred."""

    objective: Objective
    train: TrainSpec
    seed: int

    def __post_init__(self) -> None:
        train, data = self.train, self.objective.data
        # A term's own penalty Q may be too stiff for any rate, so its step is (1 / rate + Q)^-1 gradient.
        # That cannot be followed by the proximal step of `l1`, unless Q is diagonal.
        penalty, self._is_own = self.objective.penalty, np.zeros((self.objective.layout.width, 1), bool)
        self._smooth = [span for span in penalty.matrices if span in penalty.own and not penalty.l1[span].any()]
        for span in penalty.own.difference(penalty.matrices).union(self._smooth):
            self._is_own[span] = True
        self._rate = train.learning_rate or self._default_rate()
        self._batch_gradient = batch_gradients(self.objective)
        self.total = train.epochs * data.batches.per_epoch if train.epochs else train.steps or DEFAULT_STEPS

    @np.errstate(over="ignore", invalid="ignore")
    def run(self, journal: Journal) -> Iterate:
        state, train = journal.state, self.train
        initial = self._initial_weights()
        point = self._at(initial)
        reference = max(point.objective, self.objective.at(self.objective.constant_weights()).objective)
        if state.weights is None:
            state.weights = initial
            journal.record(point, self.total)
        else:
            point = self._at(state.weights)
        # With the whole batch, the objective costs no more than the step does.
        per_epoch = self.objective.data.batches.per_epoch
        log_every = train.log_every or max(_LOG_EVERY, 0 if train.stop_below else min(per_epoch, self.total // _POINTS))
        check_every = 1 if train.stop_below and per_epoch == 1 else log_every
        while state.step < self.total:
            state.weights = self._step(state, state.weights)
            last = state.step == self.total
            if last or state.step % check_every == 0:
                point = self._at(state.weights)
                if not point.objective <= reference * (_DIVERGED if last else _HOPELESS):
                    raise FitFailed(_DIVERGENCE.format(self._rate, point.objective, state.step))
                reached = point.objective < (train.stop_below or 0)
                if last or reached or state.step % log_every == 0:
                    journal.record(point, self.total)
                if reached:
                    break
            journal.checkpoint_if_due(lambda: state.carried)
        return Iterate(point, method=train.solver, converged=is_optimal(self.objective, point))

    def _default_rate(self) -> float:
        """Under a log link the gradient has the label's scale, which Adam divides out itself."""
        objective, rate = self.objective, DEFAULT_RATES[self.train.solver]
        if self.train.solver == "adam" or not objective.loss.exponential:
            return rate
        return rate / max(objective.typical_curvature, objective.penalty.diagonal[~self._is_own].max())

    def _step(self, state: State, weights: np.ndarray) -> np.ndarray:
        penalty, gradient = self.objective.penalty, self._batch_gradient(state.step, weights)
        state.step += 1
        pull = penalty.smooth_gradient(weights)
        gradient += np.where(self._is_own, 0, pull) if penalty.own else pull
        rates: Any = self._rate
        direction, rates = _adam(state, gradient, rates) if self.train.solver == "adam" else (gradient, rates)
        if penalty.own:
            direction, rates = direction + self._is_own * pull, rates / (1 + rates * self._is_own * penalty.ridge)
        change = rates * direction
        for span in self._smooth:
            change[span] = self._smooth_step(span, direction[span], rates[span])
        weights = soft_threshold(weights - change, rates * penalty.l1) if penalty.has_l1 else weights - change
        return penalty.in_order(weights) if penalty.orders else weights

    def _smooth_step(self, span: slice, gradient: np.ndarray, rates: np.ndarray) -> np.ndarray:
        inertia = np.ones_like(gradient) / rates
        if self.train.solver == "sgd":  # Else each of many levels would learn that many times as slowly as a line.
            inertia *= np.maximum(self.objective.subset.means[span], 1 / len(inertia))
        return block_solver(self.objective.penalty.matrices[span], inertia, 0 * inertia, inertia > 0)(gradient)

    def _initial_weights(self) -> np.ndarray:
        shape, random = (self.objective.layout.width, self.objective.outputs), np.random.default_rng(self.seed)
        # From a mean of 1, the first gradient of amounts in the thousands would throw the scores out of range.
        origin = self.objective.constant_weights() if self.objective.loss.exponential else np.zeros(shape)
        if self.train.init == "zeros":
            return origin
        if self.train.init == "normal":
            weights = random.normal(size=shape)
        else:
            weights = 0.1 * ndtri(random.uniform(ndtr(-2), ndtr(2), shape))
        return origin + np.where(self.objective.scales.is_used, weights, 0.0)

    def _at(self, weights: np.ndarray) -> Point:
        return self.objective.at(self.objective.data.scaling.to_centred(Weights(weights[1:], weights[0])))
