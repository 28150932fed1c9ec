"""One block's part of the design matrix X = [1, dense terms, sparse terms], as TensorFlow ops.

Results are float64, whatever the type of the dense terms. All ops give the same bits from run to run on a CPU.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, combinations, pairwise, starmap

import numpy as np
import tensorflow as tf

from tfx_linear.models.design.blocks import WIDE_FROM, RowBlock

# The relative error of a sum over the rows.
ROUNDING = 1e-13
FLOAT32_ROUNDING = 1e-6
MAX_GRAM_COLUMNS = 5000
MAX_GRAM_COLUMNS_WITH_SPARSE = 2500
_MAX_PARTIAL_GRAM_COLUMNS = 1500  # It only preconditions, so it is worth less.
# On a CPU, the sparse product has a fixed cost per entry at these widths, which is five times that of its work.
_SLOW_WIDTHS = range(32, 125)


@dataclass(frozen=True)
class BlockLayout:
    """What all blocks of a fit have in common."""

    dense: int
    sparse: int
    has_words: bool
    dense_type: str
    device: str
    slots: tuple[range, ...] = ()  # Each one's sparse terms, from the lowest that a row has to the highest.

    @property
    def width(self) -> int:
        return 1 + self.dense + self.sparse

    @property
    def rounding(self) -> float:
        return FLOAT32_ROUNDING if self.dense_type == "float32" else ROUNDING

    @property
    def index_type(self) -> str:
        # TensorFlow keeps int32 tensors in the host's memory.
        return "int64" if self.device == "gpu" else "int32"

    @property
    def slot_pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.slots)), 2))

    @property
    def gram_is_whole(self) -> bool:
        return not self.has_words and self.width <= (MAX_GRAM_COLUMNS_WITH_SPARSE if self.sparse else MAX_GRAM_COLUMNS)

    @property
    def gram_dense(self) -> int:
        return min(1 + self.dense, MAX_GRAM_COLUMNS)

    @cached_property
    def gram_slots(self) -> list[int]:
        """The shortest slots, as many as a Gram matrix that is not whole has room for."""
        lengths = np.array([len(slot) for slot in self.slots], int)
        order = np.argsort(lengths, kind="stable")
        return order[self.gram_dense + np.cumsum(lengths[order]) <= _MAX_PARTIAL_GRAM_COLUMNS].tolist()

    @cached_property
    def gram_columns(self) -> np.ndarray:
        """Those whose Gram matrix is computed. Of the others, only its diagonal is."""
        if self.gram_is_whole:
            return np.arange(self.width)
        sparse = (np.add(self.slots[slot], 1 + self.dense) for slot in self.gram_slots)
        return np.concatenate([np.arange(self.gram_dense), *sparse])

    @property
    def gram_layout(self) -> "BlockLayout":
        """Of `gram_columns` alone: the dense terms, then those of `gram_slots` side by side."""
        if self.gram_is_whole:
            return self
        bounds = [0, *accumulate(len(self.slots[slot]) for slot in self.gram_slots)]
        return replace(self, sparse=bounds[-1], has_words=False, slots=tuple(starmap(range, pairwise(bounds))))

    def block_spec(self) -> RowBlock:
        column = tf.TensorSpec([None, 1], tf.float64)
        dense = tf.TensorSpec([None, self.dense], self.dense_type)
        entries = tf.TensorSpec([None, 2], self.index_type)
        return RowBlock(dense, entries, tf.TensorSpec([None], tf.int64), column, column, column)

    def empty_block(self) -> RowBlock:
        arrays = RowBlock(*(np.zeros([0, *spec.shape[1:]], spec.dtype.as_numpy_dtype) for spec in self.block_spec()))
        return arrays._replace(row_splits=np.zeros(1, np.int64))


class DesignMatrix:
    def __init__(self, layout: BlockLayout, block: RowBlock) -> None:
        self._layout = layout
        self._block = block
        self._sparse = layout.sparse

    def only_gram_slots(self) -> "DesignMatrix":
        """In the form of `BlockLayout.gram_layout`."""
        layout, chosen, narrow = self._layout, self._layout.gram_slots, self._layout.gram_layout
        # A row's entries start with its slots.
        places = self._block.row_splits[:-1, None] + tf.constant(chosen, tf.int64)
        shifts = [(0, new.start - layout.slots[slot].start) for slot, new in zip(chosen, narrow.slots, strict=True)]
        entries = tf.gather(self._block.entries, places) + tf.constant(shifts, layout.index_type)
        return DesignMatrix(narrow, self._block._replace(entries=tf.reshape(entries, [-1, 2])))

    def times(self, weights: tf.Tensor) -> tf.Tensor:
        """X @ weights."""
        dense, split = self._block.dense, 1 + self._layout.dense
        scores = weights[:1] + _double(dense @ tf.cast(weights[1:split], dense.dtype))
        return scores + self._sparse_times(weights[split:]) if self._sparse else scores

    def transposed_times(self, values: tf.Tensor) -> tf.Tensor:
        """X.T @ values."""
        dense = self._block.dense
        # With the long side last, the CPU's matrix product needs no repacking of the block.
        sums = _double(tf.transpose(tf.matmul(tf.cast(values, dense.dtype), dense, transpose_a=True)))
        sparse = [self._sparse_times(values, transposed=True)] if self._sparse else []
        return tf.concat([tf.reduce_sum(values, 0, keepdims=True), sums, *sparse], 0)

    def diagonal(self, row_weights: tf.Tensor) -> tf.Tensor:
        """The diagonal of X.T @ diag(w) @ X from the column `gram_dense` on, for each column w of row_weights."""
        parts = [self._sparse_times(row_weights, transposed=True)] if self._sparse else []
        if (first := self._layout.gram_dense) <= self._layout.dense:
            squares = tf.square(self._block.dense[:, first - 1 :])
            parts.insert(0, _double(tf.matmul(squares, tf.cast(row_weights, squares.dtype), transpose_a=True)))
        return tf.concat(parts, 0) if parts else row_weights[:0]

    def as_dense(self) -> tf.Tensor:
        """X itself, for small problems."""
        dense = tf.concat([tf.ones_like(self._block.label), _double(self._block.dense)], 1)
        entries, ones, shape = self._sparse_part()
        return tf.concat([dense, tf.scatter_nd(tf.cast(entries, tf.int64), ones, shape)], 1) if self._sparse else dense

    def dense_gram(self, row_weights: tf.Tensor) -> tf.Tensor:
        """X.T @ diag(row_weights) @ X for the first `gram_dense` columns, in their own type."""
        dense, columns = self._block.dense, self._layout.gram_dense
        if columns >= WIDE_FROM:
            chosen = tf.where(row_weights > 0)[:, 0]
            dense, row_weights = tf.gather(dense, chosen), tf.gather(row_weights, chosen)
        dense = dense if columns > dense.shape[1] else dense[:, : columns - 1]
        return _square(dense, _weighted(dense, row_weights))

    def gram_parts(self, row_weights: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The same for `gram_columns`, in three parts: dense by dense, sparse by dense, and the slots' pairs."""
        dense, nothing = self._block.dense, tf.zeros([0], tf.float64)
        if len(self._layout.gram_columns) == self._layout.gram_dense:
            return self.dense_gram(row_weights), nothing, nothing
        weighted = _weighted(dense, row_weights)
        square = self.dense_gram(row_weights) if self._layout.gram_dense >= WIDE_FROM else _square(dense, weighted)
        return square, self._sparse_times(_double(weighted), transposed=True), self._slot_grams(row_weights)

    def _slot_grams(self, row_weights: tf.Tensor) -> tf.Tensor:
        """For each of `slot_pairs`, flattened and joined."""
        slots, pairs, kind = self._layout.slots, self._layout.slot_pairs, self._layout.index_type
        if not pairs:
            return tf.zeros([0], tf.float64)
        terms = tf.reshape(self._block.entries[:, 1], [-1, len(slots)])
        levels = tf.transpose(terms) - tf.constant([[slot.start] for slot in slots], kind)
        table = tf.constant([(left, right, len(slots[left]), len(slots[right])) for left, right in pairs], kind)

        def add_pair(index: tf.Tensor, grams: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            left, right, height, width = tf.unstack(tf.gather(table, index))
            cells = levels[left] * width + levels[right]
            return index + 1, grams.write(index, self._bin_sums(cells, row_weights, height * width))

        empty = tf.TensorArray(tf.float64, len(pairs), infer_shape=False, element_shape=[None])
        return tf.while_loop(lambda index, _: index < len(pairs), add_pair, (0, empty))[1].concat()

    def _bin_sums(self, bins: tf.Tensor, values: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
        if self._layout.device == "gpu":
            return tf.math.unsorted_segment_sum(values, bins, size)
        # Ten times as fast on a CPU, but it has no float64 kernel for a GPU. As one row, it adds in a fixed order.
        sums = tf.raw_ops.DenseBincount(input=tf.reshape(bins, [1, -1]), size=size, weights=tf.reshape(values, [1, -1]))
        return tf.reshape(sums, [size])

    def _sparse_times(self, values: tf.Tensor, transposed: bool = False) -> tf.Tensor:
        if self._layout.device == "cpu" and values.shape[1] in _SLOW_WIDTHS:
            cut = _SLOW_WIDTHS.start - 1
            return tf.concat([self._sparse_times(part, transposed) for part in (values[:, :cut], values[:, cut:])], 1)
        entries, ones, shape = self._sparse_part()
        return tf.raw_ops.SparseTensorDenseMatMul(
            a_indices=entries, a_values=ones, a_shape=shape, b=values, adjoint_a=transposed
        )

    def _sparse_part(self) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        entries, rows = self._block.entries, tf.shape(self._block.dense, tf.int64)[0]
        return entries, tf.ones(tf.shape(entries)[:1], tf.float64), tf.stack([rows, self._sparse])


def take_rows(layout: BlockLayout, block: RowBlock, chosen: tf.Tensor) -> RowBlock:
    """The block of the rows whose int64 numbers are given."""
    columns = {name: tf.gather(getattr(block, name), chosen) for name in ("dense", "label", "weight", "position")}
    if not layout.sparse:
        return block._replace(**columns)
    starts = tf.gather(block.row_splits, chosen)
    row_splits = tf.concat([[0], tf.cumsum(tf.gather(block.row_splits, chosen + 1) - starts)], 0)
    places = tf.range(row_splits[-1])
    owners = tf.searchsorted(row_splits, places, side="right", out_type=tf.int64) - 1
    terms = tf.gather(block.entries, places + tf.gather(starts - row_splits[:-1], owners))[:, 1]
    entries = tf.stack([tf.cast(owners, terms.dtype), terms], 1)
    return block._replace(entries=entries, row_splits=row_splits, **columns)


def _weighted(dense: tf.Tensor, row_weights: tf.Tensor) -> tf.Tensor:
    """diag(row_weights) @ [1, dense]."""
    column = tf.cast(row_weights, dense.dtype)[:, None]
    return tf.concat([column, dense * column], 1)


def _square(dense: tf.Tensor, weighted: tf.Tensor) -> tf.Tensor:
    """[1, dense].T @ weighted."""
    return tf.concat([tf.reduce_sum(weighted, 0, keepdims=True), tf.matmul(dense, weighted, transpose_a=True)], 0)


def _double(values: tf.Tensor) -> tf.Tensor:
    return tf.cast(values, tf.float64)
