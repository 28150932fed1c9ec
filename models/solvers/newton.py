"""Newton's method, with a kinked loss smoothed less and less."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tfx_linear.models.arrays import ratio_or_zero
from tfx_linear.models.design.dataset import Subset
from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.penalty import shortest_subgradient
from tfx_linear.models.solvers import plan
from tfx_linear.models.solvers.active_set import ActiveSet, ExactModels
from tfx_linear.models.solvers.collinearity import step_along, unresolved_directions
from tfx_linear.models.solvers.curvature import Curvature, Solve
from tfx_linear.models.solvers.journal import Iterate
from tfx_linear.models.solvers.line_search import search

_NARROWING = 4.0
_LEAST_SMOOTHING = 1e-12
_MAX_STALLS = 3
_REACH = 30.0  # The furthest that a step goes where the loss is flat, in units of the score.
_MAX_PRODUCTS = 250
_ROUNDS_PER_DEPTH = 3  # Of the active-set method, times the rows per term.


class NewtonStep(NamedTuple):
    target: np.ndarray
    gain: float  # What the model promises: half of the squared Newton decrement, g' H^-1 g / 2.
    complete: bool = True  # False if the search for the model's minimum was cut short.


class Newton:
    """It keeps its last curvature, which stays useful when the penalty or the fold changes."""

    def __init__(self) -> None:
        self._curvature: Curvature | None = None
        self._measured_on: Subset | None = None
        self._most_products = 0  # That were spent on one curvature.
        self._unresolved: dict[float, np.ndarray] = {}

    def iterates(self, objective: Objective, weights: np.ndarray, rough: float | None = None) -> Iterator[Iterate]:
        """The start, and then each step, until gain + slack is well within the tolerance, or within `rough`.

        The gain is what the next step promises. Where the duality gap is cheap, the steps go on until that agrees.
        """
        tolerance, noise = rough or plan.newton_tolerance(objective), objective.noise
        if plan.uses_normal_equations(objective):
            curvature = self._curvature or self._measure(objective, weights)
            if self._measured_on is objective.subset:
                objective = replace(objective, equations=curvature.equations)
        point, stalls, last_stage, bound = objective.at(objective.without_slot_means(weights)), 0, None, None
        yield Iterate(point, objective.smoothing)
        for _ in range(plan.most_newton_steps(objective)):
            allowed = tolerance * point.objective + noise
            negligible = _negligible_gain(objective, point, allowed)
            step, before = self._step(objective, point, negligible, final=not rough and point.slack <= allowed), point
            assert self._curvature
            settled = step.complete and step.gain <= negligible
            if step.gain > noise or bound:
                point = search(objective, point, objective.without_slot_means(step.target))
            if len(directions := self._unresolved_directions(objective, point, self._curvature)):
                further = step_along(objective, point, directions)
                if further.values.sum() < point.values.sum() - negligible:
                    point, settled = further, False
            stalls = 0 if point.values.sum() < before.values.sum() else stalls + 1
            stage = Iterate(point, objective.smoothing, self._curvature.method)
            is_exact = point.slack <= allowed or objective.smoothing <= _LEAST_SMOOTHING
            if stalls >= _MAX_STALLS or (settled and is_exact):
                # The weights of nearly equal columns cancel, and leave too few digits for a duality gap to close.
                bound = None if rough or len(directions) else plan.cheap_duality_gap(objective, point, self._curvature)
                converged = _is_within_tolerance(objective, point, step, bound)
                if converged or bound is None or stalls >= _MAX_STALLS:
                    yield stage._replace(converged=converged)
                    return
            yield stage
            if settled and point.slack > allowed:
                # The slack falls at least in step with the smoothing, so the last stage need not go the whole way.
                objective = replace(objective, smoothing=stage.smoothing / min(_NARROWING, 1.5 * point.slack / allowed))
                point, last_stage, stalls = _next_start(objective, stage, last_stage), stage, 0

    def curvature(self, objective: Objective, weights: np.ndarray, passes: float) -> Curvature:
        """The last one, until it has served so many passes, and those that a new one is worth."""
        last, is_constant = self._curvature, objective.loss.quadratic and self._measured_on is objective.subset
        if last and (is_constant or last.spent < max(passes, last.cost + 2)):
            return last
        return self._measure(objective, weights)

    def _step(self, objective: Objective, point: Point, negligible: float, final: bool) -> NewtonStep:
        current = objective.loss.quadratic and self._measured_on is objective.subset
        if self._curvature is None or (not current and _is_stale(self._curvature, objective)):
            self._curvature, current = self._measure(objective, point.weights), True
        exact = current and self._curvature.exact
        return QuadraticModel(objective, point, self._curvature, exact, negligible, final).step()

    def _unresolved_directions(self, objective: Objective, point: Point, curvature: Curvature) -> np.ndarray:
        """They follow from the columns, and from how much of them the penalty covers."""
        if (ridge := objective.penalty.least_ridge(objective.layout.dense)) not in self._unresolved:
            self._unresolved[ridge] = unresolved_directions(objective, point.weights, curvature)
        return self._unresolved[ridge]

    def _measure(self, objective: Objective, weights: np.ndarray) -> Curvature:
        self._most_products = max(self._most_products, self._curvature.spent if self._curvature else 0)
        self._curvature = None  # Free the old one first.
        self._curvature = plan.newton_curvature(objective, weights, self._most_products)
        self._measured_on = objective.subset
        return self._curvature


@dataclass
class QuadraticModel:
    """Of the objective around a point. Its minimum is Newton's step."""

    objective: Objective
    point: Point
    curvature: Curvature
    exact: bool  # Whether `curvature` is the Hessian at this point.
    negligible: float  # A gain below this counts as none,
    final: bool  # and if this is set, ends the fit as converged.

    def __post_init__(self) -> None:
        self._penalty, self._damping, self._complete = self.objective.penalty, self._choose_damping(), True
        self._extra = self._damping + self._penalty.ridge

    def step(self) -> NewtonStep:
        weights, gradient = self.point.weights, self.point.gradient
        if not self._penalty.has_l1:
            direction = self._solver()(-gradient) if self.exact else self._conjugate_gradients(-gradient)
            return NewtonStep(weights + direction, -float(np.vdot(gradient, direction)) / 2, self._complete)
        l1 = self._penalty.l1 * np.ones_like(weights)
        if self.curvature.first and not self.exact:
            rough = ActiveSet(self._times, self._conjugate_gradients, l1, exact=False)
            target, gain, complete = rough.minimise(weights, gradient, self.negligible)
            return NewtonStep(target, gain, complete and self._complete)
        models = ExactModels(self.curvature.with_matrices(self._penalty), self._extra, l1)
        # With few rows per term, a hinge's model holds only close by. The line search would undo a long way, and leave
        # weights that are not quite zero, each of which then takes a round of its own.
        depth = math.ceil(self.objective.data.rows / len(weights))
        rounds = _ROUNDS_PER_DEPTH * depth if self.objective.loss.kinked else None
        target, gains, complete = models.minimise(weights, gradient, self.negligible, rounds)
        return NewtonStep(target, float(gains.sum()), complete)

    def _choose_damping(self) -> np.ndarray:
        """Levenberg's: |g| / reach, with each column at its own scale. So it fades at the optimum."""
        objective, weights, squares = self.objective, self.point.weights, self.objective.scales.mean_squares
        if objective.loss.quadratic:
            return np.zeros_like(weights)
        gradient = shortest_subgradient(weights, self.point.gradient, objective.penalty.l1)
        length = np.sqrt(objective.dot(ratio_or_zero(gradient, squares), gradient))
        return length / _REACH * objective.scales.inlier_squares * np.ones_like(weights)

    def _solver(self, free: np.ndarray | None = None) -> Solve:
        if free is None:
            solve = self.curvature.kept_solver(self._penalty, self._extra, self.exact)
        else:
            solve = self.curvature.solver(self._penalty, self._extra, free)
        return lambda values: self.objective.without_shift(solve(self.objective.without_shift(values)))

    def _times(self, direction: np.ndarray) -> np.ndarray:
        self.curvature.spent += 1
        (product,) = self.objective.total("hessian_times", direction, self.point.weights)
        return product + self._penalty.smooth_gradient(direction) + self._damping * direction

    def _conjugate_gradients(self, values: np.ndarray, free: np.ndarray | None = None) -> np.ndarray:
        """Solves H x = values roughly, for all problems at once."""
        dot, precondition = self.objective.dot, self._solver(free)
        solution, residual = np.zeros_like(values), values
        direction = precondition(residual)
        size = first_size = dot(residual, direction)
        for _ in range(_MAX_PRODUCTS):
            if size.sum() <= self._forcing(np.vdot(values, solution) / 2) ** 2 * first_size.sum():
                return solution
            product = self._times(direction) if free is None else self._times(direction) * free
            length = ratio_or_zero(size, dot(direction, product))
            solution, residual = solution + length * direction, residual - length * product
            preconditioned = precondition(residual)
            size, previous = dot(residual, preconditioned), size
            direction = preconditioned + ratio_or_zero(size, previous) * direction
        # H >= ridge, so the residual hides a gain of at most |residual|^2 / (2 ridge).
        room = self.negligible - np.vdot(values, solution) / 2
        self._complete &= bool(np.vdot(residual, residual) < 2 * self._penalty.least_ridge() * room)
        return solution

    def _forcing(self, gain: float) -> float:
        """The share of the residual that may remain. A gain that ends the fit must not be an underestimate."""
        decisive = self.final and gain <= self.negligible
        if len(self.curvature.diagonal):
            return 0.003 if decisive else 0.1
        return 0.15 if decisive else 0.3


