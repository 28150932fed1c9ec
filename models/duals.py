"""Each row's dual variable for the primal-dual method: an estimate of the slope that its loss has at the optimum.

As in `losses.py`, all arguments are float64 [rows, outputs].
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import tensorflow as tf

from tfx_linear.models.families import losses
from tfx_linear.models.families.losses import Loss, row_sum, shortfall, sign

_LONGEST_STEP = 1.0  # In log odds. Over a longer one, the curvature changes too much for a first-order step.
_SUREST = 50.0  # In log odds. An outlier's score can be millions, and a dual comes back from there by single steps.


@dataclass(frozen=True)
class Dual(ABC):
    """For a smooth loss, it is kept as the score that has this slope, and so cannot leave the range of slopes."""

    loss: Loss

    def start(self, score: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(score, -_SUREST, _SUREST) if self.loss.logarithmic else score

    def slope(self, target: tf.Tensor, dual: tf.Tensor) -> tf.Tensor:
        return self.loss.slope(target, dual)

    def mobility(self, target: tf.Tensor, dual: tf.Tensor) -> tf.Tensor:
        """How readily the slope follows the score."""
        return self.loss.curvature(target, dual)

    def step(self, target: tf.Tensor, dual: tf.Tensor, score: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
        """The proximal step, for a log loss to first order. The slope moves by at most `size` per unit of score."""
        change = self._change(target, dual, score - dual, size)
        return dual + (tf.clip_by_value(change, -_LONGEST_STEP, _LONGEST_STEP) if self.loss.logarithmic else change)

    def _change(self, target: tf.Tensor, dual: tf.Tensor, lag: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
        return size / (size + self.loss.curvature(target, dual)) * lag

    def freedom(self, target: tf.Tensor, slope: tf.Tensor) -> tf.Tensor:
        """How far `moved` takes the slope per unit of change. It vanishes where the range of slopes ends."""
        return tf.abs(slope) * (1 - tf.abs(slope))

    def moved(self, target: tf.Tensor, slope: tf.Tensor, change: tf.Tensor) -> tf.Tensor:
        """A slope that the loss can have, whatever the change."""
        return slope + self.freedom(target, slope) * tf.clip_by_value(change, -1, 1)

    @abstractmethod
    def tangent(self, target: tf.Tensor, slope: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        """The highest line of this slope that lies under the loss, at the score. It is shaped as the loss's value."""


class SquaredErrorDual(Dual):
    def freedom(self, target: tf.Tensor, slope: tf.Tensor) -> tf.Tensor:
        return tf.ones_like(slope)

    def moved(self, target: tf.Tensor, slope: tf.Tensor, change: tf.Tensor) -> tf.Tensor:
        return slope + change

    def tangent(self, target: tf.Tensor, slope: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return slope * (score - target - slope / 2)


class LogLossDual(Dual):
    def tangent(self, target: tf.Tensor, slope: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        wrong = tf.abs(slope)
        return slope * score - tf.math.xlogy(wrong, wrong) - tf.math.xlog1py(1 - wrong, -wrong)


class SoftmaxDual(Dual):
    def start(self, score: tf.Tensor) -> tf.Tensor:
        return super().start(score - tf.reduce_max(score, axis=1, keepdims=True))

    def _change(self, target: tf.Tensor, dual: tf.Tensor, lag: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
        # The row's Hessian is a diagonal less one outer product, which Sherman and Morrison's formula inverts.
        probability = tf.nn.softmax(dual)
        share = size / (size + probability)
        # A shift of all scores changes nothing, so it is left out.
        return share * (lag - row_sum(probability * share * lag) / row_sum(probability * share))

    def moved(self, target: tf.Tensor, slope: tf.Tensor, change: tf.Tensor) -> tf.Tensor:
        probability = target + slope
        probability *= tf.nn.relu(1 + change - row_sum(probability * change))
        # probability - target, without the cancellation near 1.
        others = (1 - target) * (probability / row_sum(probability))
        return others - target * row_sum(others)

    def tangent(self, target: tf.Tensor, slope: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        probability = tf.nn.relu(target + slope)
        return row_sum(slope * score - tf.math.xlogy(probability, probability))


class HingeDual(Dual):
    """-sign * slope, from 0 to 1."""

    def start(self, score: tf.Tensor) -> tf.Tensor:
        return tf.zeros_like(score)

    def slope(self, target: tf.Tensor, dual: tf.Tensor) -> tf.Tensor:
        return -sign(target) * dual

    def mobility(self, target: tf.Tensor, dual: tf.Tensor) -> tf.Tensor:
        return tf.cast((dual > 0) & (dual < 1), tf.float64)

    def step(self, target: tf.Tensor, dual: tf.Tensor, score: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
        return tf.minimum(tf.nn.relu(dual + size * shortfall(target, score)), 1)

    def tangent(self, target: tf.Tensor, slope: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return tf.abs(slope) * shortfall(target, score)


class SquaredHingeDual(HingeDual):
    """The same, with no upper bound."""

    def mobility(self, target: tf.Tensor, dual: tf.Tensor) -> tf.Tensor:
        return tf.cast(dual > 0, tf.float64)

    def step(self, target: tf.Tensor, dual: tf.Tensor, score: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
        return tf.nn.relu(dual + size * shortfall(target, score)) / (1 + size / 2)

    def freedom(self, target: tf.Tensor, slope: tf.Tensor) -> tf.Tensor:
        return tf.abs(slope)

    def tangent(self, target: tf.Tensor, slope: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return tf.abs(slope) * (shortfall(target, score) - tf.abs(slope) / 4)


# A loss that has none is fitted by Newton's method, and certified by its decrement.
DUALS: dict[type[Loss], type[Dual]] = {
    losses.SquaredError: SquaredErrorDual,
    losses.LogLoss: LogLossDual,
    losses.CrossEntropy: SoftmaxDual,
    losses.Hinge: HingeDual,
    losses.SquaredHinge: SquaredHingeDual,
}
