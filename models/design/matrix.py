"""One block's part of the design matrix X = [1, dense terms, sparse terms]. A back end supplies its products.

Results are float64, whatever the type of the dense terms. On a CPU they have the same bits from run to run.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np

from tfx_linear.models.arrays import crossed, numpy_of, places_in
from tfx_linear.models.design.block_layout import BlockLayout
from tfx_linear.models.design.blocks import RowBlock
from tfx_linear.models.rows import Array

type Arrays = tuple[Array, ...]


class DesignMatrix(ABC):
    def __init__(self, layout: BlockLayout, block: RowBlock) -> None:
        self.layout, self.block = layout, block
        self._np = numpy_of(block.label)

    def take(self, chosen: Array) -> Self:
        """Of the rows whose int64 numbers are given."""
        block, xp = self.block, self._np
        columns = {name: xp.take(getattr(block, name), chosen, 0) for name in ("dense", "label", "weight", "position")}
        if self.layout.sparse:
            starts = xp.take(block.row_splits, chosen)
            lengths = xp.take(block.row_splits, chosen + 1) - starts
            row_splits = xp.concatenate([block.row_splits[:1], xp.cumsum(lengths, dtype=self.layout.index_type)])
            shifts = self._per_entry(starts - row_splits[:-1], row_splits)
            columns.update(terms=xp.take(block.terms, places_in(shifts) + shifts), row_splits=row_splits)
        return type(self)(self.layout, block._replace(**columns))

    def in_float32(self) -> Self:
        return type(self)(self.layout, self.block._replace(dense=self._np.asarray(self.block.dense, np.float32)))

    def only_gram_slots(self) -> Self:
        """In the form of `BlockLayout.gram_layout`."""
        layout, chosen, narrow, xp = self.layout, self.layout.gram_slots, self.layout.gram_layout, self._np
        # A row's entries start with its slots.
        places = self.block.row_splits[:-1, None] + np.array(chosen, layout.index_type)
        shifts = [new.start - layout.slots[slot].start for slot, new in zip(chosen, narrow.slots, strict=True)]
        terms = xp.reshape(xp.take(self.block.terms, places) + np.array(shifts, layout.index_type), [-1])
        row_splits = len(chosen) * places_in(self.block.row_splits)
        return type(self)(narrow, self.block._replace(terms=terms, row_splits=row_splits))

    def times(self, weights: Array) -> Array:
        """X @ weights."""
        split = 1 + self.layout.dense
        scores = self._double(self._dense_times(self._as_terms(weights[1:split])))
        scores += weights[:1]
        if self.layout.sparse:
            scores += self._sparse_times(weights[split:])
        return scores

    def transposed_times(self, values: Array) -> Array:
        """X.T @ values."""
        sums = [self._np.sum(values, 0, keepdims=True), self._over_rows(values, self.block.dense)]
        return self._np.concatenate([*sums, self._sparse_sums(values)] if self.layout.sparse else sums)

    def diagonal(self, row_weights: Array) -> Array:
        """The diagonal of X.T @ diag(w) @ X from the column `gram_dense` on, for each column w of row_weights."""
        parts = [self._sparse_sums(row_weights)] if self.layout.sparse else []
        if (first := self.layout.gram_dense) <= self.layout.dense:
            parts.insert(0, self._over_rows(row_weights, self._np.square(self.block.dense[:, first - 1 :])))
        return self._np.concatenate(parts) if parts else row_weights[:0]

    def as_dense(self) -> Array:
        """X itself, for small problems."""
        parts = [self._np.ones_like(self.block.label), self._double(self.block.dense)]
        return self._np.concatenate([*parts, self._sparse_as_dense()] if self.layout.sparse else parts, 1)

    def grams(self, row_weights: Array) -> Arrays:
        """The `gram_parts` of each column of row_weights, along a new first axis."""
        return self.stacked(self.gram_parts, row_weights)

    def gram_parts(self, row_weights: Array) -> Arrays:
        """X.T @ diag(row_weights) @ X over `gram_columns`: dense by dense, sparse by dense, and the slots' pairs."""
        nothing = self._np.zeros([0])
        if len(self.layout.gram_columns) == self.layout.gram_dense:
            return self.dense_gram(row_weights), nothing, nothing
        pairs = self._slot_grams(row_weights) if len(self.layout.slots) > 1 else nothing
        return self.dense_gram(row_weights), self._sparse_by_dense(row_weights), pairs

    @abstractmethod
    def dense_gram(self, row_weights: Array) -> Array:
        """The same for the first `gram_dense` columns, in their own type. No weight is negative."""

    @abstractmethod
    def stacked(self, parts_of: Callable[[Array], Arrays], columns: Array) -> Arrays:
        """What the function gives for each column, along a new first axis."""

    @abstractmethod
    def _dense_times(self, weights: Array) -> Array: ...

    @abstractmethod
    def _sparse_times(self, weights: Array) -> Array: ...

    @abstractmethod
    def _sparse_sums(self, values: Array) -> Array:
        """For each sparse term, the sum of the rows of `values` that have it."""

    @abstractmethod
    def _sparse_by_dense(self, row_weights: Array) -> Array:
        """Those sums of diag(row_weights) @ [1, dense terms]."""

    @abstractmethod
    def _sparse_as_dense(self) -> Array: ...

    @abstractmethod
    def _slot_grams(self, row_weights: Array) -> Array:
        """For each of `slot_pairs`, flattened and joined."""

    @abstractmethod
    def _per_entry(self, values: Array, row_splits: Array) -> Array:
        """Each row's value, once for each of its entries."""

    def _over_rows(self, values: Array, columns: Array) -> Array:
        # With the long side last, a CPU's matrix product needs no repacking of the block.
        return self._double(self._np.transpose(crossed(self._as_terms(values), columns)))

    def _as_terms(self, values: Array) -> Array:
        return self._np.asarray(values, self.block.dense.dtype)

    def _double(self, values: Array) -> Array:
        return self._np.asarray(values, np.float64)
