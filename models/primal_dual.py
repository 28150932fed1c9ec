"""The primal-dual hybrid gradient method, in rounds of Halpern's iteration with reflection (Lu and Yang, 2024).

The weights and the rows' duals take turns to step. It needs no smoothing and no line search, and a step is one pass.
Each round takes its step sizes from the rows whose duals are still moving.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tfx_linear.models.convergence import Iterate, promise, zero
from tfx_linear.models.gap import duality_gap
from tfx_linear.models.metric import Metric
from tfx_linear.models.objective import Objective, Point

MAX_PASSES = 100_000
_SHORTEST_ROUND = 10
_ROUND_SHARE = 0.2  # Of the passes so far.
_LEAST_MOBILITY = 0.01  # Of the typical one.
_REBALANCING = 0.4
_NARROW = 1e-4  # The band of the points that are reported. The method itself has none.


@dataclass(frozen=True)
class _Anchor:
    """The sums of `anchor_duals`."""

    gradient: np.ndarray
    grams: np.ndarray
    diagonal: np.ndarray
    slack: np.ndarray
    way: np.ndarray
    mobility: np.ndarray
    squared_mobility: np.ndarray

    @property
    def typical_mobility(self) -> np.ndarray:
        return np.divide(self.squared_mobility, self.mobility, out=np.ones_like(self.mobility), where=self.mobility > 0)


@dataclass(frozen=True)
class _Stage:
    """All that a round starts from, besides the duals."""

    weights: np.ndarray
    balance: np.ndarray  # Per output. A larger one gives the duals longer steps, and the weights shorter ones.
    least_mobility: np.ndarray
    passes: int = 0


def primal_dual_iterates(
    objective: Objective, weights: np.ndarray, rough: float | None, memory: dict[str, Any] | None
) -> Iterator[Iterate]:
    """The best point so far, at the start and after each round, until the duality gap is within the promise."""
    objective, aim = replace(objective, width=_NARROW), rough or 0.9 * promise(objective)
    best = objective.at(objective.centred(weights))
    yield Iterate(best, _NARROW)
    ones = np.ones(weights.shape[1])  # In the first round, no row counts as settled.
    stage = _recall(objective, memory) if memory else _Stage(best.weights, ones, ones)
    for point, gap_nearby, reached in _rounds(objective, stage):
        best = point if point.objective < best.objective else best
        allowed, behind = aim * best.objective, point.objective - best.objective
        # This gap comes free and waits for the zeros of `l1` to settle, but a better point elsewhere would refute it.
        converged = max(gap_nearby, behind) <= allowed
        if converged and objective.penalty and not rough:
            converged = duality_gap(objective, point.weights, fresh=False) - behind <= allowed
        converged |= best.objective <= zero(objective)
        yield Iterate(best, _NARROW, converged, partial(_memorise, objective, reached))
        if converged or reached.passes >= MAX_PASSES or not np.isfinite(point.objective):
            return


def _rounds(objective: Objective, stage: _Stage) -> Iterator[tuple[Point, float, _Stage]]:
    """Where each round ends, and the duality gap over the weights near there."""
    ceiling, previous = 2 * objective.at(objective.constant_weights()).objective, np.inf
    anchor = _drop_anchor(objective, stage)
    metric = Metric(objective, anchor.grams, anchor.diagonal, stage.balance)
    while True:
        length = max(_SHORTEST_ROUND, int(_ROUND_SHARE * stage.passes))
        end = _round(objective, metric, stage.weights, anchor.gradient, length)
        point, primal_way = objective.at(objective.centred(end)), metric.squared_length(end - stage.weights)
        stage = _Stage(point.weights, stage.balance, _LEAST_MOBILITY * anchor.typical_mobility, stage.passes + length)
        anchor = _drop_anchor(objective, stage)
        factor = _rebalancing(stage.balance, objective.per_problem(anchor.way), objective.per_problem(primal_way))
        # Weights that swing ever more wildly come far, which must not earn them longer steps still.
        is_wild, previous = point.objective > max(ceiling, previous), point.objective
        stage = replace(stage, balance=stage.balance * (factor.clip(3) if is_wild else factor))
        metric = Metric(objective, anchor.grams, anchor.diagonal, stage.balance)
        yield point, anchor.slack.sum() + metric.gain_nearby(point, anchor.gradient), stage


def _drop_anchor(objective: Objective, stage: _Stage) -> _Anchor:
    arguments = stage.passes == 0, stage.least_mobility, objective.sample.outlier_scales, *objective.arguments[:2]
    return _Anchor(*objective.data.total("anchor_duals", stage.weights, *arguments))


def _round(objective: Objective, metric: Metric, start: np.ndarray, gradient: np.ndarray, length: int) -> np.ndarray:
    """Each step is doubled, and then drawn back towards the start, less and less. The last one is left as it is."""
    weights = start
    for count in range(1, length + 1):
        stepped = metric.step(weights, gradient)
        doubled, part = 2 * stepped - weights, count / (count + 1)
        blend = (2 * part, -part, 1 - part) if count < length else (1, 0, 0)
        (gradient,) = objective.data.total("move_duals", doubled, metric.balance, blend, *objective.arguments[:2])
        weights = part * doubled + (1 - part) * start
    return stepped


def _rebalancing(balance: np.ndarray, dual_way: np.ndarray, primal_way: np.ndarray) -> np.ndarray:
    """A factor towards the balance at which duals and weights would have come equally far. Both ways are squared."""
    tiny = np.finfo(float).tiny
    return np.clip((np.sqrt(dual_way + tiny) / np.sqrt(primal_way + tiny) / balance) ** _REBALANCING, 0.1, 10)


def _memorise(objective: Objective, stage: _Stage) -> dict[str, Any]:
    return {"stage": vars(stage), "duals": objective.data.copy_duals()}


def _recall(objective: Objective, memory: dict[str, Any]) -> _Stage:
    objective.data.restore_duals(memory["duals"])
    return _Stage(**memory["stage"])
