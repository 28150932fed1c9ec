"""The hinge's Hessian over very many terms, from the few rows in its band.

No diagonal comes near a matrix of such low rank, but Woodbury's identity solves it at the size of those rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tfx_linear.models.curvature import Curvature, Solve, factor, is_small, product_cost
from tfx_linear.models.objective import Objective

_MAX_CELLS = 4000**2  # Of all outputs' matrices of rows by rows.
_CELL_COST = 300  # Less than it is, because an exact step gains more than a rough one.
_LEAST_EXTRA = 1e-8  # Of a term's curvature. The identity divides by what is added to that, and the intercept has none.


@dataclass(kw_only=True)
class BandCurvature(Curvature):
    roots: list[sparse.csr_array]  # Per output, R with Hessian = R.T @ R.

    def solver(self, extra: np.ndarray, free: np.ndarray | None = None) -> Solve:
        free = np.ones(extra.shape, bool) if free is None else free
        solves = list(map(self._woodbury, self.roots, extra.T, free.T))
        return lambda values: np.column_stack([solve(column) for solve, column in zip(solves, values.T, strict=True)])

    def _woodbury(self, root: sparse.csr_array, extra: np.ndarray, free: np.ndarray) -> Solve:
        extra = np.maximum(extra, _LEAST_EXTRA * root.power(2).sum(axis=0))
        inverse = np.divide(free, extra, out=np.zeros_like(extra), where=extra > 0)
        scaled, ones = root @ sparse.diags_array(inverse), np.ones(root.shape[0])
        solve = factor((scaled @ root.T).toarray(), ones, ones > 0, self.rounding)
        return lambda values: inverse * values - solve(scaled @ values) @ scaled


def measure_band(objective: Objective, weights: np.ndarray, products: int) -> Curvature | None:
    """None where the usual measure serves, or where the band would cost more than so many Hessian products."""
    data, layout = objective.data, objective.data.passes.layout
    if not data.passes.loss.kinked or data.passes.gram_is_whole or is_small(objective):
        return None
    (counts,) = data.total("band_size", weights, *objective.arguments)
    # Sparse products of dense rows are slow, so those count too.
    cells = np.sum(counts**2) * (1 + layout.terms.dense / 10)
    if cells > min(products * product_cost(objective) / _CELL_COST, _MAX_CELLS):
        return None
    parts = data.collect("band_rows", weights, *objective.arguments)
    matrix = sparse.vstack([_as_matrix(dense, entries, layout.terms.sparse) for dense, entries, _ in parts], "csr")
    curvatures = np.concatenate([curvature for _, _, curvature in parts]).T
    roots = [sparse.diags_array(np.sqrt(column[column > 0])) @ matrix[column > 0] for column in curvatures]
    nothing = np.zeros(0)
    return BandCurvature(nothing, nothing, nothing, joint=False, exact=False, rounding=1e-13, cost=0, roots=roots)


def _as_matrix(dense: np.ndarray, entries: np.ndarray, terms: int) -> sparse.csr_array:
    ones = sparse.coo_array((np.ones(len(entries)), tuple(entries.T)), (len(dense), terms))
    return sparse.hstack([sparse.coo_array(np.column_stack([np.ones(len(dense)), dense])), ones], "csr")
