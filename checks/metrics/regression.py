"""The metrics of a predicted number."""

from dataclasses import dataclass

import numpy as np

from tfx_linear.checks.metrics.mean import Z_95, Interval, Mean
from tfx_linear.checks.metrics.sums import MetricSums, Sums


@dataclass(frozen=True)
class Unexplained:
    """What the error of 1 - R² needs. Its numerator and denominator rise together with each large label."""

    centre: float
    size: float  # Of the labels' distances from the centre, whose fourth powers could overflow.
    products: np.ndarray  # sum(w^2 * v * v'), where v = (1, u, u^2, e^2), u = (y - centre) / size, e = error / size

    @classmethod
    def of(cls, label: np.ndarray, error: np.ndarray, weight: np.ndarray) -> "Unexplained":
        centre = float(label.mean())
        size = max(np.abs(label - centre).max(), np.abs(error).max()) or 1e-150
        distance = (label - centre) / size
        terms = np.stack([np.ones(len(label)), distance, distance**2, (error / size) ** 2]) * weight
        return cls(centre, size, terms @ terms.T)

    def __add__(self, other: "Unexplained") -> "Unexplained":
        size = max(self.size, other.size, abs(other.centre - self.centre))
        return Unexplained(self.centre, size, self._about(self.centre, size) + other._about(self.centre, size))

    def relative_error(self, label: Mean, mse: float) -> float:
        """By the delta method, of log(mse / variance): a row adds e^2 / mse - (y - mean)^2 / variance."""
        slope = np.array([0, 0, -1, label.variance / mse])
        return float(np.sqrt(max(slope @ self._about(label.value, label.variance**0.5) @ slope, 0)) / label.weight)

    def _about(self, centre: float, size: float) -> np.ndarray:
        shift, scale = (self.centre - centre) / size, self.size / size
        change = np.diag([1, scale, scale**2, scale**2])
        change[1:3, 0], change[2, 1] = (shift, shift**2), 2 * shift * scale
        return change @ self.products @ change.T


@dataclass(frozen=True)
class RegressionSums(MetricSums):
    label: Mean
    unexplained: Unexplained

    @classmethod
    def of(cls, label: np.ndarray, prediction: np.ndarray, weight: np.ndarray) -> "RegressionSums":
        error = prediction - label
        means = Sums(mse=Mean.of(error**2, weight), mae=Mean.of(np.abs(error), weight))
        return cls(means, Mean.of(label, weight), Unexplained.of(label, error, weight))

    def constant_metrics(self) -> dict[str, float]:
        """Of predicting the mean."""
        return {"mse": self.label.variance, "rmse": self.label.variance**0.5, "r2": 0}

    def intervals(self) -> dict[str, Interval]:
        found, mse = super().intervals(), self.means["mse"].value
        found["rmse"] = found["mse"][0] ** 0.5, found["mse"][1] ** 0.5
        if variance := self.label.variance:
            factor = np.exp(Z_95 * self.unexplained.relative_error(self.label, mse)) if mse else 1
            found["r2"] = 1 - mse / variance * factor, 1 - mse / variance / factor
        return found

    def _derived(self) -> dict[str, float]:
        mse, variance = self.means["mse"].value, self.label.variance
        return {"rmse": mse**0.5} | ({"r2": 1 - mse / variance} if variance else {})
