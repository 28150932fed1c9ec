"""Rows in the form that the passes read: blocks of bounded size."""

import math
import mmap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tfx_linear.models.rows import Rows, Words

BLOCK_BYTES = 24 * 2**20
WIDE_BLOCK_BYTES = 128 * 2**20  # Each block gives its own Gram matrices, which for many columns are large.
WIDE_FROM = 128
_HALVED_FROM = 6 * 2**20  # Below it, handing a half to a thread costs what it saves.


class RowBlock(NamedTuple):
    """Arrays on the host, or tensors on a device."""

    dense: Any  # [rows, Design.dense], centred
    terms: Any  # [entries]: the sparse term of each 1, row by row. A row's slots come before its words.
    row_splits: Any  # [rows + 1]: where each row's entries start
    label: Any  # float64 [rows, 1]
    weight: Any  # float64 [rows, 1]
    position: Any  # float64 [rows, 1]: a fold is an interval of positions


class Duals(NamedTuple):
    """What the primal-dual method keeps beside a block. Each is float64 [rows, outputs]."""

    current: Any
    anchor: Any  # Where they stood at the start of the round.
    size: Any  # Of their steps.

    @classmethod
    def blank(cls, rows: int, outputs: int) -> "Duals":
        return cls(*np.ones((3, rows, outputs)))


def even_pieces(chunks: Iterable[Rows], outputs: int, block_bytes: int) -> Iterator[Rows]:
    """The rows that have weight, in their order, cut to at most `block_bytes`.

    Joining costs a copy, so it stops at a third of that.
    """
    waiting: list[Rows] = []
    waiting_bytes = 0
    for chunk in map(_with_weight, chunks):
        size = _working_bytes(chunk, outputs)
        count = min(-(-size // block_bytes), len(chunk))
        for index in range(count):
            if waiting and (waiting_bytes + size // count > block_bytes or 3 * waiting_bytes >= block_bytes):
                yield _joined(waiting)
                waiting, waiting_bytes = [], 0
            waiting.append(take(chunk, slice(len(chunk) * index // count, len(chunk) * (index + 1) // count)))
            waiting_bytes += size // count
    if waiting:
        yield _joined(waiting)


def for_two_cores(rows: Rows, outputs: int) -> list[Rows]:
    """A lone block, halved where that pays. It is so on any number of cores, so that all machines sum alike."""
    size, grams = _working_bytes(rows, outputs), 8 * outputs * rows.dense.shape[1] ** 2
    return list(even_pieces([rows], outputs, -(-size // 2))) if size >= max(_HALVED_FROM, 8 * grams) else [rows]


def make_block(
    rows: Rows, centres: np.ndarray, label_centre: float, position: np.ndarray | None, index: str
) -> RowBlock:
    """`centres` also gives the type of the dense terms, and `index` is that of the entries."""
    dense = rows.dense
    if centres.any() or dense.dtype != centres.dtype:
        dense = np.subtract(dense, centres, out=paged_empty(dense.shape, centres.dtype), casting="same_kind")
    weight = _filled(len(rows), 1) if rows.weight is None else _column(rows.weight)
    positions = _filled(len(rows), 0) if position is None else _column(position)
    return RowBlock(dense, *_entries(rows, index), _column(rows.label - label_centre), weight, positions)


def joined_blocks(blocks: list[RowBlock]) -> RowBlock:
    if len(blocks) == 1:
        return blocks[0]
    joined = RowBlock(*map(np.concatenate, zip(*blocks, strict=True)))
    lengths = np.concatenate([np.diff(block.row_splits) for block in blocks])
    return joined._replace(row_splits=_splits(lengths).astype(joined.row_splits.dtype))


def paged_empty(shape: tuple[int, ...], dtype: np.dtype | str) -> np.ndarray:
    """In pages of its own. NumPy would ask for huge pages, whose first touch took three times as long in a VM."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not size:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_POPULATE))


def take(rows: Rows, chosen: slice | np.ndarray) -> Rows:
    """The rows of a slice or a mask."""
    arrays = {name: value[chosen] for name, value in vars(rows).items() if isinstance(value, np.ndarray)}
    if rows.words is None:
        return Rows(**arrays, words=None)
    splits, lengths = rows.words.row_splits, np.diff(rows.words.row_splits)
    if isinstance(chosen, slice) and chosen.step is None:
        start, stop, _ = chosen.indices(len(rows))
        indices = rows.words.indices[splits[start] : splits[stop]]  # A view.
    else:
        mask = np.zeros(len(rows), bool)
        mask[chosen] = True
        indices = rows.words.indices[np.repeat(mask, lengths)]
    return Rows(**arrays, words=Words(indices, _splits(lengths[chosen])))


def _with_weight(rows: Rows) -> Rows:
    return rows if rows.weight is None or rows.weight.all() else take(rows, rows.weight > 0)


def _working_bytes(rows: Rows, outputs: int) -> int:
    entries = rows.categories.size + (len(rows.words.indices) if rows.words else 0)
    return rows.dense.nbytes + 16 * entries + 16 * outputs * len(rows)


def _joined(parts: list[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    if any(part.weight is not None for part in parts):
        parts = [replace(part, weight=part.weight_or_ones) for part in parts]
    names = [name for name, value in vars(parts[0]).items() if isinstance(value, np.ndarray)]
    arrays = {name: _concatenated([getattr(part, name) for part in parts]) for name in names}
    words = [part.words for part in parts if part.words]
    if not words:
        return Rows(**arrays, words=None)
    lengths = np.concatenate([np.diff(part.row_splits) for part in words])
    return Rows(**arrays, words=Words(np.concatenate([part.indices for part in words]), _splits(lengths)))


def _concatenated(arrays: list[np.ndarray]) -> np.ndarray:
    shape = (sum(map(len, arrays)), *arrays[0].shape[1:])
    return np.concatenate(arrays, out=paged_empty(shape, np.result_type(*arrays)))


def _column(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.float64)[:, None]


@lru_cache(maxsize=8)
def _filled(rows: int, value: float) -> np.ndarray:
    """A constant column, which blocks of one length share."""
    return _column(np.full(rows, value))


def _entries(rows: Rows, index_type: str) -> tuple[np.ndarray, np.ndarray]:
    count, slots = rows.categories.shape
    terms, row_splits = rows.categories.ravel(), np.arange(count + 1, dtype=index_type) * slots
    if rows.words is not None:
        terms = np.insert(rows.words.indices, np.repeat(rows.words.row_splits[:-1], slots), terms)
        row_splits = row_splits + rows.words.row_splits
    terms, row_splits = terms.astype(index_type, copy=False), row_splits.astype(index_type, copy=False)
    # Through a buffer, because SciPy would copy a view into a larger array for each product.
    return np.frombuffer(terms.data, index_type), row_splits


def _splits(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
