"""The passes over the data. Each maps one block to small sums, but for `band_rows`.

Their arguments, all float64:

    weights, direction   [1 + terms, outputs]
    selection            [low, high, inside, outside]: a factor for rows with low <= rank < high, and one for the rest
    class_weights        [classes]
    width                of the band in which a kinked loss is smoothed
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import tensorflow as tf

from tfx_linear.models.blocks import WIDE_FROM, Block
from tfx_linear.models.design import Design, Layout, take_rows
from tfx_linear.models.families.losses import CrossEntropy, Loss

MAX_GRAM_COLUMNS = 5000
MAX_GRAM_COLUMNS_WITH_SPARSE = 2500
_MAX_PARTIAL_GRAM_COLUMNS = 1500  # It only preconditions, so it is worth less.
_MAX_GRAM_CELLS = 2**25
_GOLDEN_RATIO = (5**0.5 - 1) / 2

Sums = tuple[tf.Tensor, ...]


@dataclass(frozen=True)
class Passes:
    layout: Layout
    loss: Loss
    classes: int  # 0 where the label is a number
    cutoff: float = 0.0
    plain: bool = False  # Without folds and class weights, a pass is a sixth faster.

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 or self.loss.coupled else 1

    @property
    def gram_is_whole(self) -> bool:
        most = MAX_GRAM_COLUMNS_WITH_SPARSE if self.layout.terms.sparse else MAX_GRAM_COLUMNS
        return not self.layout.has_words and self.layout.width <= most

    @property
    def gram_dense(self) -> int:
        return min(1 + self.layout.terms.dense, MAX_GRAM_COLUMNS)

    @cached_property
    def gram_slots(self) -> list[int]:
        """The shortest slots, as many as a Gram matrix that is not whole has room for."""
        lengths = np.array([len(slot) for slot in self.layout.slots], int)
        order = np.argsort(lengths, kind="stable")
        return order[self.gram_dense + np.cumsum(lengths[order]) <= _MAX_PARTIAL_GRAM_COLUMNS].tolist()

    @cached_property
    def gram_columns(self) -> np.ndarray:
        """Those whose curvature `grams` gives in full. Of the others it gives the diagonal."""
        if self.gram_is_whole:
            return np.arange(self.layout.width)
        sparse = (np.add(self.layout.slots[slot], 1 + self.layout.terms.dense) for slot in self.gram_slots)
        return np.concatenate([np.arange(self.gram_dense), *sparse])

    @property
    def gram_layout(self) -> Layout:
        return self.layout if self.gram_is_whole else self.layout.only_slots(self.gram_slots)

    @property
    def gram_count(self) -> int:
        """One per output, or else one that they share."""
        return self.outputs if self.outputs * len(self.gram_columns) ** 2 <= _MAX_GRAM_CELLS else 1

    def moments(self, block: Block, selection: tf.Tensor) -> Sums:
        """By row weights: the sums of the columns; and class totals, or the sums of the label and its square."""
        weight = self._selected_weight(block, selection)
        labels = self._one_hot(block) if self.classes else tf.concat([block.label, tf.square(block.label)], 1)
        return Design(self.layout, block).transposed_times(weight), over_rows(weight * labels)

    def evaluate(
        self, block: Block, weights: tf.Tensor, selection: tf.Tensor, class_weights: tf.Tensor, width: tf.Tensor
    ) -> Sums:
        """The smoothed loss and its gradient; then the weight of right predictions, the true loss, and the slack
        both plain and weighted by the slope."""
        design, target, smooth = Design(self.layout, block), self.target(block), self.loss.smoothed(width)
        score, row_weight = design.times(weights), self._selected_weight(block, selection)
        weight = self._with_class_weights(block, row_weight, class_weights)
        value = over_rows(weight * smooth.value(target, score))
        slope = smooth.slope(target, score)
        figures = [tf.reduce_sum(row_weight * self._is_right(block, score)), tf.reduce_sum(value), 0.0, 0.0]
        if self.loss.kinked:
            slack = weight * smooth.slack(target, score)
            figures[1:] = map(tf.reduce_sum, (weight * self.loss.value(target, score), slack, slack * tf.abs(slope)))
        return value, design.transposed_times(weight * slope), tf.stack(figures)

    def cross_entropy(self, block: Block, weights: tf.Tensor, selection: tf.Tensor, class_weights: tf.Tensor) -> Sums:
        """Of the scores taken as log odds, whatever the loss."""
        losses = CrossEntropy().value(self.target(block), Design(self.layout, block).times(weights))
        return (tf.reduce_sum(self.weight(block, selection, class_weights) * losses),)

    def batch_gradient(self, block: Block, chosen: tf.Tensor, weights: tf.Tensor, class_weights: tf.Tensor) -> Sums:
        batch = take_rows(self.layout, block, chosen)
        design, weight = Design(self.layout, batch), self._with_class_weights(batch, batch.weight, class_weights)
        return (design.transposed_times(weight * self.loss.slope(self.target(batch), design.times(weights))),)

    def hessian_times(
        self,
        block: Block,
        direction: tf.Tensor,
        weights: tf.Tensor,
        selection: tf.Tensor,
        class_weights: tf.Tensor,
        width: tf.Tensor,
    ) -> Sums:
        design, weight = Design(self.layout, block), self.weight(block, selection, class_weights)
        if self.loss.quadratic:
            score = change = design.times(direction)
        else:
            # Reading the block is the cost, so the scores come almost free with their change.
            score, change = tf.split(design.times(tf.concat([weights, direction], 1)), 2, axis=1)
        slope_change = self.loss.smoothed(width).slope_change(self.target(block), score, change)
        return (design.transposed_times(weight * slope_change),)

    def hessians(
        self, block: Block, weights: tf.Tensor, selection: tf.Tensor, class_weights: tf.Tensor, width: tf.Tensor
    ) -> Sums:
        """For small problems: [outputs, columns, columns], or [outputs^2, columns, columns] for a coupled loss."""
        matrix, loss = Design(self.layout, block).as_dense(), self.loss.smoothed(width)
        target, score = self.target(block), matrix @ weights
        if loss.coupled:
            pairs = loss.slope_change(target[:, None], score[:, None], tf.constant(np.eye(self.outputs)))
            curvature = tf.reshape(pairs, [-1, self.outputs**2])
        else:
            curvature = loss.curvature(target, score)
        weighted = (self.weight(block, selection, class_weights) * curvature)[:, :, None] * matrix[:, None]
        products = tf.matmul(tf.reshape(weighted, [-1, curvature.shape[1] * self.layout.width]), matrix, True)
        return (tf.reshape(products, [-1, self.layout.width, self.layout.width]),)

    def grams(
        self,
        block: Block,
        share: tf.Tensor,
        weights: tf.Tensor,
        selection: tf.Tensor,
        class_weights: tf.Tensor,
        width: tf.Tensor,
    ) -> Sums:
        """Each output's Hessian over `gram_columns` in three parts, from about a `share` of the rows; the diagonal
        from `gram_dense` on, unless that Hessian is whole; the number of curved rows that the sample had to leave to
        chance; and for a quadratic loss, the columns' products with the label."""
        design, nothing = Design(self.layout, block), tf.zeros([0, self.outputs], tf.float64)
        curvature = self._curvature(block, weights, selection, class_weights, width)
        products = design.transposed_times(curvature * block.label) if self.loss.quadratic else nothing
        diagonal = nothing if self.gram_is_whole else design.diagonal(curvature, self.gram_dense)
        if self.gram_slots and not self.gram_is_whole:
            design = design.only_slots(self.gram_slots)
        if self.gram_count < self.outputs:
            curvature = tf.reduce_mean(curvature, 1, keepdims=True)
        wide = self.layout.terms.dense >= WIDE_FROM
        sampled, chanced = _importance_sample(curvature, share) if wide else (curvature, tf.zeros([], tf.float64))
        if self.gram_count == 1:
            parts = [part[None] for part in self._gram(design, sampled[:, 0])]
        else:
            kinds = (block.dense.dtype, tf.float64, tf.float64)
            parts = tf.map_fn(partial(self._gram, design), tf.transpose(sampled), fn_output_signature=kinds)
        return *parts, diagonal, chanced, products

    def float32_grams(
        self,
        block: Block,
        share: tf.Tensor,
        weights: tf.Tensor,
        selection: tf.Tensor,
        class_weights: tf.Tensor,
        width: tf.Tensor,
    ) -> Sums:
        """Several times as fast on wide blocks."""
        block = block._replace(dense=tf.cast(block.dense, tf.float32))
        return self.grams(block, share, weights, selection, class_weights, width)

    def band_size(
        self, block: Block, weights: tf.Tensor, selection: tf.Tensor, class_weights: tf.Tensor, width: tf.Tensor
    ) -> Sums:
        """Per output, the rows that have any curvature."""
        return (over_rows(tf.cast(self._curvature(block, weights, selection, class_weights, width) > 0, tf.float64)),)

    def band_rows(
        self, block: Block, weights: tf.Tensor, selection: tf.Tensor, class_weights: tf.Tensor, width: tf.Tensor
    ) -> Sums:
        """No sums, but those rows themselves, for when they are few: dense terms, entries and curvature."""
        curvature = self._curvature(block, weights, selection, class_weights, width)
        chosen = tf.where(tf.reduce_any(curvature > 0, 1))[:, 0]
        band = take_rows(self.layout, block, chosen)
        return band.dense, band.entries, tf.gather(curvature, chosen)

    def extremes(self, block: Block, weights: tf.Tensor, direction: tf.Tensor) -> Sums:
        """Per output, the rows that are not clearly on their own side; and the rows that `direction` moves far."""
        design, target = Design(self.layout, block), self.target(block)
        score = design.times(weights)
        if self.loss.coupled:
            doubtful = tf.abs(self.loss.slope(target, score)) >= 0.01
        else:
            doubtful = (2 * target - 1) * score <= 1e-3
        moved = tf.abs(design.times(direction)) > 0.1
        return over_rows(tf.cast(doubtful, tf.float64)), over_rows(tf.cast(moved, tf.float64))

    def _curvature(
        self, block: Block, weights: tf.Tensor, selection: tf.Tensor, class_weights: tf.Tensor, width: tf.Tensor
    ) -> tf.Tensor:
        # Any score gives a quadratic's.
        score = block.label if self.loss.quadratic else Design(self.layout, block).times(weights)
        curvature = self.loss.smoothed(width).curvature(self.target(block), score)
        return self.weight(block, selection, class_weights) * curvature

    def _gram(self, design: Design, row_weights: tf.Tensor) -> Sums:
        if len(self.gram_columns) > self.gram_dense:
            return design.gram_parts(row_weights)
        nothing = tf.zeros([0], tf.float64)
        return design.dense_gram(row_weights, self.gram_dense), nothing, nothing

    def _one_hot(self, block: Block) -> tf.Tensor:
        return tf.cast(tf.equal(block.label, np.arange(self.classes, dtype=np.float64)), tf.float64)

    def target(self, block: Block) -> tf.Tensor:
        return self._one_hot(block) if self.outputs > 1 else block.label

    def weight(self, block: Block, selection: tf.Tensor, class_weights: tf.Tensor) -> tf.Tensor:
        return self._with_class_weights(block, self._selected_weight(block, selection), class_weights)

    def _selected_weight(self, block: Block, selection: tf.Tensor) -> tf.Tensor:
        if self.plain:
            return block.weight * selection[3]
        low, high, inside, outside = tf.unstack(selection)
        return block.weight * tf.where((block.rank >= low) & (block.rank < high), inside, outside)

    def _with_class_weights(self, block: Block, weight: tf.Tensor, class_weights: tf.Tensor) -> tf.Tensor:
        if self.plain or not self.classes:
            return weight
        return weight * tf.gather(class_weights, tf.cast(block.label, tf.int64))

    def _is_right(self, block: Block, score: tf.Tensor) -> tf.Tensor:
        if not self.classes:
            return tf.zeros([], tf.float64)
        predicted = tf.argmax(score, 1)[:, None] if self.outputs > 1 else score >= self.cutoff
        return tf.cast(tf.equal(tf.cast(predicted, tf.float64), block.label), tf.float64)


def _importance_sample(curvature: tf.Tensor, share: tf.Tensor) -> Sums:
    """Rows are kept with a chance that follows their curvature, and weighted so that sums stay unbiased."""
    rows = tf.cast(tf.shape(curvature)[0], tf.float64)
    too_many = over_rows(tf.cast(curvature > 0, tf.float64)) > share * rows
    certain_from = tf.cast(too_many, tf.float64) * over_rows(curvature) / (share * rows + 1e-9)
    # Multiples of the golden ratio spread more evenly than random draws, and need no state.
    turns = tf.range(rows)[:, None] * _GOLDEN_RATIO
    kept = curvature > (turns - tf.floor(turns)) * certain_from
    chanced = tf.reduce_sum(tf.cast((curvature > 0) & (curvature < certain_from), tf.float64))
    return tf.cast(kept, tf.float64) * tf.maximum(curvature, certain_from), chanced


def over_rows(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(values, axis=0)
