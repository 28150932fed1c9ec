"""Where a number is cut into the levels of a curve, or of one side of a pair."""

import numpy as np

from tfx_linear.features.terms.factors.buckets import Buckets, shortest

_BY_ROWS = 0.75  # Of the levels. The rest are spread over the distinct values, which reach far into a long tail.


def knots(values: np.ndarray, most: int) -> np.ndarray:
    """The edges of at most about `most` levels, of sorted values. A common value, such as 0 or -999, gets its own."""
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    distinct, counts = values[starts], np.diff(starts, append=len(values))
    before = np.arange(len(distinct) - 1)
    if len(distinct) > most:
        rank = (starts + counts / 2) / len(values)
        mass = counts / np.sqrt(4 * rank * (1 - rank) + 1e-3)  # Tails get finer levels, as effects change fast there.
        capped = mass
        for _ in range(5):
            capped = np.minimum(capped, capped.sum() / most)
        common = np.flatnonzero((mass > capped) & (counts > 1))
        ends = np.cumsum(_BY_ROWS * capped / capped.sum() + (1 - _BY_ROWS) / len(distinct))
        cuts = np.searchsorted(ends, np.arange(1, most) / most)
        before = np.intersect1d(np.r_[cuts, common, common - 1], before)
    return _between(distinct[before], distinct[before + 1])


def steps(column: str, name: str, values: np.ndarray, edges: np.ndarray, is_date: bool, incomplete: bool) -> Buckets:
    """Of sorted values. Where each level holds just one, the levels are named after them."""
    ends = np.searchsorted(values, edges)
    lows, highs = values[np.minimum(np.r_[0, ends], len(values) - 1)], values[np.r_[ends, len(values)] - 1]
    if np.array_equal(lows, highs) and not is_date:
        levels = list(map(shortest, lows))
    else:
        levels = Buckets.intervals(edges, is_date)
    return Buckets(column=column, name=name, levels=levels + [""] * incomplete, edges=edges.tolist())


def still_fit(edges: list[float], shares: list[float], values: np.ndarray, fresh: np.ndarray) -> bool:
    """Whether earlier edges, whose levels had these shares, cut the sorted values about as finely as fresh ones."""
    now = np.diff(np.r_[0, np.searchsorted(values, edges), len(values)]) / len(values)
    is_even = np.all(now <= 2 * np.divide(shares[: len(now)], sum(shares[: len(now)])) + 0.5 / len(now))
    return bool(is_even) and len(edges) >= 0.75 * len(fresh)


def _between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The roundest number near the middle. It is never a value itself, which float32 could move across it."""
    middle = low / 2 + high / 2
    digits = -np.floor(np.log10(np.maximum(high / 4 - low / 4, 1e-300))).astype(int)
    rounded = np.array([round(value, count) for value, count in zip(middle.tolist(), digits.tolist(), strict=True)])
    return np.where((low < rounded) & (rounded < high), rounded, high)
