"""Each row's dual variable for the primal-dual method: an estimate of the slope that its loss has at the optimum.

As in `losses.py`, all arguments are float64 [rows, outputs].
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from tfx_linear.models.arrays import math_of, numpy_of
from tfx_linear.models.families import losses
from tfx_linear.models.families.losses import Loss, positive_part, row_sum, shortfall, sign
from tfx_linear.models.rows import Array

_UNDER_ONE = 1 - 2**-53
_LONGEST_STEP = 1.0  # In log odds. Over a longer one, the curvature changes too much for a first-order step.
_SUREST = 50.0  # In log odds. An outlier's score can be millions, and a dual comes back from there by single steps.


@dataclass(frozen=True)
class Dual(ABC):
    """For a smooth loss, it is kept as the score that has this slope, and so cannot leave the range of slopes."""

    loss: Loss

    def start(self, score: Array) -> Array:
        return _within(score, _SUREST) if self.loss.logarithmic else score

    def slope(self, target: Array, dual: Array) -> Array:
        return self.loss.slope(target, dual)

    def mobility(self, target: Array, dual: Array) -> Array:
        """How readily the slope follows the score."""
        return self.loss.curvature(target, dual)

    def step(self, target: Array, dual: Array, score: Array, size: Array) -> Array:
        """The proximal step, for a log loss to first order. The slope moves by at most `size` per unit of score."""
        change = self._change(target, dual, score - dual, size)
        return dual + (_within(change, _LONGEST_STEP) if self.loss.logarithmic else change)

    def _change(self, target: Array, dual: Array, lag: Array, size: Array) -> Array:
        return size / (size + self.loss.curvature(target, dual)) * lag

    def freedom(self, target: Array, slope: Array) -> Array:
        """How far `moved` takes the slope per unit of change. It vanishes where the range of slopes ends."""
        return abs(slope) * (1 - abs(slope))

    def moved(self, target: Array, slope: Array, change: Array) -> Array:
        """A slope that the loss can have, whatever the change."""
        return slope + self.freedom(target, slope) * _within(change, 1.0)

    @abstractmethod
    def tangent(self, target: Array, slope: Array, score: Array) -> Array:
        """The highest line of this slope that lies under the loss, at the score. It is shaped as the loss's value."""


class SquaredErrorDual(Dual):
    def freedom(self, target: Array, slope: Array) -> Array:
        return math_of(slope).ones_like(slope)

    def moved(self, target: Array, slope: Array, change: Array) -> Array:
        return slope + change

    def tangent(self, target: Array, slope: Array, score: Array) -> Array:
        return slope * (score - target - slope / 2)


class LogLossDual(Dual):
    def tangent(self, target: Array, slope: Array, score: Array) -> Array:
        wrong, xp = abs(slope), numpy_of(slope)
        return slope * score - _x_log_x(wrong) - (1 - wrong) * xp.log1p(-xp.minimum(wrong, _UNDER_ONE))


class SoftmaxDual(Dual):
    def start(self, score: Array) -> Array:
        return super().start(score - numpy_of(score).max(score, axis=1, keepdims=True))

    def _change(self, target: Array, dual: Array, lag: Array, size: Array) -> Array:
        # The row's Hessian is a diagonal less one outer product, which Sherman and Morrison's formula inverts.
        probability = math_of(dual).softmax(dual)
        share = size / (size + probability)
        # A shift of all scores changes nothing, so it is left out.
        return share * (lag - row_sum(probability * share * lag) / row_sum(probability * share))

    def moved(self, target: Array, slope: Array, change: Array) -> Array:
        probability = target + slope
        probability *= positive_part(1 + change - row_sum(probability * change))
        # probability - target, without the cancellation near 1.
        others = (1 - target) * (probability / row_sum(probability))
        return others - target * row_sum(others)

    def tangent(self, target: Array, slope: Array, score: Array) -> Array:
        probability = positive_part(target + slope)
        return row_sum(slope * score - _x_log_x(probability))


class HingeDual(Dual):
    """-sign * slope, from 0 to 1."""

    def start(self, score: Array) -> Array:
        return math_of(score).zeros_like(score)

    def slope(self, target: Array, dual: Array) -> Array:
        return -sign(target) * dual

    def mobility(self, target: Array, dual: Array) -> Array:
        return math_of(dual).as_float((dual > 0) & (dual < 1))

    def step(self, target: Array, dual: Array, score: Array, size: Array) -> Array:
        return math_of(dual).minimum(positive_part(dual + size * shortfall(target, score)), 1)

    def tangent(self, target: Array, slope: Array, score: Array) -> Array:
        return abs(slope) * shortfall(target, score)


class SquaredHingeDual(HingeDual):
    """The same, with no upper bound."""

    def mobility(self, target: Array, dual: Array) -> Array:
        return math_of(dual).as_float(dual > 0)

    def step(self, target: Array, dual: Array, score: Array, size: Array) -> Array:
        return positive_part(dual + size * shortfall(target, score)) / (1 + size / 2)

    def freedom(self, target: Array, slope: Array) -> Array:
        return abs(slope)

    def tangent(self, target: Array, slope: Array, score: Array) -> Array:
        return abs(slope) * (shortfall(target, score) - abs(slope) / 4)


def _within(values: Array, bound: float) -> Array:
    math = math_of(values)
    return math.minimum(math.maximum(values, -bound), bound)


def _x_log_x(values: Array) -> Array:
    math = math_of(values)
    return values * math.log(math.maximum(values, 1e-300))


# A loss that has none is fitted by Newton's method, and certified by its decrement.
DUALS: dict[type[Loss], type[Dual]] = {
    losses.SquaredError: SquaredErrorDual,
    losses.LogLoss: LogLossDual,
    losses.CrossEntropy: SoftmaxDual,
    losses.Hinge: HingeDual,
    losses.SquaredHinge: SquaredHingeDual,
}
