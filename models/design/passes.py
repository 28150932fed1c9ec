"""The passes over the data. Each maps one block to small sums, but for those that say so.

Each is written once, for arrays and for tensors. `weights` and `direction` are float64 [1 + terms, outputs].
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tfx_linear.models.arrays import crossed, numpy_of, places_in
from tfx_linear.models.design.block_layout import BlockLayout
from tfx_linear.models.design.blocks import WIDE_FROM
from tfx_linear.models.design.matrix import Arrays, DesignMatrix
from tfx_linear.models.duals import DUALS, Dual
from tfx_linear.models.families import Family
from tfx_linear.models.families.losses import CrossEntropy, Loss
from tfx_linear.models.rows import Array

SHRINKAGES = (0.0, 0.999, 1.0)  # The factors of the slopes at which `dual_slack` gives the slack.
_MAX_GRAM_CELLS = 2**25
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Signature:
    """All that a pass depends on, beside its arguments."""

    layout: BlockLayout
    family: Family = field(compare=False)  # Its loss and cutoff stand for it, so that other penalties share a graph.
    loss: Loss
    cutoff: float
    classes: int  # 0 where the label is a number
    plain: bool = False  # Without folds and class weights, a pass is a sixth faster.

    @property
    def outputs(self) -> int:
        return self.family.outputs(self.classes)

    @property
    def gram_count(self) -> int:
        """One per output, or else one that they share."""
        return self.outputs if self.outputs * len(self.layout.gram_columns) ** 2 <= _MAX_GRAM_CELLS else 1


class Passes:
    def __init__(self, signature: Signature, matrix: DesignMatrix, settings: Array) -> None:
        """`settings` is [low, high, inside, outside, smoothing, *class weights]. A row's weight is multiplied by
        `inside` if low <= position < high, else by `outside`, and then by its class's."""
        self._signature, self._matrix, self._block, self._settings = signature, matrix, matrix.block, settings
        self._layout, self._loss, self._outputs = signature.layout, signature.loss, signature.outputs
        self._np, self._smoothed = numpy_of(settings), self._loss.smoothed(settings[4])

    def moments(self) -> Arrays:
        """By row weights: the sums of the columns; and class totals, or the sums of the label and its square."""
        label = self._block.label
        labels = self._one_hot() if self._signature.classes else self._np.concatenate([label, label * label], 1)
        return self._matrix.transposed_times(self._row_weight), sum_over_rows(self._row_weight * labels)

    def evaluate(self, weights: Array) -> Arrays:
        """The smoothed loss and its gradient; then the weight of right predictions, the true loss,
        and the slack both plain and weighted by the slope."""
        target, weight, score = self._target, self._weight, self._matrix.times(weights)
        values, slope = self._smoothed.value_and_slope(target, score)
        value = sum_over_rows(weight * values)
        xp, nothing = self._np, self._np.zeros([])
        right = xp.sum(self._row_weight * self._is_right(score)) if self._signature.classes else nothing
        figures = [right, xp.sum(value), nothing, nothing]
        if self._loss.kinked:
            loss = self._loss.value(target, score)
            slack = weight * (loss - self._dual.tangent(target, slope, score))
            figures[1:] = map(xp.sum, (weight * loss, slack, slack * abs(slope)))
        return value, self._matrix.transposed_times(weight * slope), xp.stack(figures)

    def loss(self, weights: Array) -> Arrays:
        """The true one."""
        return (self._np.sum(self._weight * self._loss.value(self._target, self._matrix.times(weights))),)

    def cross_entropy(self, weights: Array) -> Arrays:
        """Of the scores taken as log odds, whatever the loss."""
        return (self._np.sum(self._weight * CrossEntropy().value(self._target, self._matrix.times(weights))),)

    def pearson(self, weights: Array) -> Arrays:
        """weight * (label - mean)^2 / variance(mean), which is slope^2 over the expected curvature; and its square."""
        score = self._matrix.times(weights)
        squares = self._weight * self._np.square(self._loss.slope(self._target, score))
        curvature = self._expected_curvature(score)
        parts = self._np.where(curvature == 0, curvature, squares / curvature)
        return self._np.sum(parts), self._np.sum(self._np.square(parts))

    def expected_information(self, weights: Array) -> Arrays:
        """The Hessian if each label were its mean, in the three parts of `grams`."""
        return self._whole_gram(self._weight * self._expected_curvature(self._matrix.times(weights)))

    def gradient_products(self, weights: Array) -> Arrays:
        """Each row's gradient times its transpose, in the same parts."""
        return self._whole_gram(
            self._np.square(self._weight * self._loss.slope(self._target, self._matrix.times(weights)))
        )

    def rows_within(self, interval: Array, weights: Array) -> Arrays:
        """No sums, but which rows lie in the interval, and each row's weighted slope and its position."""
        position, slope = self._block.position, self._loss.slope(self._target, self._matrix.times(weights))
        is_chosen = (position >= interval[0]) & (position < interval[1])
        return is_chosen, self._np.concatenate([self._weight * slope, position], 1)

    def batch_gradient(self, chosen: Array, weights: Array) -> Arrays:
        batch = self._of_rows(chosen)
        slope = self._loss.slope(batch._target, batch._matrix.times(weights))
        return (batch._matrix.transposed_times(batch._weight * slope),)

    def batch_rows(self, chosen: Array) -> Arrays:
        """No sums, but these rows of X, with their targets and weights."""
        batch = self._of_rows(chosen)
        return batch._matrix.as_dense(), batch._target, batch._weight

    def _of_rows(self, chosen: Array) -> "Passes":
        return Passes(self._signature, self._matrix.take(chosen), self._settings)

    def hessian_times(self, direction: Array, weights: Array) -> Arrays:
        if self._loss.quadratic:
            score = change = self._matrix.times(direction)
        else:
            # Reading the block is the cost, so the scores come almost free with their change.
            both = self._matrix.times(self._np.concatenate([weights, direction], 1))
            score, change = both[:, : self._outputs], both[:, self._outputs :]
        return (self._matrix.transposed_times(self._weight * self._smoothed.slope_change(self._target, score, change)),)

    def hessians(self, weights: Array) -> Arrays:
        """For small problems: [outputs, columns, columns], or [outputs^2, columns, columns] for a coupled loss."""
        matrix, width = self._matrix.as_dense(), self._layout.width
        target, score = self._target, matrix @ weights
        if self._loss.coupled:
            pairs = self._smoothed.slope_change(target[:, None], score[:, None], self._np.eye(self._outputs))
            curvature = self._np.reshape(pairs, [-1, self._outputs**2])
        else:
            curvature = self._smoothed.curvature(target, score)
        weighted = (self._weight * curvature)[:, :, None] * matrix[:, None]
        products = crossed(self._np.reshape(weighted, [-1, curvature.shape[1] * width]), matrix)
        return (self._np.reshape(products, [-1, width, width]),)

    def grams(self, share: Array, weights: Array) -> Arrays:
        """Each output's Hessian over `gram_columns` in three parts, from about a `share` of the rows; the diagonal
        from `gram_dense` on, unless that Hessian is whole; the number of curved rows that the sample had to leave to
        chance; and for a quadratic loss, the columns' products with the label."""
        layout, matrix, nothing = self._layout, self._matrix, self._np.zeros([0, self._outputs])
        curvature = self._curvature(weights)
        products = matrix.transposed_times(curvature * self._block.label) if self._loss.quadratic else nothing
        diagonal = nothing if layout.gram_is_whole else matrix.diagonal(curvature)
        if layout.gram_slots and not layout.gram_is_whole:
            matrix = matrix.only_gram_slots()
        if self._signature.gram_count < self._outputs:
            curvature = self._np.mean(curvature, 1, keepdims=True)
        wide = layout.dense >= WIDE_FROM
        sampled, chanced = _importance_sample(curvature, share) if wide else (curvature, self._np.zeros([]))
        return *matrix.grams(sampled), diagonal, chanced, products

    def float32_grams(self, share: Array, weights: Array) -> Arrays:
        """Several times as fast on wide blocks."""
        return Passes(self._signature, self._matrix.in_float32(), self._settings).grams(share, weights)

    def count_curved(self, weights: Array) -> Arrays:
        """Per output, the rows that have any curvature."""
        return (sum_over_rows(as_float(self._curvature(weights) > 0)),)

    def diagonal(self, weights: Array) -> Arrays:
        """Of each output's Hessian, from the column `gram_dense` on."""
        return (self._matrix.diagonal(self._curvature(weights)),)

    def curved_rows(self, weights: Array) -> Arrays:
        """No sums, but which rows have curvature, for when they are few, and the curvature of each."""
        return self._rows_with(self._curvature(weights))

    def sampled_rows(self, share: Array, weights: Array) -> Arrays:
        """The same of about a `share` of the rows, with the mean curvature of the outputs, scaled up to all rows."""
        return self._rows_with(_importance_sample(self._np.mean(self._curvature(weights), 1, keepdims=True), share)[0])

    def _rows_with(self, curvature: Array) -> Arrays:
        return self._np.any(curvature > 0, 1), curvature

    def separation(self, weights: Array, direction: Array) -> Arrays:
        """Per output, the rows that are not clearly on their own side; and the rows that `direction` moves far."""
        score = self._matrix.times(weights)
        if self._loss.coupled:
            doubtful = abs(self._loss.slope(self._target, score)) >= 0.01
        else:
            doubtful = (2 * self._target - 1) * score <= 1e-3
        moved = abs(self._matrix.times(direction)) > 0.1
        return sum_over_rows(as_float(doubtful)), sum_over_rows(as_float(moved))

    def dual_freedom(self, weights: Array) -> Arrays:
        """The gradient that the slopes give, and how it follows the `direction` of `dual_slack`: a matrix per output
        over the intercept and the dense terms, or for a coupled loss a single one over the intercepts."""
        target, weight, slope = self._target, self._weight, self._dual_slope(self._matrix.times(weights))
        if self._loss.coupled:
            shared = crossed(weight * (target + slope), target + slope) * (1 - np.eye(self._outputs))
            grams = (sum_over_rows(shared) * np.eye(self._outputs) - shared)[None]
        else:
            grams = self._dense_grams(weight * self._dual.freedom(target, slope))
        return self._matrix.transposed_times(weight * slope), grams

    def dual_slack(self, direction: Array, weights: Array) -> Arrays:
        """Of the slopes, moved along `direction`: their gradient, their slack [SHRINKAGES, problems], their square."""
        target, weight, score = self._target, self._weight, self._matrix.times(weights)
        slope = self._dual.moved(target, self._dual_slope(score), self._matrix.times(direction))
        loss, gradient = self._loss.value(target, score), self._matrix.transposed_times(weight * slope)
        slacks = [sum_over_rows(weight * (loss - self._dual.tangent(target, by * slope, score))) for by in SHRINKAGES]
        return gradient, self._np.stack(slacks), sum_over_rows(weight * self._np.square(slope))

    def _dual_slope(self, score: Array) -> Array:
        slope = self._smoothed.slope(self._target, score)
        return self._dual.moved(self._target, slope, self._np.zeros_like(slope))  # So that both passes round it alike.

    def _dense_grams(self, row_weights: Array) -> Array:
        return self._matrix.stacked(lambda column: (self._matrix.dense_gram(column),), row_weights)[0]

    @cached_property
    def _target(self) -> Array:
        return self._one_hot() if self._outputs > 1 else self._block.label

    @cached_property
    def _row_weight(self) -> Array:
        (low, high, inside, outside), position = (self._settings[index] for index in range(4)), self._block.position
        if self._signature.plain:
            return self._block.weight * outside
        is_inside = as_float((position >= low) & (position < high))
        return self._block.weight * (is_inside * inside + (1 - is_inside) * outside)

    @cached_property
    def _weight(self) -> Array:
        if self._signature.plain or not self._signature.classes:
            return self._row_weight
        return self._row_weight * self._np.take(self._settings[5:], self._np.asarray(self._block.label, np.int64))

    @property
    def _dual(self) -> Dual:
        return DUALS[type(self._loss)](self._loss)

    def _curvature(self, weights: Array) -> Array:
        # Any score gives a quadratic's.
        score = self._block.label if self._loss.quadratic else self._matrix.times(weights)
        return self._weight * self._smoothed.curvature(self._target, score)

    def _one_hot(self) -> Array:
        # Laid out as the scores are, an output at a time.
        classes = np.arange(self._signature.classes, dtype=np.float64)[:, None]
        return self._np.transpose(as_float(self._np.transpose(self._block.label) == classes))

    def _expected_curvature(self, score: Array) -> Array:
        return self._loss.curvature(self._signature.family.answers(score)["prediction"][:, None], score)

    def _whole_gram(self, row_weights: Array) -> Arrays:
        if self._layout.gram_is_whole:
            return self._matrix.grams(row_weights)
        matrix, nothing = self._matrix.as_dense(), self._np.zeros([0])
        return crossed(row_weights * matrix, matrix)[None], nothing, nothing

    def _is_right(self, score: Array) -> Array:
        # The family's own answer costs a binary fit an argmax per row.
        predicted = self._np.argmax(score, 1)[:, None] if self._outputs > 1 else score >= self._signature.cutoff
        return as_float(as_float(predicted) == self._block.label)


def _importance_sample(curvature: Array, share: Array) -> Arrays:
    """Rows are kept with a chance that follows their curvature, and weighted so that sums stay unbiased."""
    xp = numpy_of(curvature)
    rows = xp.sum(xp.ones_like(curvature[:, 0]))
    too_many = sum_over_rows(as_float(curvature > 0)) > share * rows
    certain_from = as_float(too_many) * sum_over_rows(curvature) / (share * rows + 1e-9)
    # Multiples of the golden ratio spread more evenly than random draws, and need no state.
    turns = places_in(curvature[:, 0])[:, None] * _GOLDEN_RATIO
    kept = curvature > (turns - xp.floor(turns)) * certain_from
    chanced = xp.sum(as_float((curvature > 0) & (curvature < certain_from)))
    return as_float(kept) * xp.maximum(curvature, certain_from), chanced


def sum_over_rows(values: Array) -> Array:
    return numpy_of(values).sum(values, axis=0)


def as_float(values: Array) -> Array:
    return numpy_of(values).asarray(values, np.float64)
