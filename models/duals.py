"""Each row's dual variable: an estimate of the slope that its loss has at the optimum. A duality gap is made of them.

As in `losses.py`, all arguments are float64 [rows, outputs].
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from tfx_linear.models.arrays import math_of, numpy_of
from tfx_linear.models.families import losses
from tfx_linear.models.families.losses import Loss, positive_part, row_sum, shortfall, sign
from tfx_linear.models.rows import Array

_UNDER_ONE = 1 - 2**-53


@dataclass(frozen=True)
class Dual(ABC):
    loss: Loss

    def freedom(self, target: Array, slope: Array) -> Array:
        """How far `moved` takes the slope per unit of change. It vanishes where the range of slopes ends."""
        return abs(slope) * (1 - abs(slope))

    def moved(self, target: Array, slope: Array, change: Array) -> Array:
        """A slope that the loss can have, whatever the change."""
        math = math_of(change)
        return slope + self.freedom(target, slope) * math.minimum(math.maximum(change, -1.0), 1.0)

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
    """The primal-dual method keeps it as -sign * slope, from 0 to 1."""

    def slope(self, target: Array, dual: Array) -> Array:
        return -sign(target) * dual

    def mobility(self, target: Array, dual: Array) -> Array:
        """How readily the slope follows the score."""
        return math_of(dual).as_float((dual > 0) & (dual < 1))

    def step(self, target: Array, dual: Array, score: Array, size: Array) -> Array:
        """The proximal step. The slope moves by at most `size` per unit of score."""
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


def _x_log_x(values: Array) -> Array:
    math = math_of(values)
    return values * math.log(math.maximum(values, 1e-300))


# A loss that has none is certified by Newton's decrement.
DUALS: dict[type[Loss], type[Dual]] = {
    losses.SquaredError: SquaredErrorDual,
    losses.LogLoss: LogLossDual,
    losses.CrossEntropy: SoftmaxDual,
    losses.Hinge: HingeDual,
    losses.SquaredHinge: SquaredHingeDual,
}
