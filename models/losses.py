"""Losses per row. They know no features.

`target` and `score` are float64 [rows, outputs]. A target is the number itself, or 1 for the row's class and else 0.
Each output is a problem of its own, unless the loss is `coupled`: so values are [rows, outputs] or [rows, 1].
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import tensorflow as tf

from tfx_linear.spec.keys import ModelSpec


@dataclass(frozen=True)
class Loss(ABC):
    coupled = False  # Whether the outputs make one problem, which is blind to a shift of all scores.
    quadratic = False  # Whether the curvature is the same everywhere.
    kinked = False  # Whether Newton's method needs `smoothed`.
    logarithmic = False  # Whether scores are log odds.

    @abstractmethod
    def value(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor: ...

    @abstractmethod
    def slope(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor: ...

    @abstractmethod
    def curvature(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        """The second derivative by each score."""

    def slope_change(self, target: tf.Tensor, score: tf.Tensor, change: tf.Tensor) -> tf.Tensor:
        """The row's Hessian times a change of its scores."""
        return self.curvature(target, score) * change

    def smoothed(self, width: tf.Tensor) -> "Loss":
        return self

    def slack(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        """The row's part of the duality gap that smoothing leaves."""
        return tf.zeros_like(score[:, :1])


class SquaredError(Loss):
    """(target - score)^2 / 2."""

    quadratic = True

    def value(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return tf.square(score - target) / 2

    def slope(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return score - target

    def curvature(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return tf.ones_like(score)


class LogLoss(Loss):
    """log(1 + exp(-margin))."""

    logarithmic = True

    def value(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        # softplus stays finite where exp would overflow.
        return tf.math.softplus(-sign(target) * score)

    def slope(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        # sigmoid(score) - target, without the cancellation near 1.
        against = -sign(target)
        return against * tf.sigmoid(against * score)

    def curvature(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        smaller = tf.sigmoid(-tf.abs(score))
        return smaller * (1 - smaller)


class CrossEntropy(Loss):
    """-log(softmax(score)[class])."""

    coupled = True
    logarithmic = True

    def value(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return -row_sum(target * tf.nn.log_softmax(score))

    def slope(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(score) - target

    def curvature(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        probability = tf.nn.softmax(score)
        return probability * (1 - probability)

    def slope_change(self, target: tf.Tensor, score: tf.Tensor, change: tf.Tensor) -> tf.Tensor:
        probability = tf.nn.softmax(score)
        return probability * (change - row_sum(probability * change))


class SquaredHinge(Loss):
    """max(0, 1 - margin)^2."""

    def value(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return tf.square(tf.nn.relu(shortfall(target, score)))

    def slope(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return -2 * sign(target) * tf.nn.relu(shortfall(target, score))

    def curvature(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return 2 * tf.cast(shortfall(target, score) > 0, tf.float64)


class Hinge(Loss):
    """max(0, 1 - margin)."""

    kinked = True

    def value(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return tf.nn.relu(shortfall(target, score))

    def slope(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return -sign(target) * tf.cast(shortfall(target, score) > 0, tf.float64)

    def curvature(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return tf.zeros_like(score)

    def smoothed(self, width: tf.Tensor) -> Loss:
        return RoundedHinge(width)


@dataclass(frozen=True)
class RoundedHinge(Loss):
    """The hinge, with a parabola in place of a band of this width around its kink."""

    width: tf.Tensor

    def value(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        short = shortfall(target, score)
        dual = self._dual(short)
        return dual * (short + self.width / 2 * (1 - dual))

    def slope(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return -sign(target) * self._dual(shortfall(target, score))

    def curvature(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.abs(shortfall(target, score)) < self.width / 2, tf.float64) / self.width

    def slack(self, target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
        short = shortfall(target, score)
        return tf.nn.relu(short) - self._dual(short) * short

    def _dual(self, short: tf.Tensor) -> tf.Tensor:
        """The row's variable in the dual of the SVM, from 0 to 1."""
        return tf.minimum(tf.nn.relu(short / self.width + 0.5), 1)


LOSSES: dict[str, Loss] = {
    "linear": SquaredError(),
    "logistic": LogLoss(),
    "softmax": CrossEntropy(),
    "hinge": Hinge(),
    "squared_hinge": SquaredHinge(),
}


def loss_of(model: ModelSpec) -> Loss:
    return LOSSES[model.loss if model.type == "svm" else model.type]


def sign(target: tf.Tensor) -> tf.Tensor:
    return 2 * target - 1


def shortfall(target: tf.Tensor, score: tf.Tensor) -> tf.Tensor:
    return 1 - sign(target) * score


def row_sum(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(values, axis=-1, keepdims=True)
