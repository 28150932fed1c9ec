"""Columns that give the label away in new rows, and did not in the reference rows."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.checks.gate.labelled import Labelled
from tfx_linear.checks.like_values import like_values
from tfx_linear.data.schema.layout import Layout

GAIN = 8  # How many times smaller a column's own error must have become.
LEAST_ERROR = {False: 2e-4, True: 0.01}  # Of a constant's, for numbers and for classes.
FEWEST_ROWS = 30
FEWEST_EXCEPTIONS = 10  # Rows without the commonest label.
MOST_BINS = 40


def new_tellers(new: Labelled, old: Labelled, live: Layout, live_error: float) -> Iterator[str]:
    """Those that alone now predict far better than they did, and than the live model did with its `live_error`.

    Errors must fall in themselves and against a constant's, so that neither quieter nor wider labels are a leak.
    """
    fewest, has_classes = min(len(new), len(old)), bool(live.classes)
    if fewest < FEWEST_ROWS or len(new) - np.unique(new.label, return_counts=True)[1].max() < FEWEST_EXCEPTIONS:
        return
    bins = min(fewest // 10, MOST_BINS)
    now, before = (_target(one.label * one.exposure, has_classes) for one in (new, old))
    constant, old_constant = (np.sum(target**2) / len(target) for target in (now, before))
    # An input that the live model does not use was constant or empty.
    sent, known = {one.name for one in live.served_inputs() if not one.shape}, set(old.batch.schema.names)
    for name in (name for name in new.batch.schema.names if name in sent):
        error = _error_alone(new.batch[name], now, bins) + LEAST_ERROR[has_classes] * constant
        error *= GAIN * max(old_constant / constant, 1)
        if error < live_error and (name not in known or error < _error_alone(old.batch[name], before, bins)):
            yield name


def _target(label: np.ndarray, has_classes: bool) -> np.ndarray:
    """Centred: the number, or a column for each class."""
    target = 1.0 * (label[:, None] == np.unique(label)) if has_classes else label[:, None]
    return target - target.mean(axis=0)


def _error_alone(column: pa.Array, target: np.ndarray, bins: int) -> float:
    """The mean squared error of a straight line or, if less, of the mean of the other rows with a like value."""
    groups, residuals = like_values(column, bins), []
    if pa.types.is_floating(column.type):
        line = np.nan_to_num(column.to_numpy(zero_copy_only=False) - (pc.mean(column).as_py() or 0))[:, None]
        residuals.append(target - line @ (line.T @ target) / (np.sum(line**2) or 1))
    # That a cell is filled at all may tell, as with the date of a cancellation.
    for codes in (groups, np.asarray(column.is_null()).astype(int)) if column.null_count else (groups,):
        sums = np.zeros((codes.max() + 1, target.shape[1]))
        np.add.at(sums, codes, target)
        residuals.append(target - (sums[codes] - target) / np.maximum(np.bincount(codes)[codes, None] - 1, 1))
    return min(np.sum(residual**2) for residual in residuals) / len(target)
