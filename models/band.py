"""The hinge's Hessian over very many dense terms, from the few rows in its band.

No diagonal comes near a matrix of such low rank, but Woodbury's identity solves it at the size of those rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from tfx_linear.models.curvature import Curvature, Solve, factor, is_small, product_cost
from tfx_linear.models.objective import Objective

_MAX_CELLS = 4000**2  # Of all outputs' matrices of rows by rows.
_CELL_COST = 300  # Less than it is, because an exact step gains more than a rough one.
_LEAST_EXTRA = 1e-8  # Of a term's curvature. The identity divides by what is added to that, and the intercept has none.


class _Root(NamedTuple):
    """R with Hessian = R.T @ R, in two parts."""

    dense: np.ndarray  # With the intercept.
    sparse: csr_array


@dataclass(kw_only=True)
class BandCurvature(Curvature):
    roots: list[_Root]  # Per output.

    def solver(self, extra: np.ndarray, free: np.ndarray | None = None) -> Solve:
        free = np.ones(extra.shape, bool) if free is None else free
        solves = list(map(self._woodbury, self.roots, extra.T, free.T))
        return lambda values: np.column_stack([solve(column) for solve, column in zip(solves, values.T, strict=True)])

    def _woodbury(self, root: _Root, extra: np.ndarray, free: np.ndarray) -> Solve:
        (rows, split), (dense, sparse) = root.dense.shape, root
        extra = np.maximum(extra, _LEAST_EXTRA * np.concatenate([(part**2).sum(axis=0) for part in root]))
        inverse = np.divide(free, extra, out=np.zeros_like(extra), where=extra > 0)
        matrix = (dense * inverse[:split]) @ dense.T + sparse @ diags_array(inverse[split:]) @ sparse.T
        solve_rows = factor(matrix, np.ones(rows), np.ones(rows, bool), self.rounding)

        def solve(values: np.ndarray) -> np.ndarray:
            scaled = inverse * values
            by_row = solve_rows(dense @ scaled[:split] + sparse @ scaled[split:])
            return scaled - inverse * np.concatenate([by_row @ part for part in root])

        return solve


def measure_band(objective: Objective, weights: np.ndarray, products: int) -> Curvature | None:
    """None where the usual measure serves, or where the band would cost more than so many Hessian products."""
    data, terms = objective.data, objective.data.passes.layout.terms
    if not data.passes.loss.kinked or data.passes.gram_is_whole or is_small(objective):
        return None
    (counts,) = data.total("band_size", weights, *objective.arguments)
    cells = np.sum(counts**2)
    is_too_large = cells > _MAX_CELLS or counts.sum() * terms.dense > 2 * _MAX_CELLS
    if is_too_large or cells * (_CELL_COST + terms.dense) > products * product_cost(objective):
        return None
    dense, entries, curvatures = zip(*data.collect("band_rows", weights, *objective.arguments), strict=True)
    matrix = np.pad(np.concatenate(dense), [(0, 0), (1, 0)], constant_values=1)
    ones = vstack(
        [_ones_at(places, (len(part), terms.sparse)) for places, part in zip(entries, dense, strict=True)], "csr"
    )
    roots = [_root(matrix, ones, column) for column in np.concatenate(curvatures).T]
    nothing = np.zeros(0)
    return BandCurvature(nothing, nothing, nothing, joint=False, exact=False, rounding=1e-13, cost=0, roots=roots)


def _ones_at(places: np.ndarray, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(places)), tuple(places.T)), shape)


def _root(dense: np.ndarray, sparse: csr_array, curvature: np.ndarray) -> _Root:
    curved = curvature > 0
    scale = np.sqrt(curvature[curved])
    return _Root(scale[:, None] * dense[curved], diags_array(scale) @ sparse[curved])
