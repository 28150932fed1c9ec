"""Centres, scales and outliers of the columns. The solvers know of these only through `Scaling` and `Scales`.

An inlier spread is the width of a quarter of a column's distinct values. Each value counts once, so a code such as
99999999 is an outlier even if most rows have it, and the order of the rows does not matter.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tfx_linear.models.rows import Rows, Weights

_FAR = 1e3  # In inlier spreads.
_OUTLYING = 1e3  # The mean square over the squared inlier spread, from which outliers make a column's scale.
_HUGE = 1e6
_SAMPLED_ROWS = 101
_QUANTILES = 17
_ROUNDING = 1e-13  # As between 0.3 and 0.1 + 0.2.


class Scales(NamedTuple):
    """Of the centred columns, by row weights. Each is [1 + terms, 1]."""

    offsets: np.ndarray  # What was subtracted from each.
    mean_squares: np.ndarray
    inlier_squares: np.ndarray  # The same, but the squared inlier spread for a column with outliers.
    outlier_factors: np.ndarray  # 1 / inlier spread for a column with outliers, and else 0.
    is_used: np.ndarray  # Whether any row has a value other than 0, before centring.


@dataclass(frozen=True)
class Scaling:
    """The centre of each dense term and of the label, which blocks hold subtracted, and each term's inlier spread.

    The intercept is free, so centring changes no optimum. It keeps a column such as 10,000 + x from drowning x in
    rounding, and makes a constant column exactly 0.
    """

    centres: np.ndarray
    label_centre: float
    spreads: np.ndarray

    @classmethod
    def guess(cls, rows: Rows, centres_label: bool) -> "Scaling":
        """The medians of the first block, so that the rows need be read only once."""
        ordered = np.sort(_some_rows(rows.dense), axis=0)
        middle = len(ordered) // 2
        low, median, high = ordered[[middle // 2, middle, -1 - middle // 2]]
        # A huge value that many rows share may be a code, and to subtract it would round the other values away.
        median[(np.abs(median) > _HUGE) & ((median == low) | (median == high))] = 0
        # With every median near 0, centring would gain under a digit and cost a copy of the rows.
        if rows.dense.dtype == np.float64 and np.all(np.abs(median) <= 4 * (high - low)):
            median[:] = 0
        label = float(np.sort(_some_rows(rows.label))[middle]) if centres_label else 0.0
        return cls(median.astype(np.float64), label, np.zeros(len(median)))

    def refined(self, quantiles: np.ndarray) -> "Scaling":
        """By the `quantile_sketch` of all blocks, one below the other. The first may have been mostly outliers."""
        centres, spreads = _inlier_quarters(quantiles)
        is_far = np.abs(centres - self.centres) > _FAR * spreads
        return replace(self, centres=np.where(is_far, centres, self.centres), spreads=spreads)

    def scales(self, mean_squares: np.ndarray) -> Scales:
        sparse = len(mean_squares) - 1 - len(self.centres)
        offsets, squares = (np.pad(dense, (1, sparse))[:, None] for dense in (self.centres, self.spreads**2))
        has_outliers = (squares > 0) & (mean_squares > _OUTLYING * squares)
        factors = has_outliers / np.sqrt(np.where(has_outliers, squares, 1))
        is_used = (mean_squares > 0) | (offsets != 0)
        return Scales(offsets, mean_squares, np.where(has_outliers, squares, mean_squares), factors, is_used)

    def to_centred(self, weights: Weights) -> np.ndarray:
        return np.vstack([weights.intercept + self._shift(weights.coefficients), weights.coefficients])

    def from_centred(self, weights: np.ndarray) -> Weights:
        return Weights(weights[1:].copy(), weights[0] - self._shift(weights[1:]))

    def _shift(self, coefficients: np.ndarray) -> np.ndarray:
        return self.centres @ coefficients[: len(self.centres)] - self.label_centre


def quantile_sketch(dense: np.ndarray) -> np.ndarray:
    """Of one block's distinct values, per term. NaN for pixels, which lie from 0 to 1 and have no outliers."""
    sketch = np.full((_QUANTILES, dense.shape[1]), np.nan)
    judged = np.arange(dense.shape[1])
    if dense.dtype == np.float32:
        judged = judged[np.maximum(dense.max(axis=0), -dense.min(axis=0)) > 1]
    values, counts = _distinct(_some_rows(dense)[:, judged])
    sketch[:, judged] = _quantiles(values, counts)
    # The sample may have missed all the rows that differ.
    for column, low, high in zip(judged[counts <= 2], *sketch[[0, -1]][:, judged[counts <= 2]], strict=True):
        every = np.ascontiguousarray(dense[:, column])
        others = _some_rows(every[(every != low) & (every != high)])
        sketch[:, [column]] = _quantiles(*_distinct(np.append(others, [low, high])[:, None]))
    return sketch


def _inlier_quarters(quantiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the width of the middle quarter, or of the nearest to it that other values lie far from."""
    values, counts = _distinct(quantiles)
    starts = np.arange(len(values))[:, None]
    ends = starts + (counts + 2) // 4
    widths = np.take_along_axis(values, np.minimum(ends, len(values) - 1), 0) - values
    is_quarter = ends < counts
    is_cluster = is_quarter & (_FAR * widths < np.fmax.reduce(values) - values[0])
    eligible = np.where(is_cluster.any(axis=0), is_cluster, is_quarter)
    chosen = np.where(eligible, np.abs(starts + ends - (counts - 1)), np.inf).argmin(axis=0), np.arange(len(counts))
    return values[chosen], np.where(counts > 0, widths[chosen], 0)


def _some_rows(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // _SAMPLED_ROWS]


def _distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's in order and then NaN, and how many they are."""
    ordered = np.sort(values.astype(np.float64), axis=0)
    ordered[1:][np.diff(ordered, axis=0) <= _ROUNDING * np.abs(ordered[1:])] = np.nan
    return np.sort(ordered, axis=0), np.count_nonzero(~np.isnan(ordered), axis=0)


def _quantiles(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, np.arange(_QUANTILES)[:, None] * (counts - 1) // (_QUANTILES - 1), 0)
