"""How far to go towards a target, for each problem on its own."""

from typing import NamedTuple

import numpy as np

from tfx_linear.models.objective import Objective, Point

_MAX_TRIALS = 25
_OUT_OF_SIGHT = 1e60  # A slope so many times another tells only that the step was far too long.


class _Probe(NamedTuple):
    length: np.ndarray
    value: np.ndarray
    slope: np.ndarray

    def replaced(self, where: np.ndarray, other: "_Probe") -> "_Probe":
        return _Probe(*np.where(where, other, self))


def search(objective: Objective, start: Point, target: np.ndarray) -> Point:
    """The target itself if it is good, else a point near the least on the way there."""
    direction = target - start.weights
    first_slope = objective.dot(start.gradient, direction)
    first_slope -= objective.per_problem(objective.penalty.l1_slope(start.weights, -direction))
    # Near a kink the model is poor, and a careful search saves far dearer steps.
    flat = (0.2 if objective.loss.kinked else 0.8) * np.abs(first_slope)
    noise = np.abs(start.values) * (1e-7 if objective.layout.dense_type == "float32" else 1e-14)
    lengths = np.ones_like(start.values)
    low = high = _Probe(0 * lengths, start.values, first_slope)
    between = _between_exponential if objective.loss.exponential else _between
    settled = np.zeros(len(lengths), bool)
    for _ in range(_MAX_TRIALS):
        point = objective.at(np.where(lengths == 1, target, start.weights + lengths * direction))
        slope = objective.dot(point.gradient, direction)
        slope += objective.per_problem(objective.penalty.l1_slope(point.weights, direction))
        slope[~np.isfinite(slope)] = np.nan  # An overflow has no sign to trust.
        lower = point.values <= start.values + noise
        # The objective is convex, so a slope that still falls proves a decrease that rounding may hide.
        settled |= ((slope <= 0) & (lengths == 1)) | (lower & ((np.abs(slope) <= flat) | (-first_slope <= noise)))
        settled |= lengths == 0
        if settled.all():
            return point
        probe = _Probe(lengths, point.values, slope)
        low, high = low.replaced(slope <= 0, probe), high.replaced(~(slope <= 0), probe)
        settled |= (slope <= 0) & (high.length - low.length <= 0.1 * low.length)
        lengths = np.where(settled, lengths, np.where(first_slope < 0, between(low, high), 0.0))
    return objective.at(start.weights + np.where(settled, lengths, low.length) * direction)


def _between(low: _Probe, high: _Probe) -> np.ndarray:
    """The least of a curve that is straight but for one parabolic bend, and that fits both ends."""
    span = high.length - low.length
    with np.errstate(all="ignore"):
        rise = high.slope - low.slope
        corner = (high.slope - (high.value - low.value) / span) / rise  # Where the two tangents meet.
        half_bend = np.minimum(corner, 1 - corner)
        share = corner + half_bend * (-2 * low.slope / rise - 1)
    return low.length + span * np.clip(np.nan_to_num(share, nan=0.1), 0.001, 0.9)


def _between_exponential(low: _Probe, high: _Probe) -> np.ndarray:
    """Where the far end is much the steeper, the zero of the slope a + b * exp(rate * share) that fits both ends."""
    span = high.length - low.length
    with np.errstate(all="ignore"):
        rise = high.slope - low.slope
        rate = rise / ((high.value - low.value) / span - low.slope)
        share = np.logaddexp(0, np.log(-low.slope / rise) + rate) / rate
        share = np.where(rise < -_OUT_OF_SIGHT * low.slope, np.nan_to_num(share, nan=0.1), 0.1)
    return np.where(rate <= 4, _between(low, high), low.length + span * np.clip(share, 0.001, 0.9))
