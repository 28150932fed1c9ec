"""Which training rows are held out. Each row has a position, and a fold is an interval of positions."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tfx_linear.data.hashing import hash_integers
from tfx_linear.models.rows import Rows

FOLDS = 5
ROWS_FOR_ONE_FOLD = 20_000
_GROUPS_FOR_ONE_FOLD = 100  # The rows must be worth so many of the largest group.
_SKETCH_POINTS = 200
_MOST_CELLS = 1024
_BITS = 53

Interval = tuple[float, float]
# Hashed positions in cells of 2^bits: the bits, where each cell that has rows starts (a whole number), and its rows.
Histogram = tuple[int, np.ndarray, np.ndarray]


class Folds(NamedTuple):
    intervals: list[Interval]  # The candidates, in order.
    wanted: int  # How many of them to hold out.
    unit: str  # What a fold never divides: "group" or "time".


def positions(rows: Rows, seed: int) -> np.ndarray:
    """The row's time, or else a number from 0 to 1 that follows from its group or its values.

    So a row's fold does not depend on which worker has it.
    """
    if rows.time is not None:
        return np.nan_to_num(rows.time, nan=-np.finfo(np.float64).max / 4)
    return group_positions(rows, seed)


def group_positions(rows: Rows, seed: int) -> np.ndarray:
    """From 0 to 1, and the same for all rows of a group."""
    keys = _content_keys(rows) if rows.group is None else rows.group.astype(np.uint64)
    return (hash_integers(hash_integers(keys) + np.uint64(seed)) >> np.uint64(64 - _BITS)) / 2.0**_BITS


def summary(rows: Rows, position: np.ndarray) -> dict[str, Any]:
    """What `cut` needs to know of one block."""
    if rows.time is not None:
        return {"times": _sketch(position)}
    starts, counts = np.unique(position, return_counts=True)
    return {"histogram": _coarsened(0, (starts * 2.0**_BITS).astype(np.int64), counts)}


def cut(summaries: Sequence[dict[str, Any]]) -> Folds:
    """The folds, from the `summary` of each block of each worker."""
    if "times" in summaries[0]:
        return Folds(_latest_fifths(np.concatenate([one["times"] for one in summaries])), 1, "time")
    _, starts, counts = _merged([one["histogram"] for one in summaries])
    bounds = [0.0, *(starts[_even_cuts(counts)] / 2.0**_BITS).tolist(), 1.0]
    # One fifth stands for the whole only if it has many rows, of many groups.
    is_ample = counts.sum() >= max(ROWS_FOR_ONE_FOLD, _GROUPS_FOR_ONE_FOLD * counts.max())
    return Folds(list(pairwise(bounds)), 1 if is_ample else FOLDS, "group")


def _sketch(position: np.ndarray) -> np.ndarray:
    """[points, 2]: evenly spaced positions, and how many rows each stands for. The greatest is always there."""
    count = min(len(position), _SKETCH_POINTS)
    points = np.sort(position)[((np.arange(count) + 0.5) * len(position) / count).astype(int)]
    return np.vstack([np.column_stack([points, np.full(count, len(position) / count)]), [position.max(), 0]])


def _latest_fifths(sketch: np.ndarray) -> list[Interval]:
    """With and without the time at which the latest fifth starts, which many rows may share. The nearer one first."""
    times, counts = sketch[np.argsort(sketch[:, 0])].T
    fifth = counts.sum() / FOLDS
    start = times[np.searchsorted(np.cumsum(counts), counts.sum() - fifth)]
    starts = sorted([start, *times[times > start][:1]], key=lambda low: abs(counts[times >= low].sum() - fifth))
    return [(float(low), np.inf) for low in starts]


def _merged(histograms: Sequence[Histogram]) -> Histogram:
    """The histogram that all the rows would have as one block."""
    bits, starts, counts = zip(*histograms, strict=True)
    order = np.argsort(every := np.concatenate(starts))
    return _coarsened(max(bits), every[order], np.concatenate(counts)[order])


def _coarsened(bits: int, starts: np.ndarray, counts: np.ndarray) -> Histogram:
    """The finest cells that are few enough. So each of a few groups has its own, and a huge one always stands out."""
    if len(starts) > _MOST_CELLS:
        # Neighbours share a cell once it spans the highest bit in which they differ.
        differences = np.partition(starts[1:] ^ starts[:-1], -_MOST_CELLS)
        bits = max(bits, int(differences[-_MOST_CELLS]).bit_length())
    cells = starts >> bits << bits
    firsts = np.flatnonzero(np.diff(cells, prepend=-1))
    return bits, cells[firsts], np.add.reduceat(counts, firsts)


def _even_cuts(counts: np.ndarray) -> list[int]:
    """The first cell of each fold after the first. Each takes its share of the rows left, and at least one cell."""
    before, cuts = np.append(0, np.cumsum(counts)), [0]
    for left in range(min(FOLDS, len(counts)), 1, -1):
        goal = before[cuts[-1]] + (before[-1] - before[cuts[-1]]) / left
        cuts.append(int(np.clip(np.abs(before - goal).argmin(), cuts[-1] + 1, len(counts) - left + 1)))
    return cuts[1:]


def _content_keys(rows: Rows) -> np.ndarray:
    # Wide rows are told apart by a spread of their columns.
    dense = rows.dense[:, :: 1 + rows.dense.shape[1] // 64].astype(np.float32).view(np.uint32)
    label = rows.label.astype(np.float32).view(np.uint32)
    values = np.column_stack([dense, rows.categories.astype(np.uint32), label]).astype(np.uint64)
    keys = values @ hash_integers(np.arange(1, 1 + values.shape[1], dtype=np.uint64))
    if rows.words is not None:
        running = np.append(np.uint64(0), np.cumsum(hash_integers(rows.words.indices.astype(np.uint64))))
        keys += np.diff(running[rows.words.row_splits])
    # Without its number among identical rows, a table with few distinct rows would fall into lumps.
    return hash_integers(keys) + _repeats(keys)


def _repeats(keys: np.ndarray) -> np.ndarray:
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    repeats = np.empty(len(keys), np.uint64)
    repeats[order] = np.arange(len(keys)) - np.searchsorted(ordered, ordered)
    return repeats
