"""The passes over the data. Each maps one block to small sums, but for those that say so.

`weights` and `direction` are float64 [1 + terms, outputs].
"""

from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf

from tfx_linear.models.design.blocks import WIDE_FROM, Duals, RowBlock
from tfx_linear.models.design.matrix import BlockLayout, DesignMatrix, take_rows
from tfx_linear.models.duals import DUALS, Dual
from tfx_linear.models.families import Family
from tfx_linear.models.families.losses import CrossEntropy, Loss

SHRINKAGES = (0.0, 0.999, 1.0)  # The factors of the slopes at which `dual_slack` gives the slack.
_FAR_OUT = 10.0  # In inlier spreads.
_FADING = 10.0  # By this factor per round, the step size of a settled row with an outlier falls.
_MAX_GRAM_CELLS = 2**25
_GOLDEN_RATIO = (5**0.5 - 1) / 2

Tensors = tuple[tf.Tensor, ...]


@dataclass(frozen=True)
class Signature:
    """All that the graph of a pass depends on."""

    layout: BlockLayout
    family: Family = field(compare=False)  # Its loss and cutoff stand for it, so that other penalties share the graph.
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
    def __init__(self, signature: Signature, block: RowBlock, settings: tf.Tensor) -> None:
        """`settings` is [low, high, inside, outside, smoothing, *class weights]. A row's weight is multiplied by
        `inside` if low <= position < high, else by `outside`, and then by its class's."""
        self._signature, self._block, self._settings = signature, block, settings
        self._layout, self._loss, self._outputs = signature.layout, signature.loss, signature.outputs
        low, high, inside, outside, smoothing = tf.unstack(settings[:5])
        self._matrix = DesignMatrix(self._layout, block)
        self._smoothed = self._loss.smoothed(smoothing)
        self._target = self._one_hot() if self._outputs > 1 else block.label
        is_inside = (block.position >= low) & (block.position < high)
        factor = outside if signature.plain else tf.where(is_inside, inside, outside)
        self._weight = self._row_weight = block.weight * factor
        if signature.classes and not signature.plain:
            self._weight = self._row_weight * tf.gather(settings[5:], tf.cast(block.label, tf.int64))

    def moments(self) -> Tensors:
        """By row weights: the sums of the columns; and class totals, or the sums of the label and its square."""
        label = self._block.label
        labels = self._one_hot() if self._signature.classes else tf.concat([label, tf.square(label)], 1)
        return self._matrix.transposed_times(self._row_weight), _over_rows(self._row_weight * labels)

    def evaluate(self, weights: tf.Tensor) -> Tensors:
        """The smoothed loss and its gradient; then the weight of right predictions, the true loss,
        and the slack both plain and weighted by the slope."""
        target, weight, score = self._target, self._weight, self._matrix.times(weights)
        value, slope = _over_rows(weight * self._smoothed.value(target, score)), self._smoothed.slope(target, score)
        right = tf.reduce_sum(self._row_weight * self._is_right(score)) if self._signature.classes else 0.0
        figures = [tf.convert_to_tensor(right, tf.float64), tf.reduce_sum(value), 0.0, 0.0]
        if self._loss.kinked:
            loss = self._loss.value(target, score)
            slack = weight * (loss - self._dual.tangent(target, slope, score))
            figures[1:] = map(tf.reduce_sum, (weight * loss, slack, slack * tf.abs(slope)))
        return value, self._matrix.transposed_times(weight * slope), tf.stack(figures)

    def cross_entropy(self, weights: tf.Tensor) -> Tensors:
        """Of the scores taken as log odds, whatever the loss."""
        return (tf.reduce_sum(self._weight * CrossEntropy().value(self._target, self._matrix.times(weights))),)

    def pearson(self, weights: tf.Tensor) -> Tensors:
        """weight * (label - mean)^2 / variance(mean), which is slope^2 over the expected curvature; and its square."""
        score = self._matrix.times(weights)
        squares = self._weight * tf.square(self._loss.slope(self._target, score))
        parts = tf.math.divide_no_nan(squares, self._expected_curvature(score))
        return tf.reduce_sum(parts), tf.reduce_sum(tf.square(parts))

    def expected_information(self, weights: tf.Tensor) -> Tensors:
        """The Hessian if each label were its mean, in the three parts of `grams`."""
        return self._whole_gram(self._weight * self._expected_curvature(self._matrix.times(weights)))

    def gradient_products(self, weights: tf.Tensor) -> Tensors:
        """Each row's gradient times its transpose, in the same parts."""
        return self._whole_gram(tf.square(self._weight * self._loss.slope(self._target, self._matrix.times(weights))))

    def group_gradients(self, interval: tf.Tensor, weights: tf.Tensor) -> Tensors:
        """No sums over all rows, but one for each position in the interval: the positions, their gradients of the
        intercept and the dense terms, and those of the sparse terms as cells (group * sparse + term) and values."""
        position = self._block.position[:, 0]
        rows = take_rows(
            self._layout, self._block, tf.where((position >= interval[0]) & (position < interval[1]))[:, 0]
        )
        part = Passes(self._signature, rows, self._settings)
        slope = part._weight * self._loss.slope(part._target, part._matrix.times(weights))
        positions, group = tf.unique(rows.position[:, 0], tf.int64)
        dense = tf.concat([slope, slope * tf.cast(rows.dense, tf.float64)], 1)
        owners, terms = tf.unstack(tf.cast(rows.entries, tf.int64), axis=1)
        cells, cell = tf.unique(tf.gather(group, owners) * self._layout.sparse + terms)
        values = tf.math.unsorted_segment_sum(tf.gather(slope[:, 0], owners), cell, tf.size(cells))
        return positions, tf.math.unsorted_segment_sum(dense, group, tf.size(positions)), cells, values

    def batch_gradient(self, chosen: tf.Tensor, weights: tf.Tensor) -> Tensors:
        batch = Passes(self._signature, take_rows(self._layout, self._block, chosen), self._settings)
        slope = self._loss.slope(batch._target, batch._matrix.times(weights))
        return (batch._matrix.transposed_times(batch._weight * slope),)

    def hessian_times(self, direction: tf.Tensor, weights: tf.Tensor) -> Tensors:
        if self._loss.quadratic:
            score = change = self._matrix.times(direction)
        else:
            # Reading the block is the cost, so the scores come almost free with their change.
            score, change = tf.split(self._matrix.times(tf.concat([weights, direction], 1)), 2, axis=1)
        return (self._matrix.transposed_times(self._weight * self._smoothed.slope_change(self._target, score, change)),)

    def hessians(self, weights: tf.Tensor) -> Tensors:
        """For small problems: [outputs, columns, columns], or [outputs^2, columns, columns] for a coupled loss."""
        matrix, width = self._matrix.as_dense(), self._layout.width
        target, score = self._target, matrix @ weights
        if self._loss.coupled:
            pairs = self._smoothed.slope_change(target[:, None], score[:, None], tf.constant(np.eye(self._outputs)))
            curvature = tf.reshape(pairs, [-1, self._outputs**2])
        else:
            curvature = self._smoothed.curvature(target, score)
        weighted = (self._weight * curvature)[:, :, None] * matrix[:, None]
        products = tf.matmul(tf.reshape(weighted, [-1, curvature.shape[1] * width]), matrix, True)
        return (tf.reshape(products, [-1, width, width]),)

    def grams(self, share: tf.Tensor, weights: tf.Tensor) -> Tensors:
        """Each output's Hessian over `gram_columns` in three parts, from about a `share` of the rows; the diagonal
        from `gram_dense` on, unless that Hessian is whole; the number of curved rows that the sample had to leave to
        chance; and for a quadratic loss, the columns' products with the label."""
        layout, matrix, nothing = self._layout, self._matrix, tf.zeros([0, self._outputs], tf.float64)
        curvature = self._curvature(weights)
        products = matrix.transposed_times(curvature * self._block.label) if self._loss.quadratic else nothing
        diagonal = nothing if layout.gram_is_whole else matrix.diagonal(curvature)
        if layout.gram_slots and not layout.gram_is_whole:
            matrix = matrix.only_gram_slots()
        if self._signature.gram_count < self._outputs:
            curvature = tf.reduce_mean(curvature, 1, keepdims=True)
        wide = layout.dense >= WIDE_FROM
        sampled, chanced = _importance_sample(curvature, share) if wide else (curvature, tf.zeros([], tf.float64))
        if self._signature.gram_count == 1:
            parts = [part[None] for part in matrix.gram_parts(sampled[:, 0])]
        else:
            kinds = (self._block.dense.dtype, tf.float64, tf.float64)
            parts = tf.map_fn(matrix.gram_parts, tf.transpose(sampled), fn_output_signature=kinds)
        return *parts, diagonal, chanced, products

    def float32_grams(self, share: tf.Tensor, weights: tf.Tensor) -> Tensors:
        """Several times as fast on wide blocks."""
        block = self._block._replace(dense=tf.cast(self._block.dense, tf.float32))
        return Passes(self._signature, block, self._settings).grams(share, weights)

    def count_curved(self, weights: tf.Tensor) -> Tensors:
        """Per output, the rows that have any curvature."""
        return (_over_rows(tf.cast(self._curvature(weights) > 0, tf.float64)),)

    def diagonal(self, weights: tf.Tensor) -> Tensors:
        """Of each output's Hessian, from the column `gram_dense` on."""
        return (self._matrix.diagonal(self._curvature(weights)),)

    def curved_rows(self, weights: tf.Tensor) -> Tensors:
        """No sums, but those rows themselves, for when they are few: dense terms, entries and curvature."""
        return self._rows_with(self._curvature(weights))

    def sampled_rows(self, share: tf.Tensor, weights: tf.Tensor) -> Tensors:
        """The same of about a `share` of the rows, with the mean curvature of the outputs, scaled up to all rows."""
        return self._rows_with(_importance_sample(tf.reduce_mean(self._curvature(weights), 1, True), share)[0])

    def _rows_with(self, curvature: tf.Tensor) -> Tensors:
        chosen = tf.where(tf.reduce_any(curvature > 0, 1))[:, 0]
        rows = take_rows(self._layout, self._block, chosen)
        return rows.dense, rows.entries, tf.gather(curvature, chosen)

    def separation(self, weights: tf.Tensor, direction: tf.Tensor) -> Tensors:
        """Per output, the rows that are not clearly on their own side; and the rows that `direction` moves far."""
        score = self._matrix.times(weights)
        if self._loss.coupled:
            doubtful = tf.abs(self._loss.slope(self._target, score)) >= 0.01
        else:
            doubtful = (2 * self._target - 1) * score <= 1e-3
        moved = tf.abs(self._matrix.times(direction)) > 0.1
        return _over_rows(tf.cast(doubtful, tf.float64)), _over_rows(tf.cast(moved, tf.float64))

    @property
    def _dual(self) -> Dual:
        return DUALS[type(self._loss)](self._loss)

    def _curvature(self, weights: tf.Tensor) -> tf.Tensor:
        # Any score gives a quadratic's.
        score = self._block.label if self._loss.quadratic else self._matrix.times(weights)
        return self._weight * self._smoothed.curvature(self._target, score)

    def _one_hot(self) -> tf.Tensor:
        return tf.cast(tf.equal(self._block.label, np.arange(self._signature.classes, dtype=np.float64)), tf.float64)

    def _expected_curvature(self, score: tf.Tensor) -> tf.Tensor:
        return self._loss.curvature(self._signature.family.answers(score)["prediction"][:, None], score)

    def _whole_gram(self, row_weights: tf.Tensor) -> Tensors:
        if self._layout.gram_is_whole:
            return tuple(part[None] for part in self._matrix.gram_parts(row_weights[:, 0]))
        matrix, nothing = self._matrix.as_dense(), tf.zeros([0], tf.float64)
        return tf.matmul(row_weights * matrix, matrix, True)[None], nothing, nothing

    def _is_right(self, score: tf.Tensor) -> tf.Tensor:
        # The family's own answer costs a binary fit an argmax per row.
        predicted = tf.argmax(score, 1)[:, None] if self._outputs > 1 else score >= self._signature.cutoff
        return tf.cast(tf.equal(tf.cast(predicted, tf.float64), self._block.label), tf.float64)


