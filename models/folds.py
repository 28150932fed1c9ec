"""Which training rows are held out. Each row has a rank, and a fold is an interval of ranks."""

import numpy as np

from tfx_linear.models.rows import Rows

FOLDS = 5
ROWS_FOR_ONE_FOLD = 20_000
_SKETCH_POINTS = 200

Interval = tuple[float, float]


def ranks(rows: Rows, seed: int) -> np.ndarray:
    """The row's time, or else a number from 0 to 1 that follows from its group or its values.

    So a row's fold does not depend on which worker has it.
    """
    if rows.time is not None:
        return np.nan_to_num(rows.time, nan=-np.finfo(np.float64).max / 4)
    keys = _content_keys(rows) if rows.group is None else rows.group.astype(np.uint64)
    return (_mix(_mix(keys) + np.uint64(seed)) >> np.uint64(11)) / 2.0**53


def sketch(rank: np.ndarray) -> np.ndarray:
    """[points, 2]: evenly spaced ranks, and the number of rows that each stands for."""
    count = min(len(rank), _SKETCH_POINTS)
    points = np.sort(rank)[((np.arange(count) + 0.5) * len(rank) / count).astype(int)]
    return np.column_stack([points, np.full(count, len(rank) / count)])


def held_out_intervals(rows: int, time_sketch: np.ndarray) -> list[Interval]:
    if len(time_sketch):
        times, counts = time_sketch[np.argsort(time_sketch[:, 0])].T
        return [(float(times[np.searchsorted(np.cumsum(counts), rows * (1 - 1 / FOLDS))]), np.inf)]
    return [(fold / FOLDS, (fold + 1) / FOLDS) for fold in range(FOLDS if rows < ROWS_FOR_ONE_FOLD else 1)]


def _content_keys(rows: Rows) -> np.ndarray:
    # Wide rows are told apart by a spread of their columns.
    dense = rows.dense[:, :: 1 + rows.dense.shape[1] // 64].astype(np.float32).view(np.uint32)
    label = rows.label.astype(np.float32).view(np.uint32)
    values = np.column_stack([dense, rows.categories.astype(np.uint32), label]).astype(np.uint64)
    keys = values @ _mix(np.arange(1, 1 + values.shape[1], dtype=np.uint64))
    if rows.words is not None:
        running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(_mix(rows.words.indices.astype(np.uint64)))])
        keys += np.diff(running[rows.words.row_splits])
    # Without its number among identical rows, a table with few distinct rows would fall into lumps.
    return _mix(keys) + _repeats(keys)


def _repeats(keys: np.ndarray) -> np.ndarray:
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    repeats = np.empty(len(keys), np.uint64)
    repeats[order] = np.arange(len(keys)) - np.searchsorted(ordered, ordered)
    return repeats


def _mix(values: np.ndarray) -> np.ndarray:
    """The output function of SplitMix64."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
