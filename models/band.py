"""The Hessian over very many dense terms, from the few rows that have curvature, such as those in the hinge's band.

No diagonal comes near a matrix of such low rank, but Woodbury's identity solves it at the size of those rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from tfx_linear.models.curvature import ROUNDING, Curvature, Hessian, Solve, factor, is_small, product_cost, usual_cost
from tfx_linear.models.objective import Objective

_MAX_CELLS = 4000**2  # Of all outputs' matrices of rows by rows.
_MAX_DENSE_CELLS = 2**26  # Of all outputs' rows.
_CELL_COST = 300  # Less than it is, because an exact step gains more than a rough one.
_LEAST_EXTRA = 1e-8  # Of a term's curvature. The identity divides by what is added to that, and the intercept has none.


class _Root:
    """R, with one output's Hessian = R @ R.T: a row for each term, and a column for each row of the band."""

    def __init__(self, dense: np.ndarray, sparse: csr_array, curvature: np.ndarray) -> None:
        curved = curvature > 0
        scale = np.sqrt(curvature[curved])
        self._dense = np.multiply(dense[curved].T, scale, order="C")
        self._sparse = csr_array(sparse[curved].T @ diags_array(scale))
        self._diagonal = np.concatenate([np.einsum("ij,ij->i", self._dense, self._dense), (self._sparse**2).sum(1)])

    def times(self, vector: np.ndarray) -> np.ndarray:
        return _times(self._dense, self._sparse, _transposed_times(self._dense, self._sparse, vector))

    def solver(self, extra: np.ndarray, free: np.ndarray) -> Solve:
        extra = np.maximum(extra, _LEAST_EXTRA * self._diagonal)
        kept = free & (extra > 0)
        inverse, (is_dense, is_sparse) = 1 / extra[kept], np.split(kept, [len(self._dense)])
        dense, sparse = self._dense[is_dense], self._sparse[is_sparse]
        split, ones = len(dense), np.ones(dense.shape[1])
        matrix = (dense.T * inverse[:split]) @ dense + sparse.T @ diags_array(inverse[split:]) @ sparse
        solve_band = factor(matrix, ones, ones > 0, ROUNDING)

        def solve(values: np.ndarray) -> np.ndarray:
            solution, scaled = np.zeros_like(values), inverse * values[kept]
            by_row = solve_band(_transposed_times(dense, sparse, scaled))
            solution[kept] = scaled - inverse * _times(dense, sparse, by_row)
            return solution

        return solve


@dataclass(kw_only=True)
class BandCurvature(Curvature):
    roots: list[_Root]

    def hessians(self) -> list[Hessian]:
        return [Hessian(root.times, root.solver) for root in self.roots]

    def solver(self, extra: np.ndarray, free: np.ndarray | None = None) -> Solve:
        free = np.ones(extra.shape, bool) if free is None else free
        solves = list(map(_Root.solver, self.roots, extra.T, free.T))
        return lambda values: np.column_stack([solve(column) for solve, column in zip(solves, values.T, strict=True)])


def measure_band(objective: Objective, weights: np.ndarray, products: int) -> Curvature | None:
    """None where the usual measure serves, or costs less even with so many Hessian products."""
    data, passes, terms = objective.data, objective.data.passes, objective.data.passes.layout.terms
    is_wide = terms.dense >= data.rows
    is_worthwhile = terms.dense >= 2 * data.rows if passes.gram_is_whole else is_wide or passes.loss.kinked
    if passes.loss.coupled or not is_worthwhile or is_small(objective):
        return None
    (counts,) = data.total("band_size", weights, *objective.arguments)
    cells, budget = np.sum(counts**2), max(products, is_wide * usual_cost(objective)) * product_cost(objective)
    if cells > min(_MAX_CELLS, budget / (_CELL_COST + terms.dense)) or counts.sum() * terms.dense > _MAX_DENSE_CELLS:
        return None
    dense, entries, curvatures = zip(*data.collect("band_rows", weights, *objective.arguments), strict=True)
    ones = [_ones_at(places, (len(part), terms.sparse)) for places, part in zip(entries, dense, strict=True)]
    parts = np.pad(np.concatenate(dense), [(0, 0), (1, 0)], constant_values=1), vstack(ones, "csr")
    roots, nothing = [_Root(*parts, column) for column in np.concatenate(curvatures).T], np.zeros(0)
    return BandCurvature(nothing, nothing, nothing, joint=False, exact=False, rounding=ROUNDING, cost=0, roots=roots)


def _ones_at(places: np.ndarray, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(places)), tuple(places.T)), shape)


def _times(dense: np.ndarray, sparse: csr_array, by_row: np.ndarray) -> np.ndarray:
    return np.concatenate([dense @ by_row, sparse @ by_row])


def _transposed_times(dense: np.ndarray, sparse: csr_array, by_term: np.ndarray) -> np.ndarray:
    return by_term[: len(dense)] @ dense + by_term[len(dense) :] @ sparse
