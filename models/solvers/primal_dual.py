"""The primal-dual hybrid gradient method, in rounds of Halpern's iteration with reflection (Lu and Yang, 2024).

It serves the hinges. The weights and the rows' duals take turns to step. It needs no smoothing and no line search,
and a step is one pass. Each round takes its step sizes from the rows whose duals are still moving.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.penalty import shortest_subgradient, soft_threshold
from tfx_linear.models.solvers.active_set import dense_step
from tfx_linear.models.solvers.duality_gap import duality_gap
from tfx_linear.models.solvers.journal import Iterate
from tfx_linear.models.solvers.plan import has_duality_gap

MAX_PASSES = 100_000
_SHORTEST_ROUND = 10
_ROUND_SHARE = 0.2  # Of the passes so far.
_LEAST_MOBILITY = 0.01  # Of the typical one.
_REBALANCING = 0.4
_REACH = 10.0  # Times the root mean square residual of the duals that move.
_SMOOTHING = 1e-4  # Of the points that are reported. The method itself has none.


class _Anchor(NamedTuple):
    """The sums of `anchor_duals`."""

    gradient: np.ndarray
    grams: np.ndarray
    diagonal: np.ndarray
    slack: np.ndarray
    distance: np.ndarray
    mobility: np.ndarray
    squared: np.ndarray  # mobility^2
    residual: np.ndarray

    @property
    def reach(self) -> np.ndarray:
        """How far a score may move in the next round. The rows whose duals move are all that tell."""
        unknown = np.full_like(self.residual, np.inf)
        return _REACH * np.sqrt(np.divide(self.residual, self.mobility, out=unknown, where=self.mobility > 0))


class _Restart(NamedTuple):
    """All that a round starts from, besides the duals."""

    weights: np.ndarray
    balance: np.ndarray  # Per output. A larger one gives the duals longer steps, and the weights shorter ones.
    least_mobility: np.ndarray
    passes: int = 0


class Preconditioner:
    """M, per output: a whole matrix for the dense terms, so that their scales do no harm, and else a diagonal."""

    def __init__(self, objective: Objective, anchor: _Anchor, balance: np.ndarray) -> None:
        self.balance, self._objective, self._grams, self._diagonal = balance, objective, anchor.grams, anchor.diagonal
        self._split, self._dense_step = anchor.grams.shape[1], dense_step(objective, anchor.grams, balance)
        self._stiffness, ridge = balance * anchor.diagonal, objective.penalty.ridge[self._split :]
        self._inverse = np.divide(1, self._stiffness + ridge, out=0 * anchor.diagonal, where=anchor.diagonal > 0)

    def step(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """The least of gradient . w + penalty(w) + balance * (w - weights)' M (w - weights) / 2."""
        sparse, penalty = self._stiffness * weights[self._split :] - gradient[self._split :], self._objective.penalty
        if penalty.has_l1:
            sparse = soft_threshold(sparse, penalty.l1[self._split :])
        return np.concatenate([self._dense_step(weights, gradient)[0], sparse * self._inverse])

    def squared_length(self, change: np.ndarray) -> np.ndarray:
        """change' M change."""
        dense, sparse = np.split(change, [self._split])
        return np.einsum("ik,kij,jk->k", dense, self._grams, dense) + np.sum(self._diagonal * sparse**2, axis=0)

    def gain_nearby(self, weights: np.ndarray, gradient: np.ndarray) -> float:
        """How far gradient . w + penalty(w) can fall if the dense terms together may move the score by one unit, and
        so may each sparse term, and each column with outliers in its other rows."""
        objective, penalty = self._objective, self._objective.penalty
        gains = np.abs(self._dense_step(weights, gradient)[1])
        together = np.maximum(gains, np.sqrt(2 * gains * self.balance * self._grams[:, 0, 0]))
        excess = np.abs(shortest_subgradient(weights, gradient + penalty.smooth_gradient(weights), penalty.l1))
        reach = objective.scales.outlier_factors.copy()
        reach[self._split :] = 1
        held = np.divide(excess, 2 * penalty.ridge, out=np.full_like(excess, np.inf), where=penalty.ridge > 0)
        return float(together.sum() + np.sum(excess * np.minimum(reach, held)))