def _is_within_tolerance(objective: Objective, point: Point, step: NewtonStep, duality_gap: float | None) -> bool:
    estimate = point.slack + step.gain if step.complete else np.inf
    excess = estimate if duality_gap is None else duality_gap
    return excess <= objective.tolerance * point.objective + objective.noise or point.objective <= objective.zero


def _negligible_gain(objective: Objective, point: Point, allowed: float) -> float:
    """The gain below which the objective, as now smoothed, counts as minimised."""
    if not objective.loss.kinked:
        return allowed
    # A row that ought to leave the smoothed interval hides the gain beyond it, and shows one of about dual^2 only.
    return point.typical_dual * (0.7 * point.slack if point.slack > allowed else 0.2 * allowed)


def _is_stale(curvature: Curvature, objective: Objective) -> bool:
    """Whether the products spent on the old curvature would have paid for a new one."""
    # Few rows lie near a kink, and other ones after each step. With `l1`, an old one costs many products.
    fleeting = curvature.exact and (objective.loss.kinked or objective.penalty.has_l1)
    return fleeting or curvature.spent >= curvature.cost


def _next_start(objective: Objective, stage: Iterate, earlier: Iterate | None) -> Point:
    """While the same rows stay in the smoothed interval, the optimum is linear in its width."""
    weights = stage.point.weights
    point = objective.at(weights)
    if earlier is None:
        return point
    change = (weights - earlier.point.weights) * (objective.smoothing - stage.smoothing)
    guess = weights + change / (stage.smoothing - earlier.smoothing)
    return search(objective, point, guess * ((guess * weights > 0) | (objective.penalty.l1 == 0)))
