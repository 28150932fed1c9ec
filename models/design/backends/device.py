"""The passes as TensorFlow graphs, for GPUs. No shape in them depends on a value, so XLA can compile them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf

from tfx_linear.models.design.block_layout import BlockLayout
from tfx_linear.models.design.blocks import Duals, RowBlock
from tfx_linear.models.design.dual_passes import run_pass
from tfx_linear.models.design.matrix import Arrays, DesignMatrix
from tfx_linear.models.design.passes import Signature

_COLUMNS_AT_ONCE = 32  # Each entry gets a copy of so many of its row's values.


@dataclass(frozen=True)
class Device:
    name: str

    def hold[Item: (RowBlock, Duals)](self, item: Item) -> Item:
        with tf.device(self.name):
            return type(item)(*map(tf.constant, item))

    def run(
        self, signature: Signature, name: str, block: RowBlock, arguments: Sequence[np.ndarray], *duals: Duals
    ) -> Any:
        # Whole numbers are those of a batch's rows, and the last batch is shorter.
        specs = tuple(tf.TensorSpec([None] if one.dtype.kind == "i" else one.shape, one.dtype) for one in arguments)
        with tf.device(self.name):
            return traced(signature, name, specs, bool(duals))(block, tuple(map(tf.constant, arguments)), *duals)

    def add_up(self, parts: Iterator[Arrays]) -> Arrays:
        sums = next(parts)
        for part in parts:
            with tf.device(self.name):
                sums = tuple(map(tf.add, sums, part))
        return sums


def as_function(signature: Signature, name: str, jit_compile: bool = False) -> Any:
    """The named pass, of a block, a tuple of its arguments, and any duals."""

    def on_block(block: RowBlock, arguments: Arrays, *duals: Duals) -> Any:
        return run_pass(signature, name, DeviceMatrix(signature.layout, block), arguments, *duals)

    return tf.function(on_block, autograph=False, jit_compile=jit_compile)


@lru_cache(maxsize=64)
def traced(signature: Signature, name: str, arguments: tuple[tf.TensorSpec, ...], has_duals: bool) -> Any:
    """For blocks of any length."""
    block = RowBlock(*(tf.TensorSpec([None, *one.shape[1:]], one.dtype) for one in signature.layout.empty_block()))
    duals = [Duals(*[tf.TensorSpec([None, signature.outputs], tf.float64)] * 3)] * has_duals
    return as_function(signature, name).get_concrete_function(block, arguments, *duals)


class DeviceMatrix(DesignMatrix):
    def __init__(self, layout: BlockLayout, block: RowBlock) -> None:
        super().__init__(layout, block)
        self._rows = tf.shape(block.label)[0]
        self._owners = _owners(block.row_splits, tf.size(block.terms)) if layout.has_words else None

    def dense_gram(self, row_weights: tf.Tensor) -> tf.Tensor:
        columns = self._with_intercept(self.block.dense[:, : self.layout.gram_dense - 1])
        return tf.matmul(columns, columns * self._as_terms(row_weights)[:, None], transpose_a=True)

    def stacked(self, parts_of: Callable[[tf.Tensor], Arrays], columns: tf.Tensor) -> Arrays:
        first = parts_of(columns[:, 0])
        if columns.shape[1] == 1:
            return tuple(part[None] for part in first)
        return tf.map_fn(parts_of, tf.transpose(columns), fn_output_signature=tuple(part.dtype for part in first))

    def _dense_times(self, weights: tf.Tensor) -> tf.Tensor:
        return self.block.dense @ weights

    def _sparse_times(self, weights: tf.Tensor) -> tf.Tensor:
        picked = tf.gather(weights, self.block.terms)
        if self.layout.has_words:
            return tf.math.unsorted_segment_sum(picked, self._owners, self._rows)
        return tf.reduce_sum(tf.reshape(picked, [self._rows, len(self.layout.slots), weights.shape[1]]), 1)

    def _sparse_sums(self, values: tf.Tensor) -> tf.Tensor:
        sums: list[tf.Tensor] = []
        for start in range(0, values.shape[1], _COLUMNS_AT_ONCE):
            with tf.control_dependencies(sums[-1:]):
                copies = self._copies(values[:, start : start + _COLUMNS_AT_ONCE])
            sums.append(tf.math.unsorted_segment_sum(copies, self.block.terms, self.layout.sparse))
        return tf.concat(sums, 1)

    def _sparse_by_dense(self, row_weights: tf.Tensor) -> tf.Tensor:
        return self._sparse_sums(self._double(self._with_intercept(self.block.dense)) * row_weights[:, None])

    def _sparse_as_dense(self) -> tf.Tensor:
        owners = self._copies(tf.range(self._rows, dtype=self.block.terms.dtype)[:, None])[:, 0]
        cells = tf.cast(tf.stack([owners, self.block.terms], 1), tf.int64)
        shape = tf.cast([self._rows, self.layout.sparse], tf.int64)
        return tf.scatter_nd(cells, tf.ones_like(owners, tf.float64), shape)

    def _slot_grams(self, row_weights: tf.Tensor) -> tf.Tensor:
        slots, kind, grams = self.layout.slots, self.layout.index_type, []
        levels = tf.reshape(self.block.terms, [-1, len(slots)]) - np.array([slot.start for slot in slots], kind)
        for left, slot in enumerate(slots[:-1]):  # With all later slots at once.
            widths = np.array([len(later) for later in slots[left + 1 :]], kind)
            starts = len(slot) * (np.cumsum(widths, dtype=kind) - widths)
            cells = levels[:, left, None] * widths + levels[:, left + 1 :] + starts
            copies = tf.broadcast_to(row_weights[:, None], tf.shape(cells))
            grams.append(tf.math.unsorted_segment_sum(copies, cells, len(slot) * int(widths.sum())))
        return tf.concat(grams, 0)

    def _per_entry(self, values: tf.Tensor, row_splits: tf.Tensor) -> tf.Tensor:
        return tf.gather(values, _owners(row_splits, row_splits[-1]))

    def _copies(self, values: tf.Tensor) -> tf.Tensor:
        """For each entry, its row of `values`."""
        if self.layout.has_words:
            return tf.gather(values, self._owners)
        return tf.reshape(tf.tile(values, [1, len(self.layout.slots)]), [-1, values.shape[1]])

    def _with_intercept(self, dense: tf.Tensor) -> tf.Tensor:
        return tf.concat([tf.ones_like(self.block.label, dense.dtype), dense], 1)


def _owners(row_splits: tf.Tensor, entries: tf.Tensor) -> tf.Tensor:
    """The row of each entry. A binary search would be a table of entries by rows in XLA."""
    ones = tf.ones_like(row_splits[1:], tf.float64)  # A GPU adds up no int64 by segments.
    ends = tf.math.unsorted_segment_sum(ones, row_splits[1:], entries + 1)
    return tf.cast(tf.cumsum(ends)[:-1], row_splits.dtype)
