"""The losses that a verdict rests on, under the names and in the units of the metrics."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel

from tfx_linear.checks.metrics.mean import Mean
from tfx_linear.checks.metrics.null_loss import NullLoss
from tfx_linear.checks.metrics.sums import Sums
from tfx_linear.models import Family

type ComparedWith = Literal["constant", "live", "reference"]  # The last is the live model, on its own test rows.


class ComparedLoss(BaseModel):
    name: str
    against: ComparedWith
    rows: int
    model: float
    other: float


@dataclass(frozen=True)
class Criterion:
    """A family's loss, with its class weights. Every part of the rows has the same, so a sum keeps one."""

    family: Family
    class_weights: list[float]
    measure: str = "loss"  # Of the comparison with the baseline model.

    def __add__(self, other: "Criterion") -> "Criterion":
        return self

    @property
    def name(self) -> str:
        loss = self.family.loss
        if not self.family.has_classes:
            return "mean squared error" if loss.quadratic else "deviance"
        plain = "log loss" if loss.logarithmic else "hinge loss" if loss.kinked else "squared hinge loss"
        return f"weighted {plain}" if self.is_weighted else plain

    @property
    def paired_name(self) -> str:
        return self.name if self.measure == "loss" else self.measure

    @property
    def is_weighted(self) -> bool:
        return any(weight != 1 for weight in self.class_weights)

    def weight(self, label: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return weight * np.array(self.class_weights)[label] if self.family.has_classes else weight

    def mean(self, loss: np.ndarray, weight: np.ndarray, exposure: np.ndarray) -> Mean:
        """A number's loss is half its deviance, and that is a mean over the rows and not over their exposure."""
        return Mean.of(loss, weight) if self.family.has_classes else Mean.of(2 * loss * exposure, weight / exposure)

    def paired_mean(self, loss: np.ndarray, weight: np.ndarray, exposure: np.ndarray) -> Mean:
        return self.mean(loss, weight, exposure) if self.measure == "loss" else Mean.of(loss, weight)

    def of_constant(self, label: np.ndarray, weight: np.ndarray, exposure: np.ndarray) -> NullLoss:
        if self.family.has_classes:
            return NullLoss.of(self.family, len(self.class_weights), label, weight)
        return NullLoss.of(self.family, 0, label, weight, divisor=float(np.sum(weight / exposure)) / 2)

    def against_constant(self, sums: Sums) -> list[ComparedLoss]:
        """A classifier without probabilities may pass by its error instead."""
        figures = {self.name: (sums["loss"].value, sums["null loss"].value)}
        if self.family.has_classes and not self.family.has_probabilities:
            confusion = sums["test"].confusion * np.array(self.class_weights)[:, None]
            errors = 1 - np.array([np.trace(confusion), confusion.sum(axis=1).max()]) / confusion.sum()
            figures["weighted error" if self.is_weighted else "error rate"] = tuple(errors)
        return [
            ComparedLoss(name=name, against="constant", rows=sums["loss"].rows, model=model, other=other)
            for name, (model, other) in figures.items()
        ]

    def against_baseline(self, paired: Sums, against: ComparedWith = "live") -> list[ComparedLoss]:
        if not (excess := paired.get("excess", Mean())).rows:
            return []
        other = paired["baseline loss"].value
        model = other + excess.value
        return [ComparedLoss(name=self.paired_name, against=against, rows=excess.rows, model=model, other=other)]
