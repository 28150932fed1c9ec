"""One block's part of the design matrix X = [1, dense terms, sparse terms], as TensorFlow ops.

Results are float64, whatever the type of the dense terms. All ops give the same bits from run to run on a CPU.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tfx_linear.models.blocks import Block
from tfx_linear.models.rows import Terms

_PAIRS_AT_ONCE = 48


@dataclass(frozen=True)
class Layout:
    """What all blocks of a fit have in common."""

    terms: Terms
    slots: int
    has_words: bool
    dense_type: str
    device: str

    @property
    def width(self) -> int:
        return 1 + self.terms.count

    @property
    def index_type(self) -> str:
        # TensorFlow keeps int32 tensors in the host's memory.
        return "int64" if self.device == "gpu" else "int32"

    def block_spec(self) -> Block:
        column = tf.TensorSpec([None, 1], tf.float64)
        dense = tf.TensorSpec([None, 1 + self.terms.dense], self.dense_type)
        entries = tf.TensorSpec([None, 2], self.index_type)
        return Block(dense, entries, tf.TensorSpec([None], tf.int64), column, column, column)

    def empty_block(self) -> Block:
        arrays = Block(*(np.zeros([0, *spec.shape[1:]], spec.dtype.as_numpy_dtype) for spec in self.block_spec()))
        return arrays._replace(row_splits=np.zeros(1, np.int64))


class Design:
    def __init__(self, layout: Layout, block: Block) -> None:
        self._layout = layout
        self._block = block
        self._sparse = layout.terms.sparse

    def times(self, weights: tf.Tensor) -> tf.Tensor:
        """X @ weights."""
        dense, split = self._block.dense, 1 + self._layout.terms.dense
        if not self._sparse:
            return _double(dense @ tf.cast(weights, dense.dtype))
        return _double(dense @ tf.cast(weights[:split], dense.dtype)) + self._sparse_times(weights[split:])

    def transposed_times(self, values: tf.Tensor, squared: bool = False) -> tf.Tensor:
        """X.T @ values, or the same with every cell of X squared."""
        dense = tf.square(self._block.dense) if squared else self._block.dense
        # With the long side last, the CPU's matrix product needs no repacking of the block.
        sums = _double(tf.transpose(tf.matmul(tf.cast(values, dense.dtype), dense, transpose_a=True)))
        return tf.concat([sums, self._sparse_times(values, transposed=True)], 0) if self._sparse else sums

    def sparse_sums(self, values: tf.Tensor) -> tf.Tensor:
        """The rows of X.T @ values that belong to sparse terms."""
        return self._sparse_times(values, transposed=True)

    def as_dense(self) -> tf.Tensor:
        """X itself, for small problems."""
        dense, entries = _double(self._block.dense), tf.cast(self._block.entries, tf.int64)
        if not self._sparse:
            return dense
        return tf.concat([dense, tf.scatter_nd(entries, self._ones(), self._sparse_shape())], 1)

    def dense_gram(self, row_weights: tf.Tensor, columns: int) -> tf.Tensor:
        """X.T @ diag(row_weights) @ X for the first dense columns, in their own type. row_weights is [rows, 1]."""
        dense = self._block.dense
        dense = dense if columns == dense.shape[1] else dense[:, :columns]
        return tf.matmul(dense * tf.cast(row_weights, dense.dtype), dense, transpose_a=True)

    def gram(self, row_weights: tf.Tensor) -> tf.Tensor:
        """A matrix whose symmetric part is X.T @ diag(row_weights) @ X. The rows must have no words."""
        dense = _double(self.dense_gram(row_weights, 1 + self._layout.terms.dense))
        mixed = self._sparse_times(_double(self._block.dense) * row_weights, transposed=True)
        sparse = tf.linalg.set_diag(self._pair_sums(2 * row_weights), mixed[:, 0])
        return tf.concat([tf.concat([dense, tf.transpose(mixed)], 1), tf.concat([mixed, sparse], 1)], 0)

    def _pair_sums(self, row_weights: tf.Tensor) -> tf.Tensor:
        """[sparse, sparse]: the weight of the rows that have both terms, on one side of the diagonal."""
        size, slots = self._sparse, self._layout.slots
        if slots < 2:
            return tf.zeros([size, size], tf.float64)
        terms = tf.transpose(tf.reshape(self._block.entries[:, 1], [-1, slots]))
        pairs = tf.constant(np.stack(np.triu_indices(slots, 1)))

        def sums(some: tf.Tensor) -> tf.Tensor:
            cells = tf.gather(terms * size, some[0]) + tf.gather(terms, some[1])
            return self._bin_sums(cells, tf.broadcast_to(tf.transpose(row_weights), tf.shape(cells)), size * size)

        total = sums(pairs[:, :_PAIRS_AT_ONCE])
        if pairs.shape[1] > _PAIRS_AT_ONCE:
            _, total = tf.while_loop(
                lambda first, _: first < pairs.shape[1],
                lambda first, total: (first + _PAIRS_AT_ONCE, total + sums(pairs[:, first : first + _PAIRS_AT_ONCE])),
                (_PAIRS_AT_ONCE, total),
                parallel_iterations=1,
            )
        return tf.reshape(total, [size, size])

    def _bin_sums(self, bins: tf.Tensor, values: tf.Tensor, size: int) -> tf.Tensor:
        if self._layout.device == "gpu":
            return tf.math.unsorted_segment_sum(values, bins, size)
        # Ten times as fast on a CPU, but it has no float64 kernel for a GPU. As one row, it adds in a fixed order.
        sums = tf.raw_ops.DenseBincount(input=tf.reshape(bins, [1, -1]), size=size, weights=tf.reshape(values, [1, -1]))
        return tf.reshape(sums, [size])

    def _sparse_times(self, values: tf.Tensor, transposed: bool = False) -> tf.Tensor:
        return tf.raw_ops.SparseTensorDenseMatMul(
            a_indices=self._block.entries,
            a_values=self._ones(),
            a_shape=self._sparse_shape(),
            b=values,
            adjoint_a=transposed,
        )

    def _ones(self) -> tf.Tensor:
        return tf.ones(tf.shape(self._block.entries)[:1], tf.float64)

    def _sparse_shape(self) -> tf.Tensor:
        return tf.stack([tf.shape(self._block.dense, tf.int64)[0], self._sparse])


def take_rows(layout: Layout, block: Block, chosen: tf.Tensor) -> Block:
    """The block of the rows whose int64 numbers are given."""
    columns = {name: tf.gather(getattr(block, name), chosen) for name in ("dense", "label", "weight", "rank")}
    if not layout.terms.sparse:
        return block._replace(**columns)
    starts = tf.gather(block.row_splits, chosen)
    row_splits = tf.pad(tf.cumsum(tf.gather(block.row_splits, chosen + 1) - starts), [[1, 0]])
    places = tf.range(row_splits[-1])
    owners = tf.searchsorted(row_splits, places, side="right", out_type=tf.int64) - 1
    terms = tf.gather(block.entries, places + tf.gather(starts - row_splits[:-1], owners))[:, 1]
    entries = tf.stack([tf.cast(owners, terms.dtype), terms], 1)
    return block._replace(entries=entries, row_splits=row_splits, **columns)


def _double(values: tf.Tensor) -> tf.Tensor:
    return tf.cast(values, tf.float64)
