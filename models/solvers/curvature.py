"""The Hessian of the loss on the host: exact where that is cheap, else an estimate to precondition with."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import get_lapack_funcs
from scipy.sparse import csr_array, diags_array, vstack

from tfx_linear.models.arrays import ratio_or_zero
from tfx_linear.models.design.block_layout import FLOAT32_ROUNDING, ROUNDING, BlockLayout
from tfx_linear.models.design.block_store import THREADS
from tfx_linear.models.design.blocks import WIDE_FROM
from tfx_linear.models.objective import NormalEquations, Objective
from tfx_linear.models.penalty import Penalty
from tfx_linear.models.spectral import SpectralMatrix

Solve = Callable[[np.ndarray], np.ndarray]
type Hessian = DenseHessian | LowRankHessian  # H, of one problem.

_MOST_MEAN = 0.99  # So that a word which is in every row keeps some curvature.
_LEAST_EXTRA = 1e-8  # Of a term's curvature. Woodbury's identity divides by the extra, and the intercept has none.


@dataclass(frozen=True)
class DenseHessian:
    matrix: np.ndarray
    rounding: float = ROUNDING  # The relative error of a cell.

    def times(self, vector: np.ndarray) -> np.ndarray:
        return self.matrix @ vector

    def solver(self, extra: np.ndarray, free: np.ndarray) -> Solve:
        """Solves (H + diag(extra)) x = b over the free weights, for one b or several. The other weights get 0."""
        matrix, diagonal = self.matrix, self.matrix.diagonal() + extra
        if np.isnan(diagonal).any():  # Else those weights would stay, and the fit would seem to have converged.
            raise FloatingPointError("the loss's curvature is negative or not a number")
        kept = np.flatnonzero(free & (diagonal > 0))
        if not len(kept):
            return np.zeros_like
        scale = (diagonal[kept] ** -0.5).astype(matrix.dtype)
        lower = _cholesky(matrix if len(kept) == len(matrix) else matrix[kept][:, kept], scale, self.rounding)
        potrs = get_lapack_funcs("potrs", [lower])

        def solve(values: np.ndarray) -> np.ndarray:
            solution = np.zeros_like(values)
            factors = scale if values.ndim == 1 else scale[:, None]
            scaled = factors * values[kept]
            # The values have the label's scale, which float32 may not reach. A power of two changes no digit.
            unit = 2.0 ** math.frexp(np.abs(scaled).max())[1]
            solution[kept] = factors * potrs(lower, scaled / unit, lower=True)[0]
            solution *= unit
            return solution

        return solve


@dataclass(frozen=True)
class LowRankHessian:
    """R R', where R = [dense; sparse] has a row for each term, and a column for each of the few rows with curvature."""

    dense: np.ndarray
    sparse: csr_array

    def times(self, vector: np.ndarray) -> np.ndarray:
        return self._to_terms(self._to_rows(vector))

    def solver(self, extra: np.ndarray, free: np.ndarray) -> Solve:
        """The same, by Woodbury's identity: (E + R R')^-1 = E^-1 - E^-1 R (I + R' E^-1 R)^-1 R' E^-1."""
        extra = np.maximum(extra, _LEAST_EXTRA * self._diagonal)
        kept = free & (extra > 0)
        inverse, (is_dense, is_sparse) = 1 / extra[kept], np.split(kept, [len(self.dense)])
        dense, sparse = self.dense[is_dense], self.sparse[is_sparse]
        root, split, ones = LowRankHessian(dense, sparse), len(dense), np.ones(dense.shape[1])
        matrix = (dense.T * inverse[:split]) @ dense + sparse.T @ diags_array(inverse[split:]) @ sparse
        solve_rows = DenseHessian(matrix).solver(ones, ones > 0)

        def solve(values: np.ndarray) -> np.ndarray:
            solution, scaled = np.zeros_like(values), inverse * values[kept]
            solution[kept] = scaled - inverse * root._to_terms(solve_rows(root._to_rows(scaled)))
            return solution

        return solve

    @cached_property
    def _diagonal(self) -> np.ndarray:
        return np.concatenate([np.einsum("ij,ij->i", self.dense, self.dense), (self.sparse**2).sum(1)])

    def _to_rows(self, vector: np.ndarray) -> np.ndarray:
        return vector[: len(self.dense)] @ self.dense + vector[len(self.dense) :] @ self.sparse

    def _to_terms(self, vector: np.ndarray) -> np.ndarray:
        return np.concatenate([self.dense @ vector, self.sparse @ vector])