class DualPasses(Passes):
    """Those of the primal-dual method and of the duality gap. Each gives a block's new `Duals`, and small sums.

    fresh            whether the slopes are those at the weights, and not those of the kept duals
    least_mobility   [outputs]: added to each row's mobility, so that a dual at its bound can still leave it
    outlier_factors  [dense terms, 1]: as `Scales` has them
    balance          [outputs]: a factor of the duals' step sizes
    blend            [3]: the parts of the stepped dual, the old one and the anchor in the new one
    """

    def __init__(self, signature: Signature, block: RowBlock, settings: tf.Tensor, duals: Duals) -> None:
        super().__init__(signature, block, settings)
        self._duals = duals

    def anchor_duals(
        self, weights: tf.Tensor, fresh: tf.Tensor, least_mobility: tf.Tensor, outlier_factors: tf.Tensor
    ) -> tuple[Duals, Tensors]:
        """Starts a round. The sums are the gradient that the duals give; the preconditioner, for dense and sparse
        terms; the slack per problem; and per output, the duals' squared distance, their mobility and its square."""
        block, duals, dual, target, weight = self._block, self._duals, self._dual, self._target, self._weight
        score = self._matrix.times(weights)
        current = tf.where(fresh > 0, dual.start(score), duals.current)
        slope, mobility = dual.slope(target, current), dual.mobility(target, current)
        distance = tf.square(slope - dual.slope(target, duals.anchor)) / duals.size
        # Pock and Chambolle's step sizes, with all the dense terms counted as one.
        terms = tf.cast(block.row_splits[1:] - block.row_splits[:-1] + 1, tf.float64)[:, None]
        # A settled row with an outlier would hold its column still, so it counts for less with each round.
        outlying = 1 + tf.square(tf.cast(block.dense, tf.float64)) @ tf.square(outlier_factors / _FAR_OUT)
        faded = tf.maximum(duals.size * terms / _FADING, least_mobility / outlying)
        share = mobility + tf.where(fresh > 0, least_mobility, tf.minimum(faded, least_mobility))
        return Duals(current, current, share / terms), (
            self._matrix.transposed_times(weight * slope),
            self._dense_grams(weight * share),
            self._matrix.diagonal(weight * share),
            _over_rows(weight * (self._loss.value(target, score) - dual.tangent(target, slope, score))),
            *(_over_rows(weight * values) for values in (distance, mobility, tf.square(mobility))),
        )

    def move_duals(self, weights: tf.Tensor, balance: tf.Tensor, blend: tf.Tensor) -> tuple[Duals, Tensors]:
        """One step of the duals, and the gradient that they then give."""
        duals = self._duals
        stepped = self._dual.step(self._target, duals.current, self._matrix.times(weights), balance * duals.size)
        current = blend[0] * stepped + blend[1] * duals.current + blend[2] * duals.anchor
        slope = self._weight * self._dual.slope(self._target, current)
        return duals._replace(current=current), (self._matrix.transposed_times(slope),)

    def dual_freedom(self, weights: tf.Tensor, fresh: tf.Tensor) -> tuple[Duals, Tensors]:
        """The gradient that the slopes give, and how it follows the `direction` of `dual_slack`: a matrix per output
        over the intercept and the dense terms, or for a coupled loss a single one over the intercepts."""
        target, weight, slope = self._target, self._weight, self._slope(self._matrix.times(weights), fresh)
        if self._loss.coupled:
            shared = tf.matmul(weight * (target + slope), target + slope, True) * (1 - np.eye(self._outputs))
            grams = (tf.linalg.diag(_over_rows(shared)) - shared)[None]
        else:
            grams = self._dense_grams(weight * self._dual.freedom(target, slope))
        return self._duals, (self._matrix.transposed_times(weight * slope), grams)

    def dual_slack(self, direction: tf.Tensor, weights: tf.Tensor, fresh: tf.Tensor) -> tuple[Duals, Tensors]:
        """Of the slopes, moved along `direction`: their gradient, their slack [SHRINKAGES, problems], their square."""
        target, weight, score = self._target, self._weight, self._matrix.times(weights)
        slope = self._dual.moved(target, self._slope(score, fresh), self._matrix.times(direction))
        loss, gradient = self._loss.value(target, score), self._matrix.transposed_times(weight * slope)
        slacks = [_over_rows(weight * (loss - self._dual.tangent(target, by * slope, score))) for by in SHRINKAGES]
        return self._duals, (gradient, tf.stack(slacks), _over_rows(weight * tf.square(slope)))

    def _slope(self, score: tf.Tensor, fresh: tf.Tensor) -> tf.Tensor:
        kept = self._dual.slope(self._target, self._duals.current)
        slope = tf.where(fresh > 0, self._smoothed.slope(self._target, score), kept)
        return self._dual.moved(self._target, slope, tf.zeros_like(slope))  # So that both passes round it alike.

    def _dense_grams(self, row_weights: tf.Tensor) -> tf.Tensor:
        by_output = tf.transpose(row_weights)
        return tf.map_fn(self._matrix.dense_gram, by_output, fn_output_signature=self._block.dense.dtype)


def _importance_sample(curvature: tf.Tensor, share: tf.Tensor) -> Tensors:
    """Rows are kept with a chance that follows their curvature, and weighted so that sums stay unbiased."""
    rows = tf.cast(tf.shape(curvature)[0], tf.float64)
    too_many = _over_rows(tf.cast(curvature > 0, tf.float64)) > share * rows
    certain_from = tf.cast(too_many, tf.float64) * _over_rows(curvature) / (share * rows + 1e-9)
    # Multiples of the golden ratio spread more evenly than random draws, and need no state.
    turns = tf.range(rows)[:, None] * _GOLDEN_RATIO
    kept = curvature > (turns - tf.floor(turns)) * certain_from
    chanced = tf.reduce_sum(tf.cast((curvature > 0) & (curvature < certain_from), tf.float64))
    return tf.cast(kept, tf.float64) * tf.maximum(curvature, certain_from), chanced


def _over_rows(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(values, axis=0)
