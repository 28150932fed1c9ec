"""Where the ordinary values of each dense term lie, whatever the order of the rows.

Each distinct value counts once, so a code such as 99999999 is an outlier even if most rows have it.
"""

from typing import NamedTuple

import numpy as np

FAR = 1e3  # In spreads.
_SAMPLED_ROWS = 101
_LANDMARKS = 17
_ROUNDING = 1e-13  # As between 0.3 and 0.1 + 0.2.


class Bulk(NamedTuple):
    """A quarter of each term's distinct values: the middle one, or the nearest to it that others lie far from."""

    centres: np.ndarray  # NaN for a term that has no landmarks.
    spreads: np.ndarray  # 0 for that, and for a constant one.


def some_rows(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // _SAMPLED_ROWS]


def landmarks(dense: np.ndarray) -> np.ndarray:
    """A few of one block's values per term, from the least to the greatest. Pixels, from 0 to 1, have no outliers."""
    marks = np.full((_LANDMARKS, dense.shape[1]), np.nan)
    judged = np.arange(dense.shape[1])
    if dense.dtype == np.float32:
        judged = judged[np.maximum(dense.max(axis=0), -dense.min(axis=0)) > 1]
    values, counts = _distinct(some_rows(dense)[:, judged])
    marks[:, judged] = _evenly(values, counts)
    # The sample may have missed all the rows that differ.
    for column, low, high in zip(judged[counts <= 2], *marks[[0, -1]][:, judged[counts <= 2]], strict=True):
        every = np.ascontiguousarray(dense[:, column])
        others = some_rows(every[(every != low) & (every != high)])
        marks[:, [column]] = _evenly(*_distinct(np.append(others, [low, high])[:, None]))
    return marks


def find_bulk(marks: np.ndarray) -> Bulk:
    """From the landmarks of all blocks, one below the other."""
    values, counts = _distinct(marks)
    starts = np.arange(len(values))[:, None]
    ends = starts + (counts + 2) // 4
    widths = np.take_along_axis(values, np.minimum(ends, len(values) - 1), 0) - values
    is_quarter = ends < counts
    is_cluster = is_quarter & (FAR * widths < np.fmax.reduce(values) - values[0])
    eligible = np.where(is_cluster.any(axis=0), is_cluster, is_quarter)
    chosen = np.where(eligible, np.abs(starts + ends - (counts - 1)), np.inf).argmin(axis=0), np.arange(len(counts))
    return Bulk(values[chosen], np.where(counts > 0, widths[chosen], 0))


def _distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's in order and then NaN, and how many they are."""
    ordered = np.sort(values.astype(np.float64), axis=0)
    ordered[1:][np.diff(ordered, axis=0) <= _ROUNDING * np.abs(ordered[1:])] = np.nan
    return np.sort(ordered, axis=0), np.count_nonzero(~np.isnan(ordered), axis=0)


def _evenly(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, np.arange(_LANDMARKS)[:, None] * (counts - 1) // (_LANDMARKS - 1), 0)
