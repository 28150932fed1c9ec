"""A small refit of a model's scores: a factor for each of their parts, and weights for a few more terms."""

import numpy as np
from scipy import optimize, special

from tfx_linear.models.families.losses import CrossEntropy, LogLoss
from tfx_linear.models.families.regression import Regression


class LogOdds:
    """The cross-entropy of any classifier's scores, against classes or probabilities. One output is the second's."""

    centre, spread = 0.0, 1.0  # Targets stay as they are.

    def mean(self, scores: np.ndarray) -> np.ndarray:
        return special.expit(scores) if scores.shape[1] == 1 else special.softmax(scores, axis=1)

    def losses(self, scores: np.ndarray, target: np.ndarray) -> np.ndarray:
        if scores.shape[1] > 1:
            return CrossEntropy().value(target, scores)[:, 0]
        return (LogLoss().value(1, scores) + (1 - target) * scores)[:, 0]

    def slope(self, scores: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.mean(scores) - target


class StandardUnits:
    """A regression's own loss, in units where it is (score - target)^2 / 2 near the mean label.

    A target is (label - centre) / spread, and a score (the family's score - origin) / size.
    """

    def __init__(self, family: Regression, centre: float, spread: float) -> None:
        self.family, self.centre, self.spread = family, centre, spread
        self.origin = family.link(np.full((1, 1), centre))
        self.size = (family.link(np.full((1, 1), centre + spread)) - self.origin).item()
        self._unit = self.size**2 * family.loss.curvature(np.full((1, 1), centre), self.origin).item()

    def mean(self, scores: np.ndarray) -> np.ndarray:
        return (self.family.mean(self.origin + self.size * scores) - self.centre) / self.spread

    def losses(self, scores: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.family.loss.value(*self._own(scores, target))[:, 0] / self._unit

    def slope(self, scores: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.family.loss.slope(*self._own(scores, target)) * self.size / self._unit

    def _own(self, scores: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.centre + self.spread * target, self.origin + self.size * scores


def refit(
    scores: np.ndarray,
    parts: np.ndarray,
    terms: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    loss: LogOdds | StandardUnits,
    ridge: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The best `sum(a_j * parts_j) + terms @ b` to add to the scores: that sum, a and b."""
    count, outputs = parts.shape[1:]
    # The search runs on columns of unit size, whatever a fault has done to one.
    part_sizes = np.sqrt(np.einsum("n,npo,npo->p", weight, parts, parts)) + 1e-9
    term_sizes = np.sqrt(weight @ terms**2)[:, None] + 1e-9
    penalty = ridge / np.r_[np.maximum(part_sizes, 0.1) ** 2, np.full(terms.shape[1] * outputs, 100)]

    def shift(point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        factors, weights = point[:count] / part_sizes, point[count:].reshape(-1, outputs) / term_sizes
        return np.einsum("npo,p->no", parts, factors) + terms @ weights, factors, weights

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        moved = scores + shift(point)[0]
        slope = loss.slope(moved, target) * weight[:, None]
        gradient = np.r_[np.einsum("npo,no->p", parts, slope) / part_sizes, (terms.T @ slope / term_sizes).ravel()]
        return weight @ loss.losses(moved, target) + penalty @ point**2 / 2, gradient + penalty * point

    options = {"ftol": 1e-7, "maxiter": 300}
    return shift(optimize.minimize(objective, np.zeros(len(penalty)), jac=True, method="L-BFGS-B", options=options).x)
