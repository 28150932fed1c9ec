"""A quadratic plus an L1 penalty, minimised by an active-set method that gives exact zeros:

gradient . (z - start)  +  (z - start) . H (z - start) / 2  +  sum(l1 * |z|)
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tfx_linear.models.objective import Objective
from tfx_linear.models.penalty import shortest_subgradient
from tfx_linear.models.solvers.curvature import DenseHessian, Hessian

_MIN_ENTRANTS = 16
_MAX_HALVINGS = 6
_MANY_CROSSINGS = 16
_MAX_SOLVES_PER_LEAP = 12


class _Move(NamedTuple):
    weights: np.ndarray
    gradient: np.ndarray
    gain: float


@dataclass(frozen=True)
class ActiveSet:
    times: Callable[[np.ndarray], np.ndarray]  # H @ vector
    solve: Callable[[np.ndarray, np.ndarray], np.ndarray]  # H^-1 @ vector, over the weights of a mask
    l1: np.ndarray  # Per weight.
    exact: bool  # Whether `times` and `solve` are exact and cheap.

    def minimise(
        self, start: np.ndarray, gradient: np.ndarray, negligible: float, rounds: int | None = None
    ) -> tuple[np.ndarray, float, bool]:
        """The weights, the decrease, and whether that is about all that there is to gain."""
        if not self.l1.any():
            change = self.solve(gradient, self.l1 == 0)
            return start - change, float(np.vdot(gradient, change)) / 2, True
        weights, total = start, 0.0
        share = 1e-6 if self.exact else 0.1
        leaps_pay = self.exact
        for _ in range(rounds or (50 + 5 * start.size if self.exact else 10)):
            steepest = shortest_subgradient(weights, gradient, self.l1)
            entrants, all_entered = self._entrants(weights, steepest)
            direction, promised = self._direction(weights, steepest, entrants)
            if np.vdot(steepest, direction) >= 0:
                return weights, total, True
            move = self._advance(weights, gradient, steepest, direction)
            if leaps_pay and np.count_nonzero(weights * (weights + direction) < 0) >= _MANY_CROSSINGS:
                leap = self._leap(weights, gradient, steepest, direction)
                leaps_pay = leap.gain > move.gain
                if leaps_pay:
                    move = leap
            weights, gradient, gain = move
            total += gain
            if all_entered and promised <= share * max(total, negligible):
                return weights, total, True
        return weights, total, False

    def _entrants(self, weights: np.ndarray, steepest: np.ndarray) -> tuple[np.ndarray, bool]:
        """The zeros that most want to move. Letting in all at once would make H singular on wide data."""
        urge = np.abs(steepest) * (weights == 0) * (self.l1 > 0)
        room = max(_MIN_ENTRANTS, int(np.count_nonzero(weights)))
        if np.count_nonzero(urge) <= room:
            return urge > 0, True
        return urge >= np.partition(urge.ravel(), -room)[-room], False

    def _direction(self, weights: np.ndarray, steepest: np.ndarray, entrants: np.ndarray) -> tuple[np.ndarray, float]:
        """Newton's, with no entrant heading for the side on which the objective rises; and its promised gain."""
        free = (weights != 0) | (self.l1 == 0) | entrants
        direction = self.solve(-steepest * free, free)
        promised = -float(np.vdot(steepest, direction)) / 2
        for _ in range(weights.size if self.exact else 2):
            if not (contrary := entrants & (direction * steepest > 0)).any():
                break
            free &= ~contrary
            direction = self.solve(-steepest * free, free)
        return direction * ~(entrants & (direction * steepest > 0)), promised

    def _advance(self, weights: np.ndarray, gradient: np.ndarray, steepest: np.ndarray, direction: np.ndarray) -> _Move:
        """Weights that would change sign stop at zero."""
        bend = self.times(direction)
        slope, curvature = float(np.vdot(steepest, direction)), float(np.vdot(direction, bend))
        best = min(-slope / curvature, 1.0) if curvature > 0 else 1.0
        closing = (weights * direction < 0) & (self.l1 > 0)
        reach = np.divide(-weights, direction, out=np.full(weights.shape, np.inf), where=closing)

        def unhindered_gain(length: float) -> float:
            return float(-length * (slope + length * curvature / 2))

        def moved(length: float) -> np.ndarray:
            return np.where(reach <= length, 0.0, weights + length * direction)

        safe = min(best, float(reach.min()))
        for length in (best / 2**halvings for halvings in range(_MAX_HALVINGS)):
            if length <= safe:
                break
            change = moved(length) - weights
            change_bend = self.times(change)
            gain = -float(np.vdot(steepest + change_bend / 2, change))
            if gain > unhindered_gain(safe):
                return _Move(moved(length), gradient + change_bend, gain)
        return _Move(moved(safe), gradient + safe * bend, unhindered_gain(safe))

    def _leap(self, weights: np.ndarray, gradient: np.ndarray, steepest: np.ndarray, direction: np.ndarray) -> _Move:
        """As `_advance`, but all weights that would change sign go to zero at once, and the others make up for it."""
        sides = np.sign(np.where(weights == 0, direction, weights)) * (self.l1 > 0)
        free, end = (sides != 0) | (self.l1 == 0), weights + direction
        for _ in range(_MAX_SOLVES_PER_LEAP):
            if not (crossing := end * sides < 0).any():
                break
            free &= ~crossing
            end = weights * free + self.solve((self.times(weights * ~free) - steepest) * free, free)
        end = np.where(end * sides < 0, 0.0, end)
        bend = self.times(end - weights)
        return _Move(end, gradient + bend, -float(np.vdot(steepest + bend / 2, end - weights)))


class ExactModels:
    """An `ActiveSet` for each problem, with H its Hessian plus diag(extra). All arrays are shaped as weights."""

    def __init__(self, hessians: Sequence[Hessian], extra: np.ndarray, l1: np.ndarray) -> None:
        self._sets = list(map(_exact, hessians, *(array.reshape(-1, len(hessians)).T for array in (extra, l1))))

    def minimise(
        self, start: np.ndarray, gradient: np.ndarray, negligible: float = 0, rounds: int | None = None
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        problems = zip(self._sets, *(array.reshape(-1, len(self._sets)).T for array in (start, gradient)), strict=True)
        ends, gains, complete = zip(*(one.minimise(w, g, negligible, rounds) for one, w, g in problems), strict=True)
        return np.column_stack(ends).reshape(start.shape), np.array(gains), all(complete)


def dense_step(objective: Objective, grams: np.ndarray, scale: np.ndarray) -> Callable[..., tuple[np.ndarray, ...]]:
    """From weights and a gradient to the least of gradient . w + penalty(w) + scale * d' gram d / 2, and its gain.

    It is over the intercept and the dense terms, with d their change, and each output has its own `gram` and `scale`.
    """
    split, hessians = grams.shape[1], [DenseHessian(gram, objective.layout.rounding) for gram in grams]
    ridge = objective.penalty.ridge[:split]
    models = ExactModels(hessians, ridge / scale, objective.penalty.l1[:split] / scale)

    def step(weights: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, ...]:
        ends, gains, _ = models.minimise(weights[:split], (gradient[:split] + ridge * weights[:split]) / scale)
        return ends, scale * gains

    return step


def _exact(hessian: Hessian, extra: np.ndarray, l1: np.ndarray) -> ActiveSet:
    # The same weights stay free for many steps.
    solver = lru_cache(maxsize=2)(lambda free: hessian.solver(extra, np.frombuffer(free, bool)))
    return ActiveSet(lambda x: hessian.times(x) + extra * x, lambda x, free: solver(free.tobytes())(x), l1, exact=True)
