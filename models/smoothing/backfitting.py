"""Backfitting: each term in turn takes a Newton step given the others, and updates its prior's variances."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from tfx_linear.models.families.losses import Loss

_SHORT_STEP = 0.3  # In scores. Over it the curvature changes little.
_FURTHEST = 50.0  # In scores: how far one row may ask to be moved.
_MOST_HALVINGS = 30
_SETTLED = 0.5  # In nats: a sweep that gains less has changed nothing that the rows could tell.
_LEAST_DISPERSION = 1e-14  # Of the constant's. A perfect fit leaves only rounding, which is no evidence of anything.


class Derivatives(NamedTuple):
    """Of each row's weighted loss by its scores, [rows, outputs]. Over the dispersion, that loss is in nats."""

    slope: np.ndarray
    curvature: np.ndarray
    dispersion: float
    is_known: bool = False  # Whether the labels' variance follows from their mean, as that of classes does.
    whole_slope: np.ndarray | None = None  # Before `without`.

    @property
    def squares(self) -> np.ndarray:
        """Of the slopes with all terms in place, which tell the noise. Their mean is the curvature's."""
        return (self.slope if self.whole_slope is None else self.whole_slope) ** 2 / self.dispersion

    def by_level(self, codes: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
        """Their sums in nats, [levels, outputs]. Codes beyond the levels count for nothing."""
        return self.sums(self.slope, codes, levels), self.sums(self.curvature, codes, levels)

    def sums(self, values: np.ndarray, codes: np.ndarray, levels: int) -> np.ndarray:
        return np.array([np.bincount(codes, column, levels)[:levels] for column in values.T]).T / self.dispersion

    def divided(self, by: np.ndarray) -> "Derivatives":
        return self._replace(slope=self.slope / by[:, None], curvature=self.curvature / by[:, None])

    def without(self, effect: np.ndarray) -> "Derivatives":
        """To first order, as if this part of the scores were gone."""
        return self._replace(slope=self.slope - self.curvature * effect, whole_slope=self.slope)


class Smoother(ABC):
    weights: np.ndarray  # [any, outputs]
    freedom = 0.0  # Its effective degrees of freedom, over all outputs.

    @abstractmethod
    def propose(self, at: Derivatives) -> np.ndarray:
        """The weights at the posterior's mode, where the loss is quadratic and the other terms stay as they are."""

    @abstractmethod
    def effect(self, weights: np.ndarray) -> np.ndarray:
        """[rows, outputs]."""


class Backfit:
    def __init__(
        self, loss: Loss, target: np.ndarray, weight: np.ndarray, constant: np.ndarray, inflation: float = 1
    ) -> None:
        """`inflation` is a factor on the dispersion, for rows that tell less than independent ones would."""
        self.loss, self.target, self.weight, self.inflation = loss, target, weight[:, None], inflation
        self.scores = np.tile(constant, (len(target), 1))
        self.smoothers: list[Smoother] = []
        self._least = 0.0
        self._differentiate(1.0)
        self._estimate_dispersion()
        self._least = _LEAST_DISPERSION * self.at.dispersion

    def add(self, smoother: Smoother) -> None:
        self.smoothers.append(smoother)
        self._step(smoother)

    def shift(self, change: np.ndarray) -> None:
        """Of the scores, where the caller has changed some weights."""
        self.scores += change
        self._differentiate(self.at.dispersion)

    def move(self, change: np.ndarray) -> float:
        """Along a Newton step's change of the scores, as far as is safe. That share of it is returned."""
        if self.loss.quadratic or (not self.loss.coupled and max(change.max(), -change.min()) < _SHORT_STEP):
            self.scores += change
            self.at.slope[:] += np.multiply(self.at.curvature, change, out=change)
            return 1.0
        self.shift((length := self._safe_length(change)) * change)
        return length

    def sweep(self, most: int) -> None:
        """At most so many times through all terms."""
        before = self._total(self.scores)
        for _ in range(most):
            for smoother in self.smoothers:
                self._step(smoother)
            self._differentiate(self.at.dispersion)
            self._estimate_dispersion()
            before, gain = (after := self._total(self.scores)), abs(before - after)
            if gain < _SETTLED * self.at.dispersion:
                return

    def row_losses(self) -> np.ndarray:
        return self.loss.value(self.target, self.scores).sum(axis=1)

    def in_nats(self, evidence: float) -> float:
        """Evidence that was summed over the outputs. Those of a coupled loss have one degree of freedom less."""
        outputs = self.scores.shape[1]
        return evidence * ((outputs - 1) / outputs if self.loss.coupled else 1)

    def _step(self, smoother: Smoother) -> None:
        step = smoother.propose(self.at) - smoother.weights
        smoother.weights = smoother.weights + self.move(smoother.effect(step)) * step

    def _safe_length(self, change: np.ndarray) -> float:
        """The longest t at which the loss exceeds its tangent by at most 3/4 t d'Hd. The penalised loss then falls."""
        start, length = self._total(self.scores), 1.0
        rise = np.vdot(self.at.slope, change) + 0.75 * np.vdot(self.at.curvature * change, change)
        for _ in range(_MOST_HALVINGS):
            if self._total(self.scores + length * change) <= start * (1 + 1e-12) + length * rise:
                return length
            length /= 2
        return 0.0

    def _total(self, scores: np.ndarray) -> float:
        return float(np.sum(self.weight * self.loss.value(self.target, scores)))

    def _differentiate(self, dispersion: float) -> None:
        slope, curvature = self.loss.slope(self.target, self.scores), self.loss.curvature(self.target, self.scores)
        if not self.loss.quadratic:
            # A row that is far off has a slope but no curvature, so its parabola would promise a gain without bound.
            curvature = np.maximum(curvature, np.abs(slope) / _FURTHEST)
        self.at = Derivatives(self.weight * slope, self.weight * curvature, dispersion, self.loss.logarithmic)

    def _estimate_dispersion(self) -> None:
        """The variance of the slopes over their curvature. So the scale of the row weights does not matter."""
        slope, curvature, _, is_known, _ = self.at
        if is_known:  # The slopes would vanish where classes separate.
            variance = np.sum(self.weight * curvature)
        else:
            used = sum(smoother.freedom for smoother in self.smoothers) / np.count_nonzero(self.weight)
            variance = np.vdot(slope, slope) / max(1 - used, 0.1)
        dispersion = self.inflation * variance / max(curvature.sum(), 1e-300)
        self.at = self.at._replace(dispersion=max(dispersion, self._least) or 1.0)
