"""The population stability index: sum((now - before) * log(now / before)), over the shares of a column's bins."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.special import chdtrc

from tfx_linear.data.schema.labels import labels
from tfx_linear.data.schema.layout import Layout
from tfx_linear.features.backends.arrow import ArrowBackend
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.terms.factors.category import Category
from tfx_linear.features.terms.number import Number

MOVED, MOVED_FAR = 0.1, 0.25  # The customary bounds.
FEWEST_ROWS = 50
MOST_LEVELS = 20
LEAST_SHARE = 0.005  # An empty bin would give infinity, and the stored percentiles tell a share no finer than this.
_SIGNIFICANCE = 0.001  # For each of many columns.


@dataclass(frozen=True)
class Stability:
    index: float
    is_significant: bool  # Small samples of one population have a large index by chance.

    @classmethod
    def of(cls, before: np.ndarray, now: np.ndarray) -> "Stability":
        """From the rows in each bin, with Pearson's chi-squared test of whether the two differ."""
        old, new = (np.maximum(rows / rows.sum(), LEAST_SHARE) for rows in (before, now))
        counts = np.array([before, now])[:, before + now > 0]
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        chance = chdtrc(max(counts.shape[1] - 1, 1), np.sum((counts - expected) ** 2 / expected))
        return cls(float((new - old) @ np.log(new / old)), bool(chance < _SIGNIFICANCE))

    def exceeds(self, bound: float) -> bool:
        return self.is_significant and self.index >= bound


def stability(trained: Encoding, batch: pa.RecordBatch, layout: Layout) -> dict[str, Stability]:
    """Of the batch against a model's training rows, for each number, date and category that both have."""
    if min(len(batch), trained.rows) < FEWEST_ROWS:
        return {}
    earlier = [trained.layout.label, *trained.layout.features]
    types = {column.name: column.type for column in (layout.label, *layout.features)}
    shared = {one.name for one in earlier if types.get(one.name) == one.type} & {*batch.schema.names}
    rows, numbers = ArrowBackend(batch), [*trained.numbers, *filter(None, [trained.label])]
    found = {
        one.column: _of_number(one, trained.rows, rows.numbers([one.column])[:, 0])
        for one in numbers
        if one.column in shared and one.quantiles
    }
    found |= {one.column: _of_category(one, rows) for one in trained.categories if one.column in shared}
    if layout.classes and layout.label.name in shared and layout.classes == trained.layout.classes:
        found[layout.label.name] = _of_classes(trained.class_counts, batch, layout)
    return found


def _of_number(number: Number, rows: int, values: np.ndarray) -> Stability:
    """Over the training rows' tenths, and the missing values. A common value at an edge is a bin of its own."""
    quantiles, steps = np.array(number.quantiles), len(number.quantiles) - 1
    edges = np.unique(quantiles[:: max(steps // 10, 1)])
    first, last = np.searchsorted(quantiles, edges), np.searchsorted(quantiles, edges, "right") - 1
    is_common = last > first
    is_inner = ~is_common & (first > 0) & (last < steps)
    # A run of equal percentiles reaches half a step further on each side, on average.
    ranks = np.r_[first[is_inner], first[is_common] - 0.5, last[is_common] + 0.5]
    cuts = np.r_[edges[is_inner], edges[is_common], np.nextafter(edges[is_common], np.inf)]
    shares = np.diff(np.r_[0, np.clip(np.sort(ranks) / steps, 0, 1), 1])
    bins = np.searchsorted([*np.sort(cuts), np.nan], values, "right")  # NaN sorts last.
    before = rows * np.r_[shares * (1 - number.missing), number.missing]
    return Stability.of(before, np.bincount(bins, minlength=len(before)))


def _of_category(factor: Category, rows: ArrowBackend) -> Stability:
    before = np.array([*factor.counts, 0])  # The last level is any that training never saw.
    return _of_levels(before, np.bincount(Category.mapper([factor], [])(rows)[:, 0], minlength=len(before)))


def _of_classes(counts: Mapping[str, int], batch: pa.RecordBatch, layout: Layout) -> Stability:
    before = np.array([counts.get(name, 0) for name in layout.classes])
    return _of_levels(before, np.bincount(labels(batch, layout), minlength=len(before)))


def _of_levels(before: np.ndarray, now: np.ndarray) -> Stability:
    """The rarer levels are one bin."""
    bins = np.minimum(np.argsort(np.argsort(-before, kind="stable")), MOST_LEVELS)
    return Stability.of(np.bincount(bins, before), np.bincount(bins, now))
