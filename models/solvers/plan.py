"""Which method a problem gets, and how far it is taken. Costs are counted, not timed, so a fit always goes one way."""

from dataclasses import replace

import numpy as np

from tfx_linear.models.design.block_layout import FLOAT32_ROUNDING
from tfx_linear.models.design.blocks import WIDE_FROM
from tfx_linear.models.design.dataset import SUBSAMPLE_STRIDE, Subset
from tfx_linear.models.duals import DUALS
from tfx_linear.models.objective import WIDEST_SMOOTHING, Objective, Point
from tfx_linear.models.solvers.collinearity import UNRESOLVED, unresolved_directions
from tfx_linear.models.solvers.curvature import Curvature, gram_curvature, low_rank_curvature, whole_curvature
from tfx_linear.models.solvers.duality_gap import duality_gap, residual_duality_gap
from tfx_linear.models.solvers.two_level import MOST_MODES, SAMPLED_ROWS, two_level_curvature

_MANY_SPARSE_FOR_HINGE = 500
_MOST_DENSE = 1500  # Each round of the primal-dual method needs their Gram matrix for each output,
_MOST_DENSE_WITH_L1 = 1000  # and with `l1` each step is a lasso over them.
_MOST_DENSE_FOR_TEXT_HINGES = 4000  # Newton's method is so slow on these that only memory counts.
SMALL_CELLS = 4e6  # Of the largest temporary of the `hessians` pass, where `grams` would be exact too,
_AFFORDABLE_CELLS = 2e7  # and where it would not.
_MAX_JOINT_WEIGHTS = 1000
_GRAM_PRODUCTS = 1.6e9  # Multiplications for one matrix, beyond which its rows are sampled.
_MIN_ROWS_PER_COLUMN = 3
_AMPLE_ROWS_PER_COLUMN = 16
_MAX_LOW_RANK_CELLS = 4000**2  # Of all outputs' matrices of rows by rows.
_MAX_LOW_RANK_DENSE_CELLS = 2**26  # Of all outputs' rows.
_LOW_RANK_CELL_COST = 300  # Less than it is, because an exact step gains more than a rough one.
_MAX_NEWTON_STEPS = 500
_SUBSAMPLE_ROWS_PER_WEIGHT = 50


def uses_primal_dual(objective: Objective) -> bool:
    """Or else Newton's method. Among many sparse terms its steps are dear, and each kink cuts them short."""
    layout, loss, has_l1 = objective.layout, objective.loss, objective.penalty.has_l1
    has_many_sparse = not layout.gram_is_whole or (loss.kinked and layout.sparse >= _MANY_SPARSE_FOR_HINGE)
    most = _MOST_DENSE_WITH_L1 if has_l1 else _MOST_DENSE
    most_in_all = _MOST_DENSE_FOR_TEXT_HINGES if loss.kinked and layout.has_words else most
    has_few_dense = layout.dense <= min(most, most_in_all / objective.outputs**0.5)
    suits = loss.has_margin and not objective.penalty.matrices and has_many_sparse and has_few_dense
    return suits and not is_small(objective) and not _has_nearly_equal_columns(objective)


def uses_quasi_newton(objective: Objective, is_rough: bool) -> bool:
    """For the way to the optimum, where each of Newton's steps would take several Hessian products, or a Hessian."""
    layout, loss, penalty, rows = objective.layout, objective.loss, objective.penalty, objective.data.rows
    is_sampled = layout.dense >= WIDE_FROM and _sampled_rows(objective) < rows
    is_inexact = loss.coupled or is_sampled or not layout.gram_is_whole
    is_dear = (is_inexact or (is_rough and penalty.has_l1 and not loss.quadratic)) and layout.dense < rows
    suits = bool(penalty) and not (penalty.matrices or loss.has_margin) and (penalty.has_l1 or not loss.quadratic)
    return is_dear and suits and not is_small(objective) and not _has_nearly_equal_columns(objective)


def ends_by_duality_gap(objective: Objective) -> bool:
    """Whether the quasi-Newton method goes on until that is closed. One Newton step would cost as much."""
    layout = objective.layout
    is_dear = not layout.gram_is_whole and layout.dense <= _MOST_DENSE_WITH_L1
    return is_dear and has_duality_gap(objective) and layout.dense_type == "float64"


def is_small(objective: Objective) -> bool:
    """Whether the whole Hessian costs so little that each step gets its own."""
    width, outputs, coupled = objective.layout.width, objective.outputs, objective.loss.coupled
    cells = objective.data.rows * width * outputs ** (2 if coupled else 1)
    limit = _AFFORDABLE_CELLS if coupled or objective.layout.has_words else SMALL_CELLS
    return cells <= limit and cells * width <= 100 * limit and width * outputs**coupled <= _MAX_JOINT_WEIGHTS


def subsample(objective: Objective) -> Subset | None:
    """Every few blocks, to take the first steps on. Newton's first steps are poor whatever they cost."""
    few, whole, weights = replace(objective.data, stride=SUBSAMPLE_STRIDE), objective.subset, objective.layout.width
    is_worthwhile = _SUBSAMPLE_ROWS_PER_WEIGHT * weights * objective.outputs <= few.rows <= whole.data.rows / 4
    if objective.loss.quadratic or objective.loss.kinked or not is_worthwhile:
        return None
    # Blocks of a sorted file can be unlike the whole, and would then give a worse start than a constant.
    part = Subset(few)
    means = [np.append(one.class_totals / one.weight, one.label_mean) for one in (part, whole)]
    return part if np.allclose(means[0], means[1], rtol=0.25, atol=0) else None


