"""The metrics of a predicted count, rate or amount. A row is its rate, with its weight times its exposure."""

from dataclasses import dataclass

import numpy as np

from tfx_linear.checks.metrics.lorenz import Lorenz
from tfx_linear.checks.metrics.mean import Z_95, Interval, Mean
from tfx_linear.checks.metrics.null_loss import NullLoss
from tfx_linear.checks.metrics.sums import MetricSums, Sums
from tfx_linear.models import Family
from tfx_linear.serving.predictions import Predictions


@dataclass(frozen=True)
class DevianceProducts:
    """What the error of 1 - D² needs. The model's loss and a constant's rise together with each large label."""

    family: Family
    centre: float  # Near the mean label, which is not known until all rows are in.
    products: np.ndarray  # sum(w^2 * v * v'), where v = (1, y / centre, the loss of the centre, that of the model)

    @classmethod
    def of(cls, label: np.ndarray, answers: Predictions, loss: np.ndarray, weight: np.ndarray) -> "DevianceProducts":
        family, centre = answers.family, float(np.median(answers.prediction)) or 1.0
        terms = np.stack([np.ones(len(label)), label / centre, _losses(family, label, centre), loss]) * weight
        return cls(family, centre, terms @ terms.T)

    def __add__(self, other: "DevianceProducts") -> "DevianceProducts":
        return DevianceProducts(self.family, self.centre, self.products + other._about(self.centre))

    def relative_error(self, label: Mean, loss: float, null_loss: float) -> float:
        """By the delta method, of log(loss / null loss): a row adds its share of the one, less that of the other."""
        slope = np.array([0, 0, -1 / null_loss, 1 / loss])
        return float(np.sqrt(max(slope @ self._about(label.value) @ slope, 0)) / label.weight)

    def _about(self, centre: float) -> np.ndarray:
        """The losses of two constants differ by a straight line in the label, which two labels settle."""
        labels = np.array([1, 2]) * self.centre
        first, second = _losses(self.family, labels, centre) - _losses(self.family, labels, self.centre)
        change = np.diag([1, self.centre / centre, 1, 1])
        change[2, :2] = 2 * first - second, second - first
        return change @ self.products @ change.T


def _losses(family: Family, label: np.ndarray, constant: float) -> np.ndarray:
    return family.row_losses(label, family.link(np.full((len(label), 1), constant)))


@dataclass(frozen=True)
class DevianceSums(MetricSums):
    """deviance = sum(weight * exposure * unit deviance) / sum(weight), and D² = 1 - deviance / a constant's."""

    label: Mean
    prediction: Mean
    squared_error: Mean
    null_loss: NullLoss
    products: DevianceProducts
    lorenz: Lorenz

    @classmethod
    def of(
        cls, label: np.ndarray, answers: Predictions, weight: np.ndarray, exposure: np.ndarray | float, capacity: int
    ) -> "DevianceSums":
        """`weight` has the exposure in it."""
        loss, error = answers.family.row_losses(label, answers.raw_scores), answers.prediction - label
        return cls(
            Sums(deviance=Mean.of(2 * loss * exposure, weight / exposure), mae=Mean.of(np.abs(error), weight)),
            Mean.of(label, weight),
            Mean.of(answers.prediction, weight),
            Mean.of(error**2, weight),
            NullLoss.of(answers.family, 0, label, weight),
            DevianceProducts.of(label, answers, loss, weight),
            Lorenz.of(label, answers.prediction, weight, capacity),
        )

    def constant_metrics(self) -> dict[str, float]:
        """Of predicting the mean."""
        return {"deviance": self._null_deviance, "d2": 0, "gini": 0, "rmse": self.label.variance**0.5}

    def intervals(self) -> dict[str, Interval]:
        found, (low, high) = super().intervals(), self.squared_error.interval()
        found["rmse"] = low**0.5, high**0.5
        if (null_loss := self.null_loss.value) > 0:
            left = self.means["deviance"].value / self._null_deviance
            error = self.products.relative_error(self.label, left * null_loss, null_loss) if left > 0 else 0
            found["d2"] = 1 - left * np.exp(Z_95 * error), 1 - left / np.exp(Z_95 * error)
        if (gini := self.lorenz.gini()) is not None:
            margin = Z_95 * self.lorenz.gini_error()
            found["gini"] = max(gini - margin, -1), min(gini + margin, 1)
        return found

    def _derived(self) -> dict[str, float]:
        found = {"d2": 1 - self.means["deviance"].value / self._null_deviance} if self._null_deviance > 0 else {}
        if (gini := self.lorenz.gini()) is not None:
            found["gini"] = gini
        return found | {"rmse": self.squared_error.value**0.5}

    @property
    def _null_deviance(self) -> float:
        return 2 * self.null_loss.value * self.label.weight / self.means["deviance"].weight
