"""A preconditioner for many smooth terms: each block on its own, plus one joint solve over their best determined modes.

Terms that share a column, or whose columns go together, can undo each other's effects at no cost but the penalty's.
Blocks alone do not see those directions, and conjugate gradients would take thousands of passes to find them.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import block_diag, eigh

from tfx_linear.models.design.block_layout import FLOAT32_ROUNDING
from tfx_linear.models.objective import Objective
from tfx_linear.models.penalty import Penalty
from tfx_linear.models.solvers.curvature import Curvature, DenseHessian, Solve, collected_rows
from tfx_linear.models.spectral import SpectralMatrix

MOST_MODES = 1500  # Beside the dense terms.
SAMPLED_ROWS = 12_000
_DETERMINED = 2.0  # The loss's curvature over the penalty's. Below it, a mode's own block is near enough.


@dataclass
class TwoLevelCurvature(Curvature):
    plain: np.ndarray = field(kw_only=True)  # The columns that are modes themselves.
    modes: dict[slice, np.ndarray] = field(kw_only=True)  # Of each block with a matrix: [columns, modes].
    gram: np.ndarray = field(kw_only=True)  # The Hessian over all those, averaged over the outputs.

    def solver(self, penalty: Penalty, extra: np.ndarray, free: np.ndarray) -> Solve:
        """The sum of the two levels' inverses."""
        blocks, mean_extra = super().solver(penalty, extra, free), extra.mean(axis=1, keepdims=True)
        parts = [
            modes.T @ (mean_extra[span] * modes + (penalty.matrices[span] @ modes if span in penalty.matrices else 0))
            for span, modes in self.modes.items()
        ]
        matrix = self.gram + block_diag(np.diag(mean_extra[self.plain, 0]), *parts)
        is_free = np.r_[free[self.plain].any(axis=1), np.ones(len(matrix) - len(self.plain), bool)]
        joint = DenseHessian(matrix, FLOAT32_ROUNDING).solver(np.zeros(len(matrix)), is_free)
        ends = np.cumsum([len(self.plain), *map(len, parts)])[:-1]

        def solve(values: np.ndarray) -> np.ndarray:
            values, solution = free * values, np.zeros_like(values)
            projected = [values[self.plain], *(modes.T @ values[span] for span, modes in self.modes.items())]
            solution[self.plain], *sizes = np.split(joint(np.concatenate(projected)), ends)
            for (span, modes), size in zip(self.modes.items(), sizes, strict=True):
                solution[span] += modes @ size
            return blocks(values) + free * solution

        return solve


def two_level_curvature(objective: Objective, weights: np.ndarray, cost: float) -> Curvature:
    penalty, split = objective.penalty, 1 + objective.layout.dense
    (diagonal,) = objective.total("diagonal", weights)
    share = min(max(SAMPLED_ROWS, 3 * split) / objective.data.rows, 1.0)
    dense, sparse, curvature = collected_rows(objective, "sampled_rows", share, weights)
    root = np.sqrt(curvature)
    dense = root * dense
    own = np.r_[np.sum(dense**2, axis=0), diagonal.mean(axis=1)]

    candidates = {
        span: _modes(matrix, own[span], penalty.ridge[span, 0])
        for span, matrix in penalty.matrices.items()
        if span.start >= split
    }
    ratios = own / np.maximum(penalty.ridge[:, 0], 1e-12 * own[0] + 1e-300)
    for span in (slice(split), *candidates):
        ratios[span] = 0
    every = np.sort(np.concatenate([ratios, *(its for its, _ in candidates.values())]))
    least = max(every[-MOST_MODES - 1 :][0], _DETERMINED)
    columns = np.flatnonzero(ratios > least)
    modes = {span: vectors(its > least) for span, (its, vectors) in candidates.items() if np.any(its > least)}

    sparse = sparse.multiply(root).tocsc()
    parts = [sparse[:, span.start - split : span.stop - split] @ its for span, its in modes.items()]
    parts = [dense, sparse[:, columns - split].toarray(), *parts]
    # Scaled by columns, so that float32 holds any label's curvature.
    sizes = np.sqrt(np.concatenate([own[:split], own[columns], *(own[span] @ its**2 for span, its in modes.items())]))
    scaled, start = np.empty((len(dense), len(sizes)), np.float32), 0
    for part in parts:
        place = slice(start, start := start + part.shape[1])
        np.divide(part, np.where(sizes[place] > 0, sizes[place], 1), out=scaled[:, place], casting="same_kind")
    gram = (scaled.T @ scaled).astype(np.float64)
    np.fill_diagonal(gram, np.maximum(gram.diagonal(), 1))  # The sample may lack a rare level's rows.
    gram *= np.outer(sizes, sizes)
    first, plain = [DenseHessian(dense.T @ dense)], np.r_[np.arange(split), columns]
    return TwoLevelCurvature(first, np.arange(split), diagonal, False, cost=cost, plain=plain, modes=modes, gram=gram)


def _modes(matrix: np.ndarray | SpectralMatrix, own: np.ndarray, ridge: np.ndarray) -> tuple[np.ndarray, Solve]:
    """Each mode's curvature of the loss over that of the penalty, and a function from a mask of them to the modes."""
    if isinstance(matrix, np.ndarray):
        # As own / (own + penalty), which stays finite where a mode has no penalty.
        whole = matrix + np.diag(own + ridge + 1e-12 * (own + matrix.diagonal()).max())
        shares, vectors = eigh(np.diag(own), whole)
        return shares / np.maximum(1 - shares, 1e-12), lambda chosen: vectors[:, chosen]
    basis = matrix.basis

    def products(chosen: np.ndarray) -> np.ndarray:
        down, across = np.nonzero(chosen.reshape(matrix.spectrum.shape))
        return (basis.left[:, None, down] * basis.right[None, :, across]).reshape(len(own), -1)

    return (basis.diagonal(basis.as_grid(own[:, None])) / matrix.spectrum).ravel(), products
