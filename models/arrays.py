"""The few operations that losses, links and scores need, so that each formula serves arrays, tensors and SQL."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from tfx_linear.models.rows import Array

type Op = Callable[..., Array]


class Math(NamedTuple):
    exp: Op
    log: Op
    ceil: Op
    sigmoid: Op
    softplus: Op
    maximum: Op
    minimum: Op
    ones_like: Op
    zeros_like: Op
    as_float: Op  # 1.0 for true.
    # Along the last axis:
    softmax: Op
    log_softmax: Op
    argmax: Op
    concat: Op
    row_sum: Op  # Keeps the axis.
    # For each list of indices, the sum of those rows of a matrix:
    sum_of_rows: Op
    sum_of_ragged_rows: Op


def _sum_of_ragged_rows(matrix: np.ndarray, indices: np.ndarray, splits: np.ndarray) -> np.ndarray:
    return sparse.csr_array((np.ones(len(indices)), indices, splits), (len(splits) - 1, len(matrix))) @ matrix


@np.errstate(over="ignore")
def _sigmoid(values: np.ndarray) -> np.ndarray:
    """As SciPy's, which is not vectorised."""
    return 1 / (1 + np.exp(-values))


def _softmax(values: np.ndarray) -> np.ndarray:
    """As SciPy's, with one new array in place of three."""
    shares = values - values.max(axis=-1, keepdims=True)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=-1, keepdims=True)
    return shares


_NUMPY = Math(
    np.exp,
    np.log,
    np.ceil,
    _sigmoid,
    lambda values: np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values))),
    np.maximum,
    np.minimum,
    np.ones_like,
    np.zeros_like,
    lambda values: values.astype(np.float64, copy=False),
    _softmax,
    lambda values: special.log_softmax(values, axis=-1),
    lambda values: values.argmax(axis=-1),
    lambda parts: np.concatenate(parts, axis=-1),
    lambda values: values.sum(axis=-1, keepdims=True),
    lambda matrix, lists: _sum_of_ragged_rows(matrix, lists.ravel(), np.arange(len(lists) + 1) * lists.shape[1]),
    _sum_of_ragged_rows,
)


def math_of(array: Array) -> Math:
    """An array of symbols, such as SQL's, brings its own."""
    return getattr(array, "math", _NUMPY) if isinstance(array, np.ndarray) else _tensorflow()


def numpy_of(array: Array) -> Any:
    """NumPy, or for a tensor TensorFlow's functions of the same names."""
    if isinstance(array, np.ndarray):
        return np
    import tensorflow as tf

    return tf.experimental.numpy


def crossed(left: Array, right: Array) -> Array:
    """left' right. Where the result is small, NumPy's `@` would keep the interpreter's lock however long it takes."""
    return left.T.dot(right) if isinstance(left, np.ndarray) else numpy_of(left).transpose(left) @ right


def ratio_or_zero(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """0 where `bottom` is not positive."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


def places_in(vector: Array) -> Array:
    """0, 1, 2 and so on, in the vector's own type. TensorFlow's `arange` takes no length that is a tensor."""
    xp = numpy_of(vector)
    return xp.cumsum(xp.ones_like(vector), dtype=vector.dtype) - 1


@cache
def _tensorflow() -> Math:
    import tensorflow as tf  # Whoever holds a tensor has loaded it.

    return Math(
        tf.exp,
        tf.math.log,
        tf.math.ceil,
        tf.sigmoid,
        tf.math.softplus,
        tf.maximum,
        tf.minimum,
        tf.ones_like,
        tf.zeros_like,
        lambda values: tf.cast(values, tf.float64),
        tf.nn.softmax,
        tf.nn.log_softmax,
        lambda values: tf.argmax(values, axis=-1),
        lambda parts: tf.concat(parts, axis=-1),
        lambda values: tf.reduce_sum(values, axis=-1, keepdims=True),
        lambda matrix, lists: tf.reduce_sum(tf.gather(matrix, lists), axis=1),
        lambda matrix, indices, splits: tf.math.unsorted_segment_sum(
            tf.gather(matrix, indices), tf.ragged.row_splits_to_segment_ids(splits), tf.size(splits) - 1
        ),
    )
