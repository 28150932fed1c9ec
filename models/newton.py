"""Newton's method, with a kinked loss smoothed less and less."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tfx_linear.models.band import measure_band
from tfx_linear.models.blind_spots import along, unresolved_directions
from tfx_linear.models.convergence import Iterate, noise, promise, zero
from tfx_linear.models.curvature import Curvature, is_small, measure
from tfx_linear.models.gap import duality_gap, least_squares_gap
from tfx_linear.models.line_search import search
from tfx_linear.models.objective import Objective, Point, Sample
from tfx_linear.models.steps import QuadraticModel, Step

_MAX_STEPS = 500
_NARROWING = 4.0
_NARROWEST_BAND = 1e-12
_MAX_STALLS = 3


class Newton:
    """It keeps its last curvature, which stays useful when the penalty or the fold changes."""

    def __init__(self) -> None:
        self._curvature: Curvature | None = None
        self._measured_on: Sample | None = None
        self._most_products = 0  # That were spent on one curvature.
        self._unresolved: dict[float, np.ndarray] = {}

    def iterates(self, objective: Objective, weights: np.ndarray, rough: float | None = None) -> Iterator[Iterate]:
        """The start, and then each step, until the gap to the optimum is well within the promise, or within `rough`.

        The gap is what the next step would gain, plus the slack of the smoothing. Where a true duality gap is
        cheap, the steps go on until that agrees.
        """
        aim, floor = rough or _aim(objective), noise(objective)
        if objective.data.passes.loss.quadratic and not _is_cheap(objective):
            curvature = self._curvature or self._measure(objective, weights)
            if self._measured_on is objective.sample:
                objective = replace(objective, equations=curvature.equations)
        point, stalls, last_stage, gap = objective.at(objective.centred(weights)), 0, None, None
        yield Iterate(point, objective.width)
        for _ in range(_most_steps(objective)):
            allowed = aim * point.objective + floor
            trifle = _trifle(objective, point, allowed)
            step, before = self._step(objective, point, trifle, final=not rough and point.slack <= allowed), point
            settled = step.complete and step.gain <= trifle
            if step.gain > floor or gap:
                point = search(objective, point, objective.centred(step.target))
            if further := self._gain_in_blind_directions(objective, point, trifle):
                point, settled = further, False
            stalls = 0 if point.values.sum() < before.values.sum() else stalls + 1
            if stalls >= _MAX_STALLS or (settled and (point.slack <= allowed or objective.width <= _NARROWEST_BAND)):
                gap = None if rough else self._true_gap(objective, point)
                kept = _keeps_promise(objective, point, step, gap)
                if kept or gap is None or stalls >= _MAX_STALLS:
                    yield Iterate(point, objective.width, kept)
                    return
            yield Iterate(point, objective.width)
            if settled and point.slack > allowed:
                stage = Iterate(point, objective.width)
                # The slack falls at least in step with the width, so the last stage need not go the whole way.
                objective = replace(objective, width=stage.width / min(_NARROWING, 1.5 * point.slack / allowed))
                point, last_stage, stalls = _next_start(objective, stage, last_stage), stage, 0

    def _step(self, objective: Objective, point: Point, trifle: float, final: bool) -> Step:
        current = objective.data.passes.loss.quadratic and self._measured_on is objective.sample
        if self._curvature is None or (not current and _is_worn(self._curvature, objective)):
            self._curvature, current = self._measure(objective, point.weights), True
        exact = current and self._curvature.exact
        return QuadraticModel(objective, point, self._curvature, exact, trifle, final).step()

    def _true_gap(self, objective: Objective, point: Point) -> float | None:
        """None where there is none, or where it would cost passes that count."""
        assert self._curvature
        # The weights of nearly equal columns cancel, and leave too few digits of each score for a gap to close.
        if not objective.penalty or len(self._unresolved[objective.penalty.l2]):
            return None
        if not objective.data.passes.loss.quadratic:
            return duality_gap(objective, point.weights, fresh=True) if is_small(objective) else None
        # It takes no pass, but rough steps would need several more to close it.
        return None if self._curvature.gives_rough_steps else least_squares_gap(objective, point)

    def _gain_in_blind_directions(self, objective: Objective, point: Point, trifle: float) -> Point | None:
        """The directions follow from the columns, and from how much of them the penalty covers."""
        assert self._curvature
        if (l2 := objective.penalty.l2) not in self._unresolved:
            self._unresolved[l2] = unresolved_directions(objective, point, self._curvature)
        if not len(self._unresolved[l2]):
            return None
        further = along(objective, point, self._unresolved[l2])
        return further if further.values.sum() < point.values.sum() - trifle else None

    def _measure(self, objective: Objective, weights: np.ndarray) -> Curvature:
        self._most_products = max(self._most_products, self._curvature.spent if self._curvature else 0)
        self._curvature = None  # Free the old one first.
        self._curvature = measure_band(objective, weights, self._most_products) or measure(objective, weights)
        self._measured_on = objective.sample
        return self._curvature


def _most_steps(objective: Objective) -> int:
    """A hinge with `l1` gets its weights to zero a few at a time."""
    data = objective.data
    is_stepwise = data.passes.loss.kinked and objective.penalty.l1 > 0
    return _MAX_STEPS + is_stepwise * 5 * min(data.rows, data.passes.layout.width)


def _aim(objective: Objective) -> float:
    """The last step is taken after the test, which adds a margin. Where steps cost next to nothing, go far further."""
    if objective.data.passes.loss.kinked:
        return 1e-7 if _is_cheap(objective) else 7e-5
    return 1e-10 if _is_cheap(objective) else 9e-6


def _is_cheap(objective: Objective) -> bool:
    """Without a penalty the weights themselves are read, beside their standard errors, so digits are worth more."""
    return is_small(objective) or not (objective.penalty or objective.data.passes.loss.kinked)


def _keeps_promise(objective: Objective, point: Point, step: Step, true_gap: float | None) -> bool:
    local_gap = point.slack + step.gain if step.complete else np.inf
    gap = local_gap if true_gap is None else true_gap
    return gap <= promise(objective) * point.objective + noise(objective) or point.objective <= zero(objective)


def _trifle(objective: Objective, point: Point, allowed: float) -> float:
    """The gain below which the objective, as now smoothed, counts as minimised."""
    if not objective.data.passes.loss.kinked:
        return allowed
    # A row that ought to leave the band hides the gain beyond it, and shows only one of the size of its pull squared.
    return point.pull * (0.7 * point.slack if point.slack > allowed else 0.2 * allowed)


def _is_worn(curvature: Curvature, objective: Objective) -> bool:
    """Whether the products spent on the old curvature would have paid for a new one."""
    # A narrow band holds few rows, and other ones after each step.
    fleeting = objective.data.passes.loss.kinked and curvature.exact
    return fleeting or bool(objective.penalty.l1) or curvature.spent >= curvature.cost


def _next_start(objective: Objective, stage: Iterate, earlier: Iterate | None) -> Point:
    """While the same rows stay in the band, the optimum moves along a straight line as the band narrows."""
    weights = stage.point.weights
    point = objective.at(weights)
    if earlier is None:
        return point
    guess = weights + (weights - earlier.point.weights) * (objective.width - stage.width) / (
        stage.width - earlier.width
    )
    if objective.penalty.l1:
        guess[1:] *= guess[1:] * weights[1:] > 0
    return search(objective, point, guess)
