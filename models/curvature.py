"""The Hessian of the loss on the host: exact where that is cheap, else an estimate to precondition with."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import get_lapack_funcs

from tfx_linear.models.blocks import WIDE_FROM
from tfx_linear.models.design import Layout
from tfx_linear.models.normal_equations import NormalEquations
from tfx_linear.models.objective import Objective
from tfx_linear.models.threads import in_order

Solve = Callable[[np.ndarray], np.ndarray]

_SMALL_CELLS = 4e6  # Of the largest temporary of the `hessians` pass, where `grams` would be exact too,
_AFFORDABLE_CELLS = 2e7  # and where it would not.
_MAX_JOINT_WEIGHTS = 1000
_GRAM_PRODUCTS = 1.6e9  # Multiplications for one matrix, beyond which its rows are sampled.
_MIN_ROWS_PER_COLUMN = 3
ROUNDING = 1e-13
FLOAT32_ROUNDING = 1e-6


class Hessian(NamedTuple):
    """Of one problem."""

    times: Callable[[np.ndarray], np.ndarray]
    solver: Callable[[np.ndarray, np.ndarray], Solve]  # Given what is added to its diagonal, and the free weights.


@dataclass
class Curvature:
    matrices: np.ndarray  # [count, size, size]: one per output, one for all outputs to share, or a joint one
    columns: np.ndarray  # [size]: those that the matrices cover
    diagonal: np.ndarray  # [any, outputs]: of the last columns, which include all that the matrices lack
    joint: bool  # Whether the one matrix is over all weights, flattened.
    exact: bool
    rounding: float  # The relative error of a cell.
    cost: float  # Of measuring it, in Hessian products.
    equations: NormalEquations | None = None
    spent: int = 0  # The Hessian products that it has preconditioned.
    _factored: tuple[np.ndarray, Solve] | None = None

    @property
    def gives_rough_steps(self) -> bool:
        """Whether it is an estimate over all columns, with which conjugate gradients stop after a few products."""
        return not self.exact and len(self.matrices) > 0 and not len(self.diagonal)

    def hessians(self) -> list[Hessian]:
        return [Hessian(matrix.dot, partial(factor, matrix, rounding=self.rounding)) for matrix in self.matrices]

    def kept_solver(self, extra: np.ndarray, exact: bool) -> Solve:
        """Like `solver`, but factored anew only when `extra` has moved: at all if `exact`, and else far."""
        if self._factored:
            old, solve = self._factored
            if np.array_equal(old, extra) if exact else old.sum() / 5 <= extra.sum() <= old.sum() * 2:
                return solve
        self._factored = extra, self.solver(extra)
        return self._factored[1]

    def solver(self, extra: np.ndarray, free: np.ndarray | None = None) -> Solve:
        """Solves (matrix + diag(extra)) x = b over the free weights. All of these are shaped as weights."""
        free = np.ones(extra.shape, bool) if free is None else free
        if self.joint:
            solve = factor(self.matrices[0], extra.ravel(), free.ravel(), self.rounding)
            return lambda values: solve(values.ravel()).reshape(values.shape)
        diagonal = np.pad(self.diagonal, [(len(extra) - len(self.diagonal), 0), (0, 0)]) + extra
        inverse = np.divide(free, diagonal, out=np.zeros_like(diagonal), where=diagonal > 0)
        columns = self.columns
        head = self._head_solver(extra[columns], free[columns])

        def solve_parts(values: np.ndarray) -> np.ndarray:
            solution = inverse * values
            solution[columns] = head(values[columns])
            return solution

        return solve_parts

    def _head_solver(self, extra: np.ndarray, free: np.ndarray) -> Solve:
        if len(self.matrices) == 1:
            solve = factor(self.matrices[0], extra.mean(axis=1), free.any(axis=1), self.rounding)
            return lambda values: free * solve(free * values)
        each = in_order if len(extra) >= WIDE_FROM else map
        solves = list(
            each(lambda k: factor(self.matrices[k], extra[:, k], free[:, k], self.rounding), range(extra.shape[1]))
        )
        return lambda values: np.column_stack([solve(column) for solve, column in zip(solves, values.T, strict=True)])


def measure(objective: Objective, weights: np.ndarray, every_row: bool = False) -> Curvature:
    if is_small(objective):
        return _whole(objective, weights)
    passes, rows = objective.data.passes, objective.data.rows
    columns, dense = len(passes.gram_columns), passes.gram_dense
    sampled = rows if every_row else _sampled_rows(objective)
    # An estimate from a sample needs no more than float32, if the penalty hides its rounding.
    is_hidden = objective.penalty.l2 >= FLOAT32_ROUNDING * objective.sample.mean_squares.max()
    single = passes.layout.dense_type == "float32" or (sampled < rows and dense > WIDE_FROM and is_hidden)
    grams, mixed, pairs, diagonal, chanced, products = objective.data.total(
        "float32_grams" if single else "grams", sampled / rows, weights, *objective.arguments
    )
    if columns > dense:
        grams = _assemble(passes.gram_layout, grams, mixed, pairs)
    elif single:
        grams = grams.astype(np.float32, copy=False)  # The sums of several workers come as float64.
    complete = not (chanced or len(diagonal) or passes.loss.coupled or len(grams) < passes.outputs)
    # The hinge's curvature is a rough guide at best, so float32 does it no harm.
    exact = complete and (passes.loss.kinked or not single)
    label_square = objective.sample.label_square
    return Curvature(
        grams,
        passes.gram_columns,
        diagonal,
        joint=False,
        exact=exact,
        rounding=FLOAT32_ROUNDING if single else ROUNDING,
        cost=usual_cost(objective),
        equations=NormalEquations(grams[0], products, label_square) if exact and passes.loss.quadratic else None,
    )


def rounding_of(objective: Objective) -> float:
    """The relative error of a sum over the rows."""
    return FLOAT32_ROUNDING if objective.data.passes.layout.dense_type == "float32" else ROUNDING


def _sampled_rows(objective: Objective) -> float:
    passes = objective.data.passes
    enough = max(_GRAM_PRODUCTS / passes.gram_dense**2, _MIN_ROWS_PER_COLUMN * len(passes.gram_columns))
    return min(objective.data.rows, enough)


def is_small(objective: Objective) -> bool:
    """Whether the whole Hessian is best found from the design matrix written out."""
    passes = objective.data.passes
    width, coupled = passes.layout.width, passes.loss.coupled
    cells = objective.data.rows * width * passes.outputs ** (2 if coupled else 1)
    limit = _AFFORDABLE_CELLS if coupled or passes.layout.has_words else _SMALL_CELLS
    return cells <= limit and cells * width <= 100 * limit and width * passes.outputs**coupled <= _MAX_JOINT_WEIGHTS


def factor(matrix: np.ndarray, extra: np.ndarray, free: np.ndarray, rounding: float) -> Solve:
    """Cholesky's method on the free rows and columns, scaled to a unit diagonal. Other weights get 0."""
    diagonal = matrix.diagonal() + extra
    kept = np.flatnonzero(free & (diagonal > 0))
    if not len(kept):
        return np.zeros_like
    scale = (diagonal[kept] ** -0.5).astype(matrix.dtype)
    lower = _cholesky(matrix if len(kept) == len(matrix) else matrix[kept][:, kept], scale, rounding)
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