def primal_dual_iterates(
    objective: Objective, weights: np.ndarray, rough: float | None, carried: dict[str, Any] | None
) -> Iterator[Iterate]:
    """The best point so far, at the start and after each round, until the duality gap is within the tolerance."""
    assert not objective.penalty.matrices, "the proximal step needs a diagonal penalty"
    objective, tolerance = replace(objective, smoothing=_SMOOTHING), rough or 0.9 * objective.tolerance
    best = objective.at(objective.without_slot_means(weights))
    yield Iterate(best, _SMOOTHING)
    ones = np.ones(weights.shape[1])  # In the first round, no row counts as settled.
    start = _Restart(*carried["restart"]) if carried else _Restart(best.weights, ones, ones)
    if carried:
        objective.data.restore_duals(carried["duals"])
    for point, nearby, restart in _rounds(objective, start):
        best = point if point.objective < best.objective else best
        allowed, behind = tolerance * best.objective, point.objective - best.objective
        # `nearby` costs no pass and is small only once the zeros of `l1` have settled, but it is a local bound.
        converged = max(nearby, behind) <= allowed
        if converged and has_duality_gap(objective) and not rough:
            converged = duality_gap(objective, point.weights, kept=True) - behind <= allowed
        converged |= best.objective <= objective.zero
        yield Iterate(best, _SMOOTHING, "primal-dual", converged, partial(_carried, objective, restart))
        if converged or restart.passes >= MAX_PASSES or not np.isfinite(point.objective):
            return


def _rounds(objective: Objective, restart: _Restart) -> Iterator[tuple[Point, float, _Restart]]:
    """Where each round ends, and the duality gap over the weights near there."""
    ceiling, previous = 2 * objective.at(objective.constant_weights()).objective, np.inf
    anchor = _anchor(objective, restart)
    preconditioner = Preconditioner(objective, anchor, restart.balance)
    while True:
        length = max(_SHORTEST_ROUND, int(_ROUND_SHARE * restart.passes))
        objective.data.shrink("unsettled_rows", restart.weights, anchor.reach, objective.settings)
        end = _round(objective, preconditioner, restart.weights, anchor.gradient, length)
        objective.data.unshrink()
        point = objective.at(objective.without_slot_means(end))
        distance = preconditioner.squared_length(end - restart.weights)
        typical = np.divide(anchor.squared, anchor.mobility, out=np.ones(len(distance)), where=anchor.mobility > 0)
        restart = _Restart(point.weights, restart.balance, _LEAST_MOBILITY * typical, restart.passes + length)
        anchor = _anchor(objective, restart)
        factor = _rebalancing(restart.balance, anchor.distance, distance)
        # Diverging weights cover a long distance, for which the rebalancing would lengthen their steps further.
        is_wild, previous = point.objective > max(ceiling, previous), point.objective
        restart = restart._replace(balance=restart.balance * (factor.clip(3) if is_wild else factor))
        preconditioner = Preconditioner(objective, anchor, restart.balance)
        yield point, anchor.slack.sum() + preconditioner.gain_nearby(point.weights, anchor.gradient), restart


def _anchor(objective: Objective, restart: _Restart) -> _Anchor:
    factors, fresh = objective.scales.outlier_factors[1 : 1 + objective.layout.dense], restart.passes == 0
    return _Anchor(*objective.total("anchor_duals", restart.weights, fresh, restart.least_mobility, factors))


def _round(objective: Objective, by: Preconditioner, start: np.ndarray, gradient: np.ndarray, steps: int) -> np.ndarray:
    """z <- k / (k + 1) * (2 step(z) - z) + start / (k + 1), for weights and duals alike. The last is a plain step."""
    weights, moved = start, np.zeros_like(gradient)
    for count in range(1, steps + 1):
        stepped = by.step(weights, gradient + moved)
        doubled, part = 2 * stepped - weights, count / (count + 1)
        blend = (2 * part, -part, 1 - part) if count < steps else (1, 0, 0)
        (moved,) = objective.total("move_duals", doubled, by.balance, blend)
        weights = part * doubled + (1 - part) * start
    return stepped


def _rebalancing(balance: np.ndarray, dual: np.ndarray, primal: np.ndarray) -> np.ndarray:
    """A factor towards balance = sqrt(dual / primal), of the squared distances that duals and weights have come."""
    tiny = np.finfo(float).tiny
    return np.clip((np.sqrt(dual + tiny) / np.sqrt(primal + tiny) / balance) ** _REBALANCING, 0.1, 10)


def _carried(objective: Objective, restart: _Restart) -> dict[str, Any]:
    return {"restart": restart, "duals": objective.data.copy_duals()}
