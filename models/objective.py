"""The one objective of every model and solver:

    sum(weight_i * loss_i) / sum(weight_i)  +  l2/2 * |w|^2  +  l1 * |w|_1

Weights are [1 + terms, outputs], the intercept first. The objective is a sum of independent problems: one per
output, or a single one for a coupled loss. Values and inner products are given per problem.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tfx_linear.models.data import Data
from tfx_linear.models.folds import Interval
from tfx_linear.models.normal_equations import NormalEquations
from tfx_linear.models.penalty import Penalty
from tfx_linear.models.scoring import r2

WIDEST_BAND = 4.0  # At weights of zero, every row lies inside it.
_OUTLYING = 1e3


class Sample:
    """All training rows, or those on one side of a fold."""

    def __init__(self, data: Data, fold: Interval = (0, 0), held_out: bool = False) -> None:
        self.data = data
        self._selection = np.array([*fold, held_out, not held_out], np.float64)
        is_whole = fold == (0, 0) and not held_out and data.stride == 1
        sums, labels = data.census.moments if is_whole else data.total("moments", self._selection)
        self.weight = float(sums[0, 0])
        scale = 1 / self.weight if self.weight else 0.0
        self.means = sums * scale  # [1 + terms, 1], as the blocks hold them
        dense = data.census.dense_mean_squares  # Of all rows, which is near enough for a scale.
        self.mean_squares = np.concatenate([dense[:, None], self.means[len(dense) :]])
        # The same, but without the outliers of a column whose mean square they make.
        spreads = np.pad(data.census.dense_spreads**2, (1, len(sums) - len(dense)))[:, None]
        has_outliers = (spreads > 0) & (self.mean_squares > _OUTLYING * spreads)
        self.bulk_squares = np.where(has_outliers, spreads, self.mean_squares)
        # [dense terms, 1]: one over the spread of such a column, and 0 for the others.
        self.outlier_scales = (has_outliers / np.sqrt(np.where(has_outliers, spreads, 1)))[1 : len(dense)]
        self.class_totals = labels if data.passes.classes else np.zeros(0)
        self.label_mean, self.label_square = map(float, np.zeros(2) if data.passes.classes else labels * scale)
        self.label_variance = max(self.label_square - self.label_mean**2, 0.0)

    def total_weight(self, class_weights: np.ndarray) -> float:
        return float(self.class_totals @ class_weights) if len(class_weights) else self.weight

    def averaging(self, class_weights: np.ndarray) -> np.ndarray:
        """The selection under which a pass gives weighted means."""
        scale = 1 / self.total_weight(class_weights)
        return self._selection * [1, 1, scale, scale]


@dataclass(frozen=True)
class Point:
    weights: np.ndarray
    values: np.ndarray  # Per problem, with a kinked loss smoothed.
    gradient: np.ndarray  # Of all but the L1 part.
    objective: float  # The true one.
    slack: float  # The duality gap that smoothing leaves, once the smoothed objective is at its least.
    pull: float  # The typical dual variable of the rows that have slack, from 0 to 1.
    score: float  # Accuracy or R².


@dataclass(frozen=True)
class Objective:
    sample: Sample
    class_weights: np.ndarray
    penalty: Penalty
    width: float = WIDEST_BAND
    equations: NormalEquations | None = None  # Of this sample, to stand in for passes.

    @property
    def data(self) -> Data:
        return self.sample.data

    @property
    def is_shift_free(self) -> bool:
        """Whether the optimum has weights that add up to zero over the outputs."""
        return self.data.passes.loss.coupled and not self.penalty.l1

    @cached_property
    def arguments(self) -> tuple[np.ndarray, np.ndarray, float]:
        """What a pass takes after the weights."""
        return self.sample.averaging(self.class_weights), self.class_weights, self.width

    def at(self, weights: np.ndarray) -> Point:
        sums = self.equations.evaluate(weights) if self.equations else None
        losses, gradient, figures = sums or self.data.total("evaluate", weights, *self.arguments)
        right, loss, slack, pulled_slack = figures
        penalties = self.per_problem(self.penalty.value(weights))
        if len(self.class_weights):
            score = right * self.sample.total_weight(self.class_weights) / self.sample.weight
        else:
            score = r2(2 * loss, self.sample.label_variance)
        gradient = gradient + self.penalty.smooth_gradient(weights)
        pull = float(pulled_slack / slack) if slack > 0 else 0.5
        return Point(
            weights, losses + penalties, gradient, float(loss + penalties.sum()), float(slack), pull, float(score)
        )

    def hessian_times(self, weights: np.ndarray, direction: np.ndarray) -> np.ndarray:
        (product,) = self.data.total("hessian_times", direction, weights, *self.arguments)
        return product + self.penalty.smooth_gradient(direction)

    def per_problem(self, per_output: np.ndarray) -> np.ndarray:
        return per_output.sum(keepdims=True) if self.data.passes.loss.coupled else per_output

    def dot(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.per_problem(np.einsum("ij,ij->j", left, right))

    def centred(self, weights: np.ndarray) -> np.ndarray:
        """The same scores at the least L2 penalty: each row has one term of a slot, so their mean can move to the
        intercept. The objective is so flat that way that damped steps would be slow to do it."""
        layout = self.data.passes.layout
        if self.penalty.l1 or not self.penalty.l2:
            return weights
        weights, present = weights.copy(), self.sample.mean_squares > 0
        for slot in layout.slots:
            terms = slice(1 + layout.terms.dense + slot.start, 1 + layout.terms.dense + slot.stop)
            mean = np.mean(weights[terms], axis=0, where=present[terms])
            weights[terms] -= mean * present[terms]
            weights[0] += mean
        return weights

    def constant_weights(self) -> np.ndarray:
        """A cold start: the best constant, or near it."""
        passes = self.data.passes
        weights = np.zeros((passes.layout.width, passes.outputs))
        totals = self.sample.class_totals * self.class_weights
        if not passes.classes:
            weights[0] = self.sample.label_mean
        elif passes.loss.logarithmic and totals.all():
            logs = np.log(totals)
            weights[0] = logs - logs.mean() if passes.loss.coupled else logs[1] - logs[0]
        elif not passes.loss.logarithmic:
            shares = totals / totals.sum()
            weights[0] = 2 * (shares if passes.outputs > 1 else shares[1]) - 1
        return weights