def _cholesky(matrix: np.ndarray, scale: np.ndarray, jitter: float) -> np.ndarray:
    """Duplicated columns make the matrix singular, and rounding can then make it indefinite."""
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


def _assemble(layout: Layout, dense: np.ndarray, mixed: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    split = 1 + layout.terms.dense
    grams = np.zeros((len(dense), layout.width, layout.width))
    grams[:, :split, :split] = dense
    grams[:, split:, :split], grams[:, :split, split:] = mixed, mixed.transpose(0, 2, 1)
    sparse, terms = grams[:, split:, split:], np.arange(layout.terms.sparse)
    sparse[:, terms, terms] = mixed[:, :, 0]
    for pair in layout.slot_pairs:
        left, right = (layout.slots[slot] for slot in pair)
        cells, pairs = np.split(pairs, [len(left) * len(right)], axis=1)
        cells = cells.reshape(-1, len(left), len(right))
        sparse[:, left.start : left.stop, right.start : right.stop] += cells
        sparse[:, right.start : right.stop, left.start : left.stop] += cells.transpose(0, 2, 1)
    return grams


def _whole(objective: Objective, weights: np.ndarray) -> Curvature:
    (matrices,) = objective.data.total("hessians", weights, *objective.arguments)
    width, outputs = weights.shape
    joint = objective.data.passes.loss.coupled
    if joint:
        matrices = matrices.reshape(outputs, outputs, width, width).transpose(2, 0, 3, 1).reshape(1, weights.size, -1)
    return Curvature(matrices, np.arange(width), np.zeros((0, outputs)), joint, exact=True, rounding=ROUNDING, cost=0)


def usual_cost(objective: Objective) -> float:
    """Of `measure`, in Hessian products. It is counted, not timed, so that a fit takes the same steps every time."""
    passes, rows = objective.data.passes, objective.data.rows
    dense, paired = passes.gram_dense, len(passes.gram_layout.slots)
    one_matrix = (
        _sampled_rows(objective) * dense**2 + rows * paired * (paired + dense / 4) * 40 + len(passes.gram_columns) ** 3
    )
    return 1 + passes.gram_count * one_matrix / product_cost(objective)


def product_cost(objective: Objective) -> float:
    """Of one Hessian product, in multiplications within a matrix product."""
    passes, slots = objective.data.passes, len(objective.data.passes.layout.slots)
    per_row = passes.gram_dense * (60 + 6 * passes.outputs) + 300 * slots + 1000 * passes.outputs
    return objective.data.rows * per_row + 3e7