def newton_curvature(objective: Objective, weights: np.ndarray, products: int) -> Curvature:
    """Of low rank where that costs less than `matrix_curvature` with so many Hessian products."""
    layout, loss, rows = objective.layout, objective.loss, objective.data.rows
    if (
        objective.penalty.matrices
        and not layout.gram_is_whole
        and layout.dense <= _MOST_DENSE
        and not is_small(objective)
    ):
        modes = layout.dense + MOST_MODES
        return two_level_curvature(objective, weights, (SAMPLED_ROWS + modes) * modes**2 / _product_cost(objective))
    is_wide = layout.dense >= rows
    may_pay = layout.dense >= 2 * rows if layout.gram_is_whole else is_wide or loss.kinked
    if may_pay and not (loss.coupled or objective.penalty.matrices or is_small(objective)):
        (counts,) = objective.total("count_curved", weights)
        budget = max(products, is_wide * _gram_cost(objective)) * _product_cost(objective)
        most_cells = min(_MAX_LOW_RANK_CELLS, budget / (_LOW_RANK_CELL_COST + layout.dense))
        if np.sum(counts**2) <= most_cells and counts.sum() * layout.dense <= _MAX_LOW_RANK_DENSE_CELLS:
            return low_rank_curvature(objective, weights)
    return matrix_curvature(objective, weights)


def matrix_curvature(objective: Objective, weights: np.ndarray, every_row: bool = False) -> Curvature:
    layout = objective.layout
    if is_small(objective):
        if layout.gram_is_whole and layout.dense_type == "float64" and not objective.loss.coupled:
            return gram_curvature(objective, weights, share=1, single=False, cost=0)
        return whole_curvature(objective, weights)
    share = 1.0 if every_row else _sampled_rows(objective) / objective.data.rows
    # An estimate from a sample needs no more than float32, if the penalty hides its rounding.
    largest = objective.typical_curvature * objective.scales.mean_squares.max()
    is_hidden = objective.penalty.least_ridge() >= FLOAT32_ROUNDING * largest
    single = layout.dense_type == "float32" or (share < 1 and layout.gram_dense > WIDE_FROM and is_hidden)
    return gram_curvature(objective, weights, share, single, _gram_cost(objective))


def has_duality_gap(objective: Objective) -> bool:
    return objective.penalty.has_conjugate and type(objective.loss) in DUALS


def cheap_duality_gap(objective: Objective, point: Point, curvature: Curvature) -> float | None:
    """None where there is none, or where it would cost passes that count. Newton's decrement then stands in."""
    if not has_duality_gap(objective):
        return None
    if not objective.loss.quadratic:
        return duality_gap(objective, point.weights) if is_small(objective) else None
    # It takes no pass, but the rough steps from a sampled or float32 Hessian would need several more to close it.
    has_rough_steps = curvature.first and not curvature.exact and not len(curvature.diagonal)
    return None if has_rough_steps else residual_duality_gap(objective, point)


def uses_normal_equations(objective: Objective) -> bool:
    return objective.loss.quadratic and not _wants_all_digits(objective)


def newton_tolerance(objective: Objective) -> float:
    """The last step is taken after the test, which adds a margin to the objective's own tolerance."""
    if objective.loss.kinked:
        return 1e-7 if _wants_all_digits(objective) else 7e-5
    return 1e-10 if _wants_all_digits(objective) else 9e-6


def most_newton_steps(objective: Objective) -> int:
    """A hinge with `l1` gets its weights to zero a few at a time."""
    is_stepwise = objective.loss.kinked and objective.penalty.has_l1
    return _MAX_NEWTON_STEPS + is_stepwise * 5 * min(objective.data.rows, objective.layout.width)


def _wants_all_digits(objective: Objective) -> bool:
    """Where steps cost next to nothing; and without a penalty, where the weights are read beside their errors."""
    return is_small(objective) or not (objective.penalty or objective.loss.kinked)


def _has_nearly_equal_columns(objective: Objective) -> bool:
    """Whether there are unresolved directions that the penalty would let a fit use."""
    dense, penalty = slice(1, 1 + objective.layout.dense), objective.penalty
    cover = penalty.ridge[dense] + (0 if objective.loss.quadratic else penalty.l1[dense] ** 2)
    if len(cover) < 2 or cover.min() >= UNRESOLVED * objective.scales.mean_squares.max():
        return False
    curved, zeros = replace(objective, smoothing=WIDEST_SMOOTHING), np.zeros_like(objective.constant_weights())
    return len(unresolved_directions(curved, zeros, matrix_curvature(curved, zeros))) > 0


def _sampled_rows(objective: Objective) -> float:
    rows, columns, loss = objective.data.rows, len(objective.layout.gram_columns), objective.loss
    if (affordable := max(_GRAM_PRODUCTS / objective.layout.gram_dense**2, _MIN_ROWS_PER_COLUMN * columns)) >= rows:
        return rows
    # A smooth curvature changes with each step, by more than a larger sample would gain.
    return affordable if loss.has_margin or loss.quadratic else min(affordable, _AMPLE_ROWS_PER_COLUMN * columns)


def _gram_cost(objective: Objective) -> float:
    """In Hessian products."""
    layout = objective.layout
    dense, paired, factoring = layout.gram_dense, len(layout.gram_layout.slots), len(layout.gram_columns) ** 3
    one = _sampled_rows(objective) * dense**2 + objective.data.rows * paired * (paired + dense / 4) * 40 + factoring
    return 1 + objective.data.signature.gram_count * one / _product_cost(objective)


def _product_cost(objective: Objective) -> float:
    """Of one Hessian product, in multiplications within a matrix product."""
    layout, outputs = objective.layout, objective.outputs
    per_row = layout.gram_dense * (60 + 6 * outputs) + 300 * len(layout.slots) + 1000 * outputs
    return objective.data.rows * per_row + 3e7