@dataclass
class Curvature:
    hessians: Sequence[Hessian]  # One per output, one for all outputs to share, or a joint one.
    columns: np.ndarray  # Those that the Hessians cover.
    diagonal: np.ndarray  # [any, outputs]: of the last columns, which include all that the Hessians lack
    exact: bool
    joint: bool = False  # Whether the one Hessian is over all weights, flattened.
    cost: float = 0  # Of measuring it, in Hessian products.
    equations: NormalEquations | None = None
    means: np.ndarray | float = 0  # Shaped as weights: of the sparse terms that the Hessians lack, by the curvature.
    spent: int = 0  # The Hessian products that it has preconditioned.
    _kept: tuple[Penalty, np.ndarray, Solve] | None = None

    @property
    def first(self) -> DenseHessian | None:
        """None where the Hessians are of low rank."""
        return self.hessians[0] if isinstance(self.hessians[0], DenseHessian) else None

    @property
    def method(self) -> str:
        return "cholesky" if self.exact else "conjugate gradients" if self.first else "woodbury"

    def with_matrices(self, penalty: Penalty) -> Sequence[Hessian]:
        """The Hessians plus the penalty's matrices. Its ridge is left to the `extra` of each solver."""
        if not penalty.matrices:
            return self.hessians
        dense = [one for one in self.hessians if isinstance(one, DenseHessian)]
        assert dense, "Woodbury's identity needs a diagonal penalty"
        added = np.kron(penalty.matrix_over(self.columns), np.eye(self.diagonal.shape[1] if self.joint else 1))
        return [DenseHessian(one.matrix + added, one.rounding) for one in dense]

    def kept_solver(self, penalty: Penalty, extra: np.ndarray, exact: bool) -> Solve:
        """Like `solver`, but factored anew only when `extra` has moved: at all if `exact`, and else far."""
        if self._kept:
            old_penalty, old, solve = self._kept
            is_near = np.array_equal(old, extra) if exact else old.sum() / 5 <= extra.sum() <= old.sum() * 2
            if is_near and (penalty is old_penalty or not (penalty.matrices or old_penalty.matrices)):
                return solve
        self._kept = penalty, extra, self.solver(penalty, extra, np.ones(extra.shape, bool))
        return self._kept[2]

    def solver(self, penalty: Penalty, extra: np.ndarray, free: np.ndarray) -> Solve:
        """Solves (H + the penalty's matrices + diag(extra)) x = b over the free weights. All are shaped as weights."""
        hessians = self.with_matrices(penalty)
        if self.joint:
            solve = hessians[0].solver(extra.ravel(), free.ravel())
            return lambda values: solve(values.ravel()).reshape(values.shape)
        diagonal = np.pad(self.diagonal, [(len(extra) - len(self.diagonal), 0), (0, 0)])
        means = np.broadcast_to(self.means, diagonal.shape)  # Centred, a common word is no longer nearly the intercept.
        stiffness = diagonal * (1 - means) + extra
        inverse = ratio_or_zero(free, stiffness)
        covered, apart = free.copy(), []
        for span, matrix in penalty.matrices.items():
            # A diagonal would make the smooth shapes of a difference penalty look as stiff as the rough ones.
            if self.first and not np.isin(np.r_[span], self.columns).all():
                diagonal[self.columns], covered[span] = self.first.matrix.diagonal()[:, None], False
                apart.append((span, block_solver(matrix, diagonal[span], extra[span], free[span])))
        parts: list = [(self.columns, _by_output(hessians, extra[self.columns], covered[self.columns])), *apart]

        def solve_parts(values: np.ndarray) -> np.ndarray:
            solution = inverse * (values - means * values[0])
            for columns, solve in parts:
                solution[columns] = solve(values[columns])
            solution[0] -= np.einsum("ij,ij->j", means, solution)
            return solution

        return solve_parts


def whole_curvature(objective: Objective, weights: np.ndarray) -> Curvature:
    """From the design matrix written out."""
    (matrices,), (width, outputs), joint = objective.total("hessians", weights), weights.shape, objective.loss.coupled
    if joint:
        matrices = matrices.reshape(outputs, outputs, width, width).transpose(2, 0, 3, 1).reshape(1, weights.size, -1)
    return Curvature(list(map(DenseHessian, matrices)), np.arange(width), weights[:0], exact=True, joint=joint)


def gram_curvature(objective: Objective, weights: np.ndarray, share: float, single: bool, cost: float) -> Curvature:
    """From about a `share` of the rows, and in float32 if `single`."""
    layout, loss, name = objective.layout, objective.loss, "float32_grams" if single else "grams"
    grams, mixed, pairs, diagonal, chanced, products = objective.total(name, share, weights)
    if len(layout.gram_columns) > layout.gram_dense:
        grams = _assemble(layout.gram_layout, grams, mixed, pairs)
    elif single:
        grams = grams.astype(np.float32, copy=False)  # The sums of several workers come as float64.
    complete = not (chanced or len(diagonal) or loss.coupled or len(grams) < objective.outputs)
    # The hinge's curvature is a rough guide at best, so float32 does it no harm.
    exact = complete and (loss.kinked or not single)
    hessians = [DenseHessian(gram, FLOAT32_ROUNDING if single else ROUNDING) for gram in grams]
    equations = NormalEquations(grams[0], products, objective.subset.label_square) if exact and loss.quadratic else None
    means = _sparse_means(layout, diagonal, grams[:, 0, 0]) if len(diagonal) and not objective.penalty.matrices else 0
    return Curvature(hessians, layout.gram_columns, diagonal, exact, cost=cost, equations=equations, means=means)


