"""The loss of the best constant prediction, whose score is link(mean target)."""

from dataclasses import dataclass, replace

import numpy as np

from tfx_linear.models import Family


@dataclass(frozen=True)
class NullLoss:
    """Rows are pooled by class, or into their mean, since for any deviance d and constant c
    sum(w * d(y, c)) = sum(w * d(y, mean)) + sum(w) * d(mean, c).
    """

    family: Family
    classes: int
    label: np.ndarray
    weight: np.ndarray
    within: float = 0  # The first term on the right.
    divisor: float = 0  # Of the total, in place of the rows' weight.

    @classmethod
    def of(
        cls, family: Family, classes: int, label: np.ndarray, weight: np.ndarray, within: float = 0, divisor: float = 0
    ) -> "NullLoss":
        if classes:
            label, weight = np.arange(classes), np.bincount(label, weight, classes)
        rows = cls(family, classes, label[weight > 0], weight[weight > 0], within, divisor)
        if classes or not weight.any():
            return rows
        return replace(rows, label=rows._mean(), weight=weight.sum(keepdims=True), within=rows._total())

    def __add__(self, other: "NullLoss") -> "NullLoss":
        label, weight = np.r_[self.label, other.label], np.r_[self.weight, other.weight]
        within, divisor = self.within + other.within, self.divisor + other.divisor
        return self.of(self.family, self.classes, label, weight, within, divisor)

    @property
    def value(self) -> float:
        return self._total() / (self.divisor or self.weight.sum())

    def _mean(self) -> np.ndarray:
        """About the first row, so that the mean of equal labels is exact."""
        target = self.family.target(self.label, self.family.outputs(self.classes))
        return target[0] + np.average(target - target[0], axis=0, weights=self.weight)

    def _total(self) -> float:
        if not np.ptp(self.label):  # Here the link may be infinite, as log(0) is.
            return self.within
        scores = np.tile(self.family.link(self._mean()), (len(self.label), 1))
        return self.within + float(self.weight @ self.family.row_losses(self.label, scores))
