"""`sgd` and `adam`: they take the steps that they are told to, on the features as they were given."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from tfx_linear.models.journal import Journal, State
from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.rows import Weights
from tfx_linear.spec.errors import FitFailed
from tfx_linear.spec.keys import TrainSpec

DEFAULT_STEPS = 1000
# Times the objective at the start. A noisy run may go far up and come back, but may not end there.
_HOPELESS = 1e12
_DIVERGED = 100

# From the state and the gradient: the direction to go against, and each weight's factor on the learning rate.
Rule = Callable[[State, np.ndarray], tuple[np.ndarray, np.ndarray | float]]


def _sgd(state: State, gradient: np.ndarray) -> tuple[np.ndarray, float]:
    return gradient, 1.0


def _adam(state: State, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Algorithm 1 of Kingma and Ba, with their constants."""
    mean, square = state.moments or (0.0, 0.0)
    state.moments = [0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2]
    spread = np.sqrt(state.moments[1] / (1 - 0.999**state.step))
    return state.moments[0] / (1 - 0.9**state.step), 1 / (spread + 1e-8)


RULES: dict[str, tuple[Rule, float]] = {"sgd": (_sgd, 0.01), "adam": (_adam, 0.001)}


class Stepper:
    """Its weights are [1 + terms, outputs] too, but for the terms as given, not as the blocks hold them."""

    def __init__(self, objective: Objective, train: TrainSpec, seed: int) -> None:
        self._objective = objective
        self._train = train
        self._seed = seed
        self._data = objective.data
        self._rule, default_rate = RULES[train.solver]
        self._rate = train.learning_rate or default_rate
        self._mean_weight = objective.sample.total_weight(objective.class_weights) / self._data.census.rows
        self.total = train.epochs * self._data.batches.per_epoch if train.epochs else train.steps or DEFAULT_STEPS

    @np.errstate(over="ignore", invalid="ignore")
    def run(self, journal: Journal) -> Point:
        state, train = journal.state, self._train
        initial = self._initial_weights()
        point = self._at(initial)
        yardstick = max(point.objective, self._objective.at(self._objective.constant_weights()).objective)
        if state.weights is None:
            state.weights = initial
            journal.record(point, self.total)
        else:
            point = self._at(state.weights)
        # With the whole batch, the objective costs no more than the step does.
        check_every = 1 if train.stop_below and self._data.batches.per_epoch == 1 else train.log_every
        while state.step < self.total:
            state.weights = self._step(state, state.weights)
            last = state.step == self.total
            if last or state.step % check_every == 0:
                point = self._at(state.weights)
                self._refuse_divergence(point, yardstick * (_DIVERGED if last else _HOPELESS), state.step)
                reached = point.objective < (train.stop_below or 0)
                if last or reached or state.step % train.log_every == 0:
                    journal.record(point, self.total)
                if reached:
                    break
            journal.checkpoint_if_due()
        return point

    def _step(self, state: State, weights: np.ndarray) -> np.ndarray:
        data, penalty = self._data, self._objective.penalty
        (sums,) = data.total(
            "batch_gradient", self._to_blocks(weights), self._objective.class_weights, batch=state.step
        )
        # By the mean weight of all rows: by the batch's own, a weight would cancel out of a batch of one.
        scale = 1 / (max(data.batches.size_of(state.step), 1) * self._mean_weight)
        gradient = data.census.origin.gradient_from_blocks(sums) * scale + penalty.smooth_gradient(weights)
        state.step += 1
        direction, factor = self._rule(state, gradient)
        return penalty.shrink(weights - self._rate * factor * direction, self._rate * factor)

    def _initial_weights(self) -> np.ndarray:
        passes, origin = self._data.passes, self._data.census.origin
        shape, random = (passes.layout.width, passes.outputs), np.random.default_rng(self._seed)
        if self._train.init == "zeros":
            return np.zeros(shape)
        if self._train.init == "normal":
            weights = random.normal(size=shape)
        else:
            weights = 0.1 * ndtri(random.uniform(ndtr(-2), ndtr(2), shape))
        active = self._objective.sample.mean_squares > 0
        active[1 : 1 + len(origin.dense), 0] |= origin.dense != 0
        return np.where(active, weights, 0.0)

    def _to_blocks(self, weights: np.ndarray) -> np.ndarray:
        return self._data.census.origin.to_blocks(Weights(weights[1:], weights[0]))

    def _at(self, weights: np.ndarray) -> Point:
        return self._objective.at(self._to_blocks(weights))

    def _refuse_divergence(self, point: Point, ceiling: float, step: int) -> None:
        if not point.objective <= ceiling:
            raise FitFailed(
                f"train.learning_rate: the fit diverged at {self._rate:g}: the objective was {point.objective:.3g} "
                f"at step {step:,}. Lower the rate, scale the features, or set train.solver to auto."
            )
