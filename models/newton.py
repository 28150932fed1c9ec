"""`solver: auto`: Newton's method, with a kinked loss smoothed less and less."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tfx_linear.models.curvature import Curvature, is_small, measure
from tfx_linear.models.line_search import search
from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.steps import QuadraticModel, Step

MAX_ITERATIONS = 500
PROMISED = 1e-5
PROMISED_WITH_KINK = 1e-4
_NARROWING = 4.0
_NARROWEST_BAND = 1e-12
_MAX_STALLS = 3


@dataclass(frozen=True)
class Iterate:
    point: Point
    width: float
    converged: bool


class Newton:
    """It keeps its last curvature, which stays useful when the penalty or a fold changes."""

    def __init__(self) -> None:
        self._curvature: Curvature | None = None
        self._measured_on: object = None

    def iterates(self, objective: Objective, weights: np.ndarray, rough: float = 0.0) -> Iterator[Iterate]:
        """The start, then each step, until the estimated distance to the optimum is within the promise or `rough`."""
        kinked = objective.data.passes.loss.kinked
        promised = rough or promise(objective)
        aim = rough or _aim(objective)
        point, stalls, last_stage = objective.at(weights), 0, None
        yield Iterate(point, objective.width, converged=False)
        for _ in range(MAX_ITERATIONS):
            allowed = aim * point.objective + _floor(objective)
            trifle = max(point.slack, allowed) / 10 if kinked else allowed
            step = self.step(objective, point, trifle)
            point, before = search(objective, point, step.target), point
            stalls = stalls + 1 if point.values.sum() >= before.values.sum() else 0
            stuck = stalls >= _MAX_STALLS
            settled = step.complete and step.gain <= trifle
            if stuck or (settled and (point.slack <= allowed or objective.width <= _NARROWEST_BAND)):
                gap = point.slack + step.gain
                yield Iterate(
                    point, objective.width, gap <= 2 * rough * point.objective or _kept(objective, point, gap, promised)
                )
                return
            yield Iterate(point, objective.width, converged=False)
            if settled:
                stage, objective = (objective.width, point.weights), _narrowed(objective, point.slack / allowed)
                point, last_stage, stalls = _next_start(objective, stage, last_stage), stage, 0

    def step(self, objective: Objective, point: Point, trifle: float) -> Step:
        loss, curvature = objective.data.passes.loss, self._curvature
        current = loss.quadratic and self._measured_on is objective.sample
        # Measure again once the products spent on the old curvature would have paid for a new one.
        if (
            curvature is None
            or loss.kinked
            or (not current and curvature.spent >= curvature.cost * (not objective.penalty.l1))
        ):
            self._curvature = curvature = None  # Free the old one first.
            self._curvature = curvature = measure(objective, point.weights)
            self._measured_on, current = objective.sample, True
        return QuadraticModel(objective, point, curvature, current and curvature.exact, trifle).step()


def promise(objective: Objective) -> float:
    return PROMISED_WITH_KINK if objective.data.passes.loss.kinked else PROMISED


def _aim(objective: Objective) -> float:
    """Further than promised: by a safe margin, and by far where steps cost next to nothing."""
    if objective.data.passes.loss.kinked:
        return 1e-7 if is_small(objective) else PROMISED_WITH_KINK / 2
    return 1e-10 if is_small(objective) else PROMISED / 5


def _floor(objective: Objective) -> float:
    """What rounding leaves of an optimum of zero."""
    return 1e-24 * objective.sample.label_variance if objective.data.passes.loss.quadratic else 1e-14


def _kept(objective: Objective, point: Point, gap: float, promised: float) -> bool:
    return gap <= promised * point.objective + _floor(objective) or point.objective <= 1e-10


def _narrowed(objective: Objective, excess: float) -> Objective:
    # The slack falls at least in step with the width, so the last stage need not go the whole way.
    return replace(objective, width=objective.width / min(_NARROWING, 1.2 * excess))


def _next_start(
    objective: Objective, stage: tuple[float, np.ndarray], earlier: tuple[float, np.ndarray] | None
) -> Point:
    """While the same rows stay in the band, the optimum moves along a straight line as the band narrows."""
    width, weights = stage
    point = objective.at(weights)
    if earlier is None:
        return point
    guess = weights + (weights - earlier[1]) * (objective.width - width) / (width - earlier[0])
    if objective.penalty.l1:
        guess[1:] *= guess[1:] * weights[1:] > 0
    return search(objective, point, guess)
