"""Lengerich et al. (2020): a table over several factors, split into a margin per factor and a pure interaction."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

TOLERANCE = 1e-12
MOST_STEPS = 2000


def margins(codes: np.ndarray, sizes: Sequence[int], values: np.ndarray, shares: np.ndarray) -> list[np.ndarray]:
    """For each factor [levels, outputs], such that the values less the margins have a mean of 0 at every level.

    `codes` are [cells, factors], `values` [cells, outputs] with a mean of 0, and `shares` weigh the cells.
    With X the indicators of the levels, the margins m solve X'SX m = X'S values. Moving one factor's means at a time
    leads there too, but takes thousands of rounds where two columns go together, so this uses conjugate gradients.
    """
    starts, (cells, factors) = np.cumsum([0, *sizes]), codes.shape
    entries = np.ones(codes.size), (codes + starts[:-1]).ravel(), np.arange(cells + 1) * factors
    by_cell = sparse.csr_array(entries, (cells, starts[-1]))
    by_level, weight = by_cell.T, shares[:, None]
    totals = by_level @ weight
    residual, enough = by_level @ (weight * values), TOLERANCE**2 * shares @ values**2
    found, direction, previous = np.zeros_like(residual), np.zeros_like(residual), np.ones_like(enough)
    for _ in range(MOST_STEPS):
        means = residual / np.where(totals > 0, totals, 1)
        size = (residual * means).sum(axis=0)
        if not (is_open := size > enough).any():
            break
        direction = (means + direction * size / previous) * is_open
        change = by_level @ (weight * (by_cell @ direction))
        step = size / np.where(is_open, (direction * change).sum(axis=0), 1)
        found, residual, previous = found + step * direction, residual - step * change, np.where(is_open, size, 1)
    return np.split(found, starts[1:-1])
