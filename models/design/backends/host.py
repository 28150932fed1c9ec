"""The passes in NumPy and SciPy."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array

from tfx_linear.models.arrays import crossed
from tfx_linear.models.design.backends import products
from tfx_linear.models.design.backends.bundles import Bundle, bundles_of
from tfx_linear.models.design.blocks import Duals, RowBlock, paged_empty
from tfx_linear.models.design.dual_passes import run_pass
from tfx_linear.models.design.matrix import Arrays, DesignMatrix
from tfx_linear.models.design.passes import Signature

_FEW_COLUMNS = 3  # Up to here, SciPy's sparse product is faster one column at a time.
_LEAST_ROWS_PER_COLUMN = 8  # So that each strip's Gram matrix is worth adding up.
_STRIP_BYTES = 2**23
_READ_TWICE = ("evaluate", "hessian_times")  # They are sums, and run in strips so that the second read is of the cache.


class Host:
    def __init__(self) -> None:
        # glibc keeps freed memory up to twice the largest mapping freed so far. Else each pass would fault in its own.
        np.empty(2 * _STRIP_BYTES, np.uint8)

    def hold[Item: (RowBlock, Duals)](self, item: Item) -> Item:
        return item

    @np.errstate(all="ignore")  # A step that overflows is the line search's to deal with.
    def run(
        self, signature: Signature, name: str, block: RowBlock, arguments: Sequence[np.ndarray], *duals: Duals
    ) -> Any:
        has_small_sums = name in _READ_TWICE or (name == "grams" and signature.layout.width <= signature.outputs)
        strips = _strips(block, signature) if has_small_sums else [block]
        sums = (run_pass(signature, name, HostMatrix(signature.layout, strip), arguments, *duals) for strip in strips)
        return self.add_up(sums) if len(strips) > 1 else next(sums)

    @np.errstate(all="ignore")
    def add_up(self, parts: Iterator[Arrays]) -> Arrays:
        sums = tuple(map(np.asarray, next(parts)))
        for part in parts:
            for total, more in zip(sums, part, strict=True):
                total += more
        return sums


class HostMatrix(DesignMatrix):
    @cached_property
    def _sparse(self) -> csr_array:
        return csr_array(self._entries(), (len(self.block.label), self.layout.sparse))

    def dense_gram(self, row_weights: np.ndarray) -> np.ndarray:
        dense, width = self.block.dense[:, : self.layout.gram_dense - 1], self.layout.gram_dense
        gram, chosen = np.zeros((width, width), dense.dtype), np.flatnonzero(row_weights != 0)
        step = max(products.CACHED_CELLS // width, _LEAST_ROWS_PER_COLUMN * width)
        roots = self._as_terms(np.sqrt(row_weights))
        for start in range(0, len(chosen), step):
            strip = slice(start, start + step) if len(chosen) == len(dense) else chosen[start : start + step]
            # A product with its own transpose takes half the work.
            scaled = dense[strip] * (root := roots[strip])[:, None]
            gram[1:, 1:] += crossed(scaled, scaled)
            gram[0, 1:] += crossed(root, scaled)
        gram[1:, 0], gram[0, 0] = gram[0, 1:], row_weights.sum()
        return gram

    def grams(self, row_weights: np.ndarray) -> Arrays:
        width, count = self.layout.gram_dense, row_weights.shape[1]
        if width > count or len(self.layout.gram_columns) > width:
            return super().grams(row_weights)
        # With more outputs than columns, the products of each two columns serve them all.
        columns = np.vstack([np.ones(len(row_weights), self.block.dense.dtype), self.block.dense[:, : width - 1].T])
        grams, weights = np.empty((count, width, width), columns.dtype), self._as_terms(row_weights)
        for first in range(width):
            grams[:, first, first:] = grams[:, first:, first] = crossed(weights, (columns[first:] * columns[first]).T)
        return grams, np.zeros((count, 0)), np.zeros((count, 0))

    def stacked(self, parts_of: Callable[[np.ndarray], Arrays], columns: np.ndarray) -> Arrays:
        parts = [parts_of(column) for column in np.ascontiguousarray(columns.T)]
        return tuple(np.stack(same) if len(same) > 1 else same[0][None] for same in zip(*parts, strict=True))

    def _dense_times(self, weights: np.ndarray) -> np.ndarray:
        return products.times(self.block.dense, weights)

    def _over_rows(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._double(products.transposed_times(columns, self._as_terms(values)))

    def _sparse_times(self, weights: np.ndarray) -> np.ndarray:
        return _product(self._sparse, weights)

    def _sparse_sums(self, values: np.ndarray) -> np.ndarray:
        return _product(self._transposed, values)

    def _sparse_by_dense(self, row_weights: np.ndarray) -> np.ndarray:
        dense, slots = np.ascontiguousarray(self.block.dense, np.float64), self.layout.slots
        sums = np.zeros((self.layout.sparse, 1 + self.layout.dense))
        starts = np.arange(len(dense) + 1, dtype=self.block.terms.dtype)
        for bundle, codes in self._bundled:
            weighted = csc_array((row_weights, codes, starts), (bundle.size, len(dense)))
            by_code = np.column_stack([np.bincount(codes, row_weights, bundle.size), weighted @ dense])
            for place, part in bundle.by_level(by_code).items():
                sums[slots[place].start : slots[place].stop] += part
        return sums

    def _sparse_as_dense(self) -> np.ndarray:
        return self._sparse.toarray()

    def _slot_grams(self, row_weights: np.ndarray) -> np.ndarray:
        tables = {}
        for bundle, codes in self._bundled:
            if len(bundle.slots) > 1:
                tables.update(bundle.inner_tables(np.bincount(codes, row_weights, bundle.size)))
        for (left, left_codes), (right, right_codes) in combinations(self._bundled, 2):
            joint = coo_array((row_weights, (left_codes, right_codes)), (left.size, right.size)).toarray()
            for one, part in left.by_level(joint).items():
                for other, table in right.by_level(part.T).items():
                    tables[other, one], tables[one, other] = table, table.T
        return np.concatenate([tables[pair].ravel() for pair in self.layout.slot_pairs], dtype=np.float64)

    def _per_entry(self, values: np.ndarray, row_splits: np.ndarray) -> np.ndarray:
        return np.repeat(values, row_splits[1:] - row_splits[:-1])

    @cached_property
    def _bundled(self) -> list[tuple[Bundle, np.ndarray]]:
        terms = self.block.terms.reshape(-1, len(self.layout.slots))
        return [(bundle, bundle.codes(terms)) for bundle in bundles_of(self.layout.slots)]

    @cached_property
    def _transposed(self) -> csc_array:
        return csc_array(self._entries(), (self.layout.sparse, len(self.block.label)))

    def _entries(self) -> Arrays:
        count = len(self.block.terms)
        return _ones(count.bit_length())[:count], self.block.terms, self.block.row_splits


def _strips(block: RowBlock, signature: Signature) -> list[RowBlock]:
    """Each is still far larger than the gradient that it gives."""
    rows, outputs, layout = len(block.label), signature.outputs, signature.layout
    size = block.dense.nbytes + 80 * outputs * rows  # A loss makes about ten temporaries.
    count = min(size // max(_STRIP_BYTES, 64 * layout.width * outputs), rows)
    if count < 2:
        return [block]
    strips = []
    for start, stop in pairwise(rows * index // count for index in range(count + 1)):
        splits = block.row_splits[start : stop + 1]
        dense, label, weight, position = (column[start:stop] for column in (block.dense, *block[3:]))
        strips.append(RowBlock(dense, block.terms[splits[0] : splits[-1]], splits - splits[0], label, weight, position))
    return strips


@lru_cache(maxsize=4)
def _ones(bits: int) -> np.ndarray:
    """Blocks share them. SciPy would copy a view of less than half of its array."""
    (ones := paged_empty((2**bits,), "float64")).fill(1)
    return ones


def _product(matrix: csr_array | csc_array, values: np.ndarray) -> np.ndarray:
    if not 1 < values.shape[1] <= _FEW_COLUMNS:
        return matrix @ values
    return np.array([matrix @ column for column in values.T]).T
