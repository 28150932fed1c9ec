"""Newton's step: the minimum of the objective's quadratic model around a point."""

import math
from dataclasses import dataclass

import numpy as np

from tfx_linear.models.band import BandCurvature
from tfx_linear.models.curvature import Curvature, Hessian, Solve
from tfx_linear.models.lasso import Lasso
from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.penalty import penalised

_REACH = 30.0  # The furthest that a step goes where the loss is flat, in units of the score.
_MAX_PRODUCTS = 250
_ROUNDS_PER_DEPTH = 3  # Of the lasso, times the rows per term.


@dataclass(frozen=True)
class Step:
    target: np.ndarray
    gain: float  # What the model promises: half of the squared Newton decrement.
    complete: bool = True  # False if the search for the model's minimum was cut short.


class QuadraticModel:
    def __init__(
        self, objective: Objective, point: Point, curvature: Curvature, exact: bool, trifle: float, final: bool
    ) -> None:
        """`exact` says that `curvature` is the Hessian at this point.

        A gain below `trifle` counts as none. If `final`, it ends the fit as converged.
        """
        self._objective = objective
        self._point = point
        self._curvature = curvature
        self._exact = exact
        self._trifle = trifle
        self._final = final
        self._l1 = objective.penalty.l1 * penalised(point.weights) * np.ones_like(point.weights)
        self._damping = self._choose_damping()
        self._extra = self._damping + objective.penalty.l2 * penalised(point.weights)
        self._complete = True

    def step(self) -> Step:
        if self._objective.penalty.l1:
            on_host = self._exact or isinstance(self._curvature, BandCurvature)
            return self._exact_lasso_step() if on_host else self._lasso_step()
        gradient = self._point.gradient
        direction = self._solver()(-gradient) if self._exact else self._conjugate_gradients(-gradient)
        return Step(self._point.weights + direction, -float(np.vdot(gradient, direction)) / 2, self._complete)

    def _choose_damping(self) -> np.ndarray:
        """Levenberg's, in proportion to the gradient, so that it fades at the optimum."""
        weights, gradient, squares = self._point.weights, self._point.gradient, self._objective.sample.mean_squares
        if self._objective.data.passes.loss.quadratic:
            return np.zeros_like(weights)
        unbalanced = np.where(
            weights == 0, np.maximum(np.abs(gradient) - self._l1, 0), gradient + self._l1 * np.sign(weights)
        )
        scaled = np.divide(unbalanced, squares, out=np.zeros_like(weights), where=squares > 0)
        bulk = self._objective.sample.bulk_squares
        return np.sqrt(self._objective.dot(scaled, unbalanced)) / _REACH * bulk * np.ones_like(weights)

    def _solver(self, free: np.ndarray | None = None) -> Solve:
        if free is None:
            solve = self._curvature.kept_solver(self._extra, self._exact)
        else:
            solve = self._curvature.solver(self._extra, free)
        if not self._objective.is_shift_free:
            return solve
        return lambda values: _centred(solve(_centred(values)))

    def _times(self, direction: np.ndarray) -> np.ndarray:
        self._curvature.spent += 1
        return self._objective.hessian_times(self._point.weights, direction) + self._damping * direction

    def _conjugate_gradients(self, values: np.ndarray, free: np.ndarray | None = None) -> np.ndarray:
        """Solves H x = values roughly, for all problems at once."""
        dot, precondition = self._objective.dot, self._solver(free)
        solution, residual = np.zeros_like(values), values
        direction = precondition(residual)
        size = first_size = dot(residual, direction)
        for _ in range(_MAX_PRODUCTS):
            if size.sum() <= self._forcing(np.vdot(values, solution) / 2) ** 2 * first_size.sum():
                return solution
            product = self._times(direction) if free is None else self._times(direction) * free
            length = _ratio(size, dot(direction, product))
            solution, residual = solution + length * direction, residual - length * product
            preconditioned = precondition(residual)
            size, previous = dot(residual, preconditioned), size
            direction = preconditioned + _ratio(size, previous) * direction
        # The Hessian is at least the penalty's, which bounds the gain that the residual can hide.
        room = self._trifle - np.vdot(values, solution) / 2
        self._complete &= bool(np.vdot(residual, residual) < 2 * self._objective.penalty.l2 * room)
        return solution

    def _forcing(self, gain: float) -> float:
        """The share of the residual that may remain. A gain that ends the fit must not be an underestimate."""
        decisive = self._final and gain <= self._trifle
        if len(self._curvature.diagonal):
            return 0.003 if decisive else 0.1
        return 0.15 if decisive else 0.3

    def _lasso_step(self) -> Step:
        lasso = Lasso(self._times, self._conjugate_gradients, self._l1, exact=False)
        target, gain, complete = lasso.minimise(self._point.weights, self._point.gradient, self._trifle)
        return Step(target, gain, complete and self._complete)

    def _exact_lasso_step(self) -> Step:
        shape, hessians = self._point.weights.shape, self._curvature.hessians()
        arrays = (self._point.weights, self._point.gradient, self._extra, self._l1)
        by_problem = [array.reshape(-1, len(hessians)).T for array in arrays]
        targets, gains, complete = zip(*map(self._exact_lasso, hessians, *by_problem), strict=True)
        return Step(np.column_stack(targets).reshape(shape), sum(gains), all(complete))

    def _exact_lasso(
        self, hessian: Hessian, weights: np.ndarray, gradient: np.ndarray, extra: np.ndarray, l1: np.ndarray
    ) -> tuple[np.ndarray, float, bool]:
        lasso = Lasso(
            lambda vector: hessian.times(vector) + extra * vector,
            lambda vector, free: hessian.solver(extra, free)(vector),
            l1,
            exact=True,
        )
        # With few rows per term, a hinge's model holds only close by. The line search would undo a long way, and leave
        # weights that are not quite zero, each of which then takes a round of its own.
        data = self._objective.data
        rounds = _ROUNDS_PER_DEPTH * math.ceil(data.rows / len(weights)) if data.passes.loss.kinked else None
        return lasso.minimise(weights, gradient, self._trifle, rounds)


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean(axis=1, keepdims=True)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
