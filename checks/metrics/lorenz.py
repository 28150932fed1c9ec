"""The rows in the order of their predictions: the Lorenz curve, its Gini index, and the deciles."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from tfx_linear.checks.metrics.ranking import Ranking


class Decile(BaseModel):
    """A tenth of the exposure, or of the rows' weight. Its figures are per unit of that."""

    exposure: float
    observed: float
    predicted: float
    error: float  # The standard error of `observed`.


@dataclass(frozen=True)
class Lorenz:
    """At each prediction, y = weight * label is ranked against e = weight, as positive rows are against negative."""

    ranking: Ranking  # Its `more` are the sums of weight * prediction, y^2, y * e and e^2.

    @classmethod
    def of(cls, label: np.ndarray, prediction: np.ndarray, weight: np.ndarray, capacity: int) -> "Lorenz":
        total = weight * label
        more = np.stack([weight * prediction, total**2, total * weight, weight**2], axis=1)
        return cls(Ranking(prediction, total, weight, capacity, more).sorted())

    def __add__(self, other: "Lorenz") -> "Lorenz":
        return Lorenz(self.ranking + other.ranking)

    def gini(self) -> float | None:
        """Twice the area between the curve and the diagonal. None where all labels are 0."""
        return None if (auc := self.ranking.auc()) is None else 2 * auc - 1

    def gini_error(self) -> float:
        """A row adds 2 * (y / sum(y) * (share of e below it - auc) + e / sum(e) * (share of y above it - auc))."""
        total, weight, auc = self.ranking.positive, self.ranking.negative, self.ranking.auc()
        by_total = ((np.cumsum(weight) - weight / 2) / weight.sum() - auc) / total.sum()
        by_weight = (1 - (np.cumsum(total) - total / 2) / total.sum() - auc) / weight.sum()
        factors = np.stack([by_total**2, 2 * by_total * by_weight, by_weight**2], axis=1)
        return float(2 * np.sqrt(max(np.sum(factors * np.asarray(self.ranking.more)[:, 1:]), 0)))

    def curve(self, points: int) -> dict[str, list[float]]:
        """Shares of the `exposure` and of the `label`, each from 0 to 1. Empty where all labels are 0."""
        pools = self.ranking.pooled(points)
        if not pools.positive.any():
            return {}
        sides = {"exposure": np.cumsum(pools.negative), "label": np.cumsum(pools.positive)}
        return {name: [0, *(sums / sums[-1]).tolist()] for name, sums in sides.items()}

    def deciles(self) -> list[Decile]:
        """From the lowest predictions up. Rows of one prediction are shared out among the deciles that they span."""
        ranking = self.ranking
        below = np.cumsum(np.pad(np.c_[ranking.negative, ranking.positive, ranking.more], [(1, 0), (0, 0)]), axis=0)
        edges = np.linspace(0, below[-1, 0], 11)
        weight, total, predicted, yy, ye, ee = (np.diff(np.interp(edges, below[:, 0], sums)) for sums in below.T)
        observed = total / weight
        error = np.sqrt(np.maximum(yy - 2 * observed * ye + observed**2 * ee, 0)) / weight
        return [
            Decile(exposure=one[0], observed=one[1], predicted=one[2], error=one[3])
            for one in zip(weight, observed, predicted / weight, error, strict=True)
        ]
