"""How far each column has moved, from 0 to 1. Drift stops nothing."""

import numpy as np
from scipy.spatial.distance import jensenshannon

from tfx_linear.data.parsing.cells import fold_categories
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.terms.number import Number

FEWEST_VALUES = 50  # Among fewer, chance alone looks like drift.


def measure_drift(new: Encoding, normal: Encoding) -> dict[str, float]:
    """The Jensen-Shannon divergence of a number, in bits, or the largest change in the share of a category's value."""
    numbers, old_numbers, shares, old_shares = _numbers(new), _numbers(normal), _shares(new), _shares(normal)
    drift = {name: _divergence(now, old_numbers[name]) for name, now in numbers.items() if name in old_numbers}
    for name, now in shares.items():
        if before := old_shares.get(name):
            drift[name] = max(abs(now.get(value, 0) - before.get(value, 0)) for value in {*now, *before})
    return drift


def _numbers(encoding: Encoding) -> dict[str, np.ndarray]:
    numbers: list[Number] = [*encoding.numbers, *filter(None, [encoding.label])]
    return {
        number.column: np.array(number.quantiles)
        for number in numbers
        if number.name == number.column and round(encoding.rows * (1 - number.missing)) >= FEWEST_VALUES
    }


def _shares(encoding: Encoding) -> dict[str, dict[str, float]]:
    columns = {one.column: dict(zip(one.levels, one.counts, strict=True)) for one in encoding.categories}
    shares = {}
    for name, counts in (columns | {encoding.layout.label.name: encoding.class_counts}).items():
        if (total := sum(count for value, count in counts.items() if value)) >= FEWEST_VALUES:
            folded = zip(fold_categories(list(counts)), counts.values(), strict=True)
            shares[name] = {value: count / total for value, count in folded if value}
    return shares


def _divergence(one: np.ndarray, other: np.ndarray) -> float:
    """Of two sets of evenly spaced quantiles, over the tenths of both. A common value is a bin of its own."""
    pooled = np.concatenate([one, other])
    edges = np.unique(np.quantile(pooled, np.arange(1, 10) / 10, method="nearest"))
    common = edges[(pooled[:, None] == edges).sum(axis=0) > 2]
    weights = np.r_[0.5, np.ones(len(one) - 2), 0.5]  # The two extremes stand for half a step each.
    bins = (np.searchsorted(edges, side) + np.searchsorted(common, side, "right") for side in (one, other))
    return float(jensenshannon(*(np.bincount(side, weights, 2 * len(edges) + 1) for side in bins), base=2) ** 2)