def _sparse_means(layout: BlockLayout, diagonal: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """A term of 0 and 1 is its own square, so its diagonal cell is also its product with the intercept."""
    means = np.zeros((layout.width, diagonal.shape[1]))
    np.divide(diagonal[len(diagonal) - layout.sparse :], totals, out=means[1 + layout.dense :], where=totals > 0)
    means[layout.gram_columns] = 0
    return np.minimum(means, _MOST_MEAN)


def summed_gram(objective: Objective, name: str, weights: np.ndarray) -> np.ndarray:
    """The matrix over all columns, from a pass that gives it whole or in parts."""
    grams, mixed, pairs = objective.total(name, weights)
    is_whole = grams.shape[1] == objective.layout.width
    return (grams if is_whole else _assemble(objective.layout, grams, mixed, pairs))[0]


def low_rank_curvature(objective: Objective, weights: np.ndarray) -> Curvature:
    """From the rows that have curvature, such as those near a hinge's kink. No diagonal comes near such a matrix."""
    dense, sparse, curvatures = collected_rows(objective, "curved_rows", weights)
    hessians = []
    for curvature in curvatures.T:
        curved, scale = curvature > 0, np.sqrt(curvature[curvature > 0])
        root = np.multiply(dense[curved].T, scale, order="C"), csr_array(sparse[curved].T @ diags_array(scale))
        hessians.append(LowRankHessian(*root))
    return Curvature(hessians, np.arange(len(weights)), weights[:0], exact=False)


def collected_rows(objective: Objective, name: str, *arguments: Any) -> tuple[np.ndarray, csr_array, np.ndarray]:
    """Those that the named pass chooses: 1 and the dense terms, the sparse terms, and the pass's values."""
    blocks, width = objective.data.collect(name, *arguments, objective.settings), objective.layout.sparse
    sparse = [
        csr_array((np.ones(len(terms)), terms, splits), (len(dense), width)) if width else csr_array((len(dense), 0))
        for dense, terms, splits, _ in blocks
    ]
    dense = np.pad(np.concatenate([block[0] for block in blocks]), [(0, 0), (1, 0)], constant_values=1)
    return dense, vstack(sparse, "csr"), np.concatenate([block[3] for block in blocks])


def block_solver(
    matrix: np.ndarray | SpectralMatrix, diagonal: np.ndarray, extra: np.ndarray, free: np.ndarray
) -> Solve:
    if isinstance(matrix, np.ndarray):
        return _by_output([DenseHessian(matrix + np.diag(diagonal.mean(axis=1)))], extra, free)
    solve = matrix.rough_solver(diagonal + extra)
    return lambda values: free * solve(free * values)


def _by_output(hessians: Sequence[Hessian], extra: np.ndarray, free: np.ndarray) -> Solve:
    if len(hessians) < extra.shape[1]:
        solve = hessians[0].solver(extra.mean(axis=1), free.any(axis=1))
        return lambda values: free * solve(free * values)
    each = THREADS.in_order if len(extra) >= WIDE_FROM and len(hessians) > 1 else map
    solves = list(each(lambda k: hessians[k].solver(extra[:, k], free[:, k]), range(len(hessians))))
    return lambda values: np.column_stack([solve(column) for solve, column in zip(solves, values.T, strict=True)])


def _cholesky(matrix: np.ndarray, scale: np.ndarray, jitter: float) -> np.ndarray:
    """Scaled to a unit diagonal. Duplicated columns make it singular, and rounding can then make it indefinite."""
    while True:
        scaled = matrix * scale
        scaled *= scale[:, None]
        np.fill_diagonal(scaled, 1 + jitter)
        lower, failed = get_lapack_funcs("potrf", [scaled])(scaled.T, lower=True, clean=False, overwrite_a=True)
        if not failed:
            return lower
        if jitter > len(matrix):
            raise FloatingPointError("the curvature is not finite")
        jitter *= 30


def _assemble(layout: BlockLayout, dense: np.ndarray, mixed: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    split = 1 + layout.dense
    grams = np.zeros((len(dense), layout.width, layout.width))
    grams[:, :split, :split] = dense
    grams[:, split:, :split], grams[:, :split, split:] = mixed, mixed.transpose(0, 2, 1)
    sparse, terms = grams[:, split:, split:], np.arange(layout.sparse)
    sparse[:, terms, terms] = mixed[:, :, 0]
    for pair in layout.slot_pairs:
        left, right = (layout.slots[slot] for slot in pair)
        size = len(left) * len(right)
        cells, pairs = pairs[:, :size].reshape(-1, len(left), len(right)), pairs[:, size:]
        sparse[:, left.start : left.stop, right.start : right.stop] += cells
        sparse[:, right.start : right.stop, left.start : left.stop] += cells.transpose(0, 2, 1)
    return grams
