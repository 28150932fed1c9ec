"""Losses per row. They know no features.

`target` and `score` are arrays or tensors, [rows, outputs].
A target is the number itself, or 1 for the row's class and else 0.
Each output is a problem of its own, unless the loss is `coupled`: so values are [rows, outputs] or [rows, 1].
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from tfx_linear.models.arrays import math_of, numpy_of
from tfx_linear.models.rows import Array

_MAX_EXPONENT = 300.0  # Far beyond any label, and the square of its exp is still finite.


@dataclass(frozen=True)
class Loss(ABC):
    coupled = False  # Whether the outputs make one problem, which is blind to a shift of all scores.
    quadratic = False  # Whether the curvature is the same everywhere.
    kinked = False  # Whether Newton's method needs `smoothed`, and a `Dual` to tell what the smoothing costs.
    has_margin = False  # Whether it is exactly 0 beyond a margin.
    logarithmic = False  # Whether scores are log odds.
    exponential = False  # Whether it grows as exp(score), so that a long step can overshoot by many powers of ten.

    @abstractmethod
    def value(self, target: Array, score: Array) -> Array: ...

    @abstractmethod
    def slope(self, target: Array, score: Array) -> Array: ...

    @abstractmethod
    def curvature(self, target: Array, score: Array) -> Array:
        """The second derivative by each score."""

    def value_and_slope(self, target: Array, score: Array) -> tuple[Array, Array]:
        return self.value(target, score), self.slope(target, score)

    def slope_change(self, target: Array, score: Array, change: Array) -> Array:
        """The row's Hessian times a change of its scores."""
        return self.curvature(target, score) * change

    def smoothed(self, width: Array) -> "Loss":
        return self


class SquaredError(Loss):
    """(target - score)^2 / 2."""

    quadratic = True

    def value(self, target: Array, score: Array) -> Array:
        return (score - target) * (score - target) / 2

    def slope(self, target: Array, score: Array) -> Array:
        return score - target

    def curvature(self, target: Array, score: Array) -> Array:
        return math_of(score).ones_like(score)


@dataclass(frozen=True)
class TweedieDeviance(Loss):
    """Half the unit deviance of the mean exp(score): Poisson's at a power of 1, and the gamma's at 2."""

    power: float

    exponential = True

    def value(self, target: Array, score: Array) -> Array:
        return self.value_and_slope(target, score)[0]

    def value_and_slope(self, target: Array, score: Array) -> tuple[Array, Array]:
        """The value is F(score) - F(log(target)), where F is the integral of the slope."""
        math, power = math_of(score), self.power
        best, (rising, falling) = math.log(math.maximum(target, 1e-300)), self._parts(target, score)
        if power == 1:
            value = rising - target * (1 + score - best)
        elif power == 2:
            value = score - best + falling - 1
        else:
            least = math.as_float(target > 0) * math.exp((2 - power) * best) / ((2 - power) * (power - 1))
            value = rising / (2 - power) + falling / (power - 1) - least
        return value, rising - falling

    def slope(self, target: Array, score: Array) -> Array:
        rising, falling = self._parts(target, score)
        return rising - falling

    def curvature(self, target: Array, score: Array) -> Array:
        rising, falling = self._parts(target, score)
        return (2 - self.power) * rising + (self.power - 1) * falling

    def _parts(self, target: Array, score: Array) -> tuple[Array, Array]:
        """mean^(2 - power), and target * mean^(1 - power)."""
        power = self.power
        rising = math_of(score).ones_like(score) if power == 2 else finite_exp((2 - power) * score)
        return rising, target if power == 1 else target * finite_exp((1 - power) * score)


class LogLoss(Loss):
    """log(1 + exp(-margin))."""

    logarithmic = True

    def value(self, target: Array, score: Array) -> Array:
        # softplus stays finite where exp would overflow.
        return math_of(score).softplus(-sign(target) * score)

    def slope(self, target: Array, score: Array) -> Array:
        # sigmoid(score) - target, without the cancellation near 1.
        against = 1 - 2 * target
        return against * math_of(score).sigmoid(against * score)

    def curvature(self, target: Array, score: Array) -> Array:
        smaller = math_of(score).sigmoid(-abs(score))
        return smaller * (1 - smaller)


class CrossEntropy(Loss):
    """-log(softmax(score)[class])."""

    coupled = True
    logarithmic = True

    def value(self, target: Array, score: Array) -> Array:
        return -row_sum(target * math_of(score).log_softmax(score))

    def slope(self, target: Array, score: Array) -> Array:
        return math_of(score).softmax(score) - target

    def value_and_slope(self, target: Array, score: Array) -> tuple[Array, Array]:
        """With one exp for both."""
        xp = numpy_of(score)
        shifted = score - xp.max(score, axis=-1, keepdims=True)
        slope = xp.exp(shifted)
        total = row_sum(slope)
        slope *= 1 / total
        slope -= target
        shifted *= target
        return xp.log(total) - row_sum(shifted), slope

    def curvature(self, target: Array, score: Array) -> Array:
        probability = math_of(score).softmax(score)
        return probability * (1 - probability)

    def slope_change(self, target: Array, score: Array, change: Array) -> Array:
        probability = math_of(score).softmax(score)
        return probability * (change - row_sum(probability * change))


class SquaredHinge(Loss):
    """max(0, 1 - margin)^2."""

    has_margin = True

    def value(self, target: Array, score: Array) -> Array:
        hinge = positive_part(shortfall(target, score))
        return hinge * hinge

    def slope(self, target: Array, score: Array) -> Array:
        return -2 * sign(target) * positive_part(shortfall(target, score))

    def curvature(self, target: Array, score: Array) -> Array:
        return 2 * math_of(score).as_float(shortfall(target, score) > 0)


class Hinge(Loss):
    """max(0, 1 - margin)."""

    kinked = True
    has_margin = True

    def value(self, target: Array, score: Array) -> Array:
        return positive_part(shortfall(target, score))

    def slope(self, target: Array, score: Array) -> Array:
        return -sign(target) * math_of(score).as_float(shortfall(target, score) > 0)

    def curvature(self, target: Array, score: Array) -> Array:
        return math_of(score).zeros_like(score)

    def smoothed(self, width: Array) -> Loss:
        return RoundedHinge(width)


@dataclass(frozen=True)
class RoundedHinge(Loss):
    """The hinge, with a parabola in place of an interval of this width around its kink."""

    width: Array

    def value(self, target: Array, score: Array) -> Array:
        short = shortfall(target, score)
        dual = self._dual(short)
        return dual * (short + self.width / 2 * (1 - dual))

    def slope(self, target: Array, score: Array) -> Array:
        return -sign(target) * self._dual(shortfall(target, score))

    def curvature(self, target: Array, score: Array) -> Array:
        return math_of(score).as_float(abs(shortfall(target, score)) < self.width / 2) / self.width

    def _dual(self, short: Array) -> Array:
        """The row's variable in the dual of the SVM, from 0 to 1."""
        return math_of(short).minimum(positive_part(short / self.width + 0.5), 1)


def finite_exp(values: Array) -> Array:
    """An infinity would turn into NaN beside a label or a weight of 0."""
    math = math_of(values)
    return math.exp(math.minimum(values, _MAX_EXPONENT))


def sign(target: Array) -> Array:
    return 2 * target - 1


def shortfall(target: Array, score: Array) -> Array:
    return 1 - sign(target) * score


def row_sum(values: Array) -> Array:
    return math_of(values).row_sum(values)


def positive_part(values: Array) -> Array:
    return math_of(values).maximum(values, 0)
