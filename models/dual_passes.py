"""The passes of the primal-dual method and of the duality gap. Each gives a block's new `Duals`, and small sums.

Their arguments, besides those of `passes.py`:

    least_mobility   [outputs]: what a settled row counts for, so that it can wake up within a round
    outlier_scales   [dense terms, 1]: as `Sample` has them
    balance          [outputs]: a factor of the duals' step sizes
    blend            [3]: the parts of the stepped dual, the old one and the anchor in the new one
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import tensorflow as tf

from tfx_linear.models.blocks import Block, Duals
from tfx_linear.models.design import Design
from tfx_linear.models.duals import dual_of
from tfx_linear.models.passes import Passes, Sums, over_rows

SHRINKAGES = (0.0, 0.999, 1.0)  # The factors of the slopes at which `dual_gap` gives the slack.
_FAR_OUT = 10.0  # In spreads of a column.
_FADING = 10.0


def anchor_duals(
    passes: Passes,
    block: Block,
    duals: Duals,
    weights: tf.Tensor,
    fresh: tf.Tensor,
    least_mobility: tf.Tensor,
    outlier_scales: tf.Tensor,
    selection: tf.Tensor,
    class_weights: tf.Tensor,
) -> tuple[Duals, Sums]:
    """Starts a round of the primal-dual method, from the duals as they are unless `fresh`.

    The sums are the gradient that the duals give; the metric of the weights' steps, for dense and sparse terms;
    the slack per problem; and per output, the squared way that the duals came, their mobility and its square.
    """
    design, target, dual = Design(passes.layout, block), passes.target(block), dual_of(passes.loss)
    score, weight = design.times(weights), passes.weight(block, selection, class_weights)
    current = tf.where(fresh > 0, dual.start(score), duals.current)
    slope, mobility = dual.slope(target, current), dual.mobility(target, current)
    way = tf.square(slope - dual.slope(target, duals.anchor)) / duals.size
    # Pock and Chambolle's step sizes, with all the dense terms counted as one.
    terms = tf.cast(block.row_splits[1:] - block.row_splits[:-1] + 1, tf.float64)[:, None]
    # A settled row with an outlier would hold its column still, so it counts for less with each round.
    outlying = 1 + tf.square(tf.cast(block.dense, tf.float64)) @ tf.square(outlier_scales / _FAR_OUT)
    faded = tf.maximum(duals.size * terms / _FADING, least_mobility / outlying)
    share = mobility + tf.where(fresh > 0, least_mobility, tf.minimum(faded, least_mobility))
    return Duals(current, current, share / terms), (
        design.transposed_times(weight * slope),
        _dense_grams(passes, block, weight * share),
        design.diagonal(weight * share, passes.gram_dense),
        over_rows(weight * (passes.loss.value(target, score) - dual.tangent(target, slope, score))),
        *(over_rows(weight * values) for values in (way, mobility, tf.square(mobility))),
    )


def move_duals(
    passes: Passes,
    block: Block,
    duals: Duals,
    weights: tf.Tensor,
    balance: tf.Tensor,
    blend: tf.Tensor,
    selection: tf.Tensor,
    class_weights: tf.Tensor,
) -> tuple[Duals, Sums]:
    """One step of the duals, and the gradient that they then give."""
    design, target, dual = Design(passes.layout, block), passes.target(block), dual_of(passes.loss)
    stepped = dual.step(target, duals.current, design.times(weights), balance * duals.size)
    current = blend[0] * stepped + blend[1] * duals.current + blend[2] * duals.anchor
    slope = passes.weight(block, selection, class_weights) * dual.slope(target, current)
    return duals._replace(current=current), (design.transposed_times(slope),)


def dual_freedom(
    passes: Passes,
    block: Block,
    duals: Duals,
    weights: tf.Tensor,
    fresh: tf.Tensor,
    selection: tf.Tensor,
    class_weights: tf.Tensor,
    width: tf.Tensor,
) -> tuple[Duals, Sums]:
    """The gradient that the slopes give, and how it follows the `direction` of `dual_gap`: a matrix per output over
    the intercept and the dense terms, or for a coupled loss a single one over the intercepts."""
    design, target = Design(passes.layout, block), passes.target(block)
    slope = _slope(passes, target, duals, design.times(weights), fresh, width)
    weight = passes.weight(block, selection, class_weights)
    if passes.loss.coupled:
        shared = tf.matmul(weight * (target + slope), target + slope, transpose_a=True) * (1 - np.eye(passes.outputs))
        grams = (tf.linalg.diag(over_rows(shared)) - shared)[None]
    else:
        grams = _dense_grams(passes, block, weight * dual_of(passes.loss).freedom(target, slope))
    return duals, (design.transposed_times(weight * slope), grams)


def dual_gap(
    passes: Passes,
    block: Block,
    duals: Duals,
    direction: tf.Tensor,
    weights: tf.Tensor,
    fresh: tf.Tensor,
    selection: tf.Tensor,
    class_weights: tf.Tensor,
    width: tf.Tensor,
) -> tuple[Duals, Sums]:
    """Of the slopes, moved along `direction`: their gradient, their slack [SHRINKAGES, problems], and their square."""
    design, target, dual = Design(passes.layout, block), passes.target(block), dual_of(passes.loss)
    score, weight = design.times(weights), passes.weight(block, selection, class_weights)
    slope = dual.moved(target, _slope(passes, target, duals, score, fresh, width), design.times(direction))
    loss = passes.loss.value(target, score)
    slacks = [over_rows(weight * (loss - dual.tangent(target, by * slope, score))) for by in SHRINKAGES]
    return duals, (design.transposed_times(weight * slope), tf.stack(slacks), over_rows(weight * tf.square(slope)))


def _slope(
    passes: Passes, target: tf.Tensor, duals: Duals, score: tf.Tensor, fresh: tf.Tensor, width: tf.Tensor
) -> tf.Tensor:
    dual = dual_of(passes.loss)
    slope = tf.where(fresh > 0, passes.loss.smoothed(width).slope(target, score), dual.slope(target, duals.current))
    return dual.moved(target, slope, tf.zeros_like(slope))  # So that both passes round it alike.


def _dense_grams(passes: Passes, block: Block, row_weights: tf.Tensor) -> tf.Tensor:
    gram = partial(Design(passes.layout, block).dense_gram, columns=passes.gram_dense)
    return tf.map_fn(gram, tf.transpose(row_weights), fn_output_signature=block.dense.dtype)


DUAL_PASSES: dict[str, Callable[..., tuple[Duals, Sums]]] = {
    function.__name__: function for function in (anchor_duals, move_duals, dual_freedom, dual_gap)
}
