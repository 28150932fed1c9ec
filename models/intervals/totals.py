"""Intervals of a count or a total over an exposure.

Quantiles of residuals cannot be carried to another exposure, so a distribution is fitted to the held-out rows. It need
only be roughly right: each end is its quantile at the level that leaves the right share of those rows outside.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel
from scipy import special

from tfx_linear.models.arrays import math_of
from tfx_linear.models.intervals.held_out import HeldOut
from tfx_linear.models.intervals.search import largest_tail
from tfx_linear.models.rows import Array

_LOG_MEANS = (-200, 200)  # Their squares stay finite.
_LOG_EVENTS = (-30.0, 20.0)
_MOST_HALVINGS = 100

# Applies a function of NumPy's to other values, and takes it to be constant beyond a span.
type Interpolator = Callable[[Callable[[np.ndarray], np.ndarray], Array, tuple[float, float]], Array]


class Totals(BaseModel):
    parameters: list[float]
    tails: tuple[float, float] = (0, 0)  # The distribution's probabilities below `low` and above `high`.

    _LIMITS: ClassVar[list[tuple[float, float]]]  # Of the parameters.

    @classmethod
    def calibrated(cls, rows: HeldOut, level: float) -> Self:
        from scipy.optimize import minimize  # Late, because scoring has no use for it.

        def loss(parameters: np.ndarray) -> float:
            tried = fitted.model_copy(update={"parameters": parameters})
            return -np.average(tried._log_likelihood(capped), weights=rows.weight)

        fitted = cls._start(capped := _capped(rows))
        fitted.parameters = minimize(loss, fitted.parameters, method="L-BFGS-B", bounds=cls._LIMITS).x.tolist()
        below, at, above = fitted._probabilities(rows)
        at = np.maximum(at, 1e-300)
        # The k-th of n ordered values has k / (n + 1) of their distribution below it, and k - 1 of those values.
        allowed = max(((1 - level) / 2 * (rows.effective_rows + 1) - 1) / rows.effective_rows, 0)

        def tail(beyond: np.ndarray) -> float:
            # A value with a probability of its own is spread over that, as in the randomised probability transform.
            return largest_tail(
                lambda share: np.average(np.clip((share - beyond) / at, 0, 1), weights=rows.weight) <= allowed
            )

        fitted.tails = tail(below), tail(above)
        return fitted

    def bounds(self, scores: np.ndarray, exposure: np.ndarray) -> dict[str, np.ndarray]:
        """NaN where the exposure is."""
        ends, is_exposed = np.tile(exposure * 0.0, (2, 1)), exposure > 0
        ends[:, is_exposed] = self._ends(scores[is_exposed, 0], exposure[is_exposed])
        return {"low": ends.min(axis=0), "high": ends[1]}

    def interpolated_bounds(self, scores: Array, log_exposure: Array, interpolate: Interpolator) -> dict[str, Array]:
        """For SQL, which has no incomplete beta or gamma function. Each end needs just one function of one number."""
        low, high = (self._interpolated_end(end, scores, log_exposure, interpolate) for end in (0, 1))
        return {"low": math_of(scores).minimum(low, high), "high": high}

    @abstractmethod
    def _interpolated_end(self, end: int, score: Array, log_exposure: Array, interpolate: Interpolator) -> Array: ...

    @classmethod
    @abstractmethod
    def _start(cls, rows: HeldOut) -> Self: ...

    @abstractmethod
    def _log_likelihood(self, rows: HeldOut) -> np.ndarray: ...

    @abstractmethod
    def _probabilities(self, rows: HeldOut) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of a total below each label, equal to it, and above it."""

    @abstractmethod
    def _ends(self, score: np.ndarray, exposure: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


class CountTotals(Totals):
    """Negative binomial, with a variance of mean * (1 + a + b * mean). The parameters are log(a) and log(b)."""

    kind: Literal["counts"] = "counts"

    _LIMITS = [(-12, 30), (-30, 10)]

    @classmethod
    def _start(cls, rows: HeldOut) -> Self:
        return cls(parameters=[-1, -2])

    def _log_likelihood(self, rows: HeldOut) -> np.ndarray:
        size, excess = self._shape(rows.score, rows.exposure)
        ways = -np.log(size + rows.label) - special.betaln(size, rows.label + 1)
        return ways - size * np.log1p(excess) - rows.label * np.log1p(1 / excess)

    def _probabilities(self, rows: HeldOut) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shape, count = self._shape(rows.score, rows.exposure), np.round(rows.label)
        above, from_here = _above(count, *shape), np.where(count > 0, _above(np.maximum(count - 1, 0), *shape), 1)
        return 1 - from_here, from_here - above, above

    def _ends(self, score: np.ndarray, exposure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shape = self._shape(score, exposure)
        return _least_count(1 - self.tails[0], *shape), _least_count(self.tails[1], *shape)

    def _interpolated_end(self, end: int, score: Array, log_exposure: Array, interpolate: Interpolator) -> Array:
        math, log_mean = math_of(score), score + log_exposure
        ratio = interpolate(partial(self._ratio, (1 - self.tails[0], self.tails[1])[end]), log_mean, _LOG_EVENTS)
        return math.maximum(math.ceil(ratio * (math.exp(log_mean) + 1.0) - 1.0), 0.0)

    def _ratio(self, above: float, log_mean: np.ndarray) -> np.ndarray:
        """(count + 1) / (mean + 1), for the count with this probability above it. The count need not be whole."""
        shape, scale = self._shape(log_mean, np.ones(1)), np.exp(log_mean) + 1
        low, high = np.full_like(log_mean, -35), np.full_like(log_mean, 25)  # Logarithms of the ratio.
        for _ in range(56):
            middle = (low + high) / 2
            is_enough = _above(np.exp(middle) * scale - 1, *shape) <= above
            low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
        return np.exp(high)

    def _shape(self, score: np.ndarray, exposure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The size, and variance / mean - 1."""
        mean, (a, b) = _mean(score, exposure), np.exp(self.parameters)
        return mean / (a + b * mean), a + b * mean


class AmountTotals(Totals):
    """0 where a Poisson number of events is, and else gamma, with a variance of mean^2 * ((1 + c) / events + d).

    events = exposure * exp(a + b * (score - centre)). A Tweedie total has b = 2 - power, and d = 0.
    The parameters are a, b, log(c), log(d), and a shift of the score, since a few huge claims can lift a mean far.
    """

    kind: Literal["amounts"] = "amounts"
    centre: float

    _LIMITS = [(-60, 60), (-1, 2), (-10, 10), (-20, 10), (-30, 30)]

    @classmethod
    def _start(cls, rows: HeldOut) -> Self:
        zeros = np.clip(np.average(rows.label == 0, weights=rows.weight), 1e-6, 1 - 1e-6)
        rate = -np.log(zeros) / np.median(rows.exposure)
        ratio = (rows.weight @ rows.label) / (rows.weight @ _mean(rows.score, rows.exposure))
        shift = np.log(ratio or 1)
        return cls(parameters=[np.log(rate), 0.5, 0, -2, shift], centre=np.median(rows.score))

    def _log_likelihood(self, rows: HeldOut) -> np.ndarray:
        events, shape, scale = self._shape(rows.score, rows.exposure)
        ratio = np.where(rows.label > 0, rows.label / scale, 1)
        density = (shape - 1) * np.log(ratio) - ratio - special.gammaln(shape) - np.log(scale)
        return np.where(rows.label > 0, np.log(-np.expm1(-events)) + density, -events)

    def _probabilities(self, rows: HeldOut) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        events, shape, scale = self._shape(rows.score, rows.exposure)
        above = -np.expm1(-events) * special.gammaincc(shape, rows.label / scale)
        at = np.exp(-events) * (rows.label == 0)
        return np.maximum(1 - above - at, 0), at, above

    def _ends(self, score: np.ndarray, exposure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        events, shape, scale = self._shape(score, exposure)
        above = np.array([[1 - self.tails[0]], [self.tails[1]]]) / -np.expm1(-events)
        low, high = scale * special.gammainccinv(shape, np.minimum(above, 1))
        return low, high

    def _interpolated_end(self, end: int, score: Array, log_exposure: Array, interpolate: Interpolator) -> Array:
        (a, b), shift = self.parameters[:2], self.parameters[4]

        def over_mean(log_events: np.ndarray) -> np.ndarray:
            centre, exposure = np.full_like(log_events, self.centre), np.exp(log_events - a)
            return self._ends(centre, exposure)[end] / _mean(centre + shift, exposure)

        math, ratio = math_of(score), interpolate(over_mean, log_exposure + a + (score - self.centre) * b, _LOG_EVENTS)
        return math.maximum(ratio, 0.0) * math.exp(math.minimum(score + shift + log_exposure, _LOG_MEANS[1]))

    def _shape(self, score: np.ndarray, exposure: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The expected events; and the shape and scale of a total above 0."""
        (a, b), (c, d), shift = self.parameters[:2], np.exp(self.parameters[2:4]), self.parameters[4]
        events = np.exp(np.clip(np.log(exposure) + a + b * (score - self.centre), *_LOG_EVENTS))
        positive = -np.expm1(-events)
        shape = 1 / (positive * (1 + (1 + c) / events + d) - 1)
        return events, shape, _mean(score + shift, exposure) / positive / shape


def _capped(rows: HeldOut) -> HeldOut:
    """So that one huge claim does not set the shape. It still counts among the rows that lie outside."""
    if not (is_positive := rows.label > 0).any():
        return rows
    size = _mean(rows.score, rows.exposure) + np.median(rows.label[is_positive])
    most = 2 * np.quantile((rows.label / size)[is_positive], 0.99, method="lower")
    return rows._replace(label=np.minimum(rows.label, most * size))


def _mean(score: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(score + np.log(exposure), *_LOG_MEANS))


def _above(count: np.ndarray, size: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """The negative binomial's probability of more than that."""
    return special.betainc(count + 1, size, excess / (1 + excess))


def _least_count(above: float, size: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """That has at most this probability above it. By bisection, between the bounds of Cantelli's inequality."""
    mean, spread, odds = size * excess, np.sqrt(size * excess * (1 + excess)), np.sqrt((1 - above) / above)
    low, high = np.maximum(np.floor(mean - spread / odds), 0), np.ceil(mean + spread * odds)
    for _ in range(_MOST_HALVINGS):
        if not len(rows := np.flatnonzero(low < high)):
            break
        middle = np.floor((low[rows] + high[rows]) / 2)
        is_enough = _above(middle, size[rows], excess[rows]) <= above
        low[rows], high[rows] = np.where(is_enough, low[rows], middle + 1), np.where(is_enough, middle, high[rows])
    return high
