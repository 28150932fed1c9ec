"""What all variants are measured by: the same labels, the same weights, and metrics that mean the same for each."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy.special import stdtrit

from tfx_linear.checks.evaluation.scoring import metric_sums
from tfx_linear.checks.metrics.regression import RegressionSums
from tfx_linear.checks.metrics.sums import MetricSums
from tfx_linear.models import family_of
from tfx_linear.pipeline.experiments.rows import VariantRows
from tfx_linear.serving.predictions import Predictions
from tfx_linear.spec import InputError, did_you_mean
from tfx_linear.spec.model_types import MODEL_TYPES

# Each variant's own loss where they share it. Else one that asks less of them.
_PREFERRED = ("log_loss", "auc", "accuracy", "deviance", "rmse")
_OF_ONE_LOSS = ("deviance", "d2")
_OF_TOTALS = ("rmse", "mae", "mse", "r2")


@dataclass(frozen=True)
class Yardstick:
    label: np.ndarray  # As in the file.
    weight: np.ndarray  # Without the exposure.
    by_totals: bool  # Where the variants differ in their exposure, and so in the unit of their predictions.
    shared: list[str]  # Metrics.
    notices: list[str]

    @classmethod
    def of(cls, variants: Sequence[VariantRows]) -> "Yardstick":
        first, models = variants[0], [one.variant.spec.model for one in variants]
        is_weighted_alike = len({one.layout.weight for one in variants}) == 1
        by_totals = len({one.layout.exposure for one in variants}) > 1
        own = [MODEL_TYPES[model.type].metrics for model in models]
        shared = [name for name in own[0] if all(name in its for its in own)]
        if any(family_of(model).loss != family_of(models[0]).loss for model in models):
            shared = [name for name in shared if name not in _OF_ONE_LOSS]
        notices = [
            *["the variants differ in data.weight, so all are measured without weights"] * (not is_weighted_alike),
            *["the variants differ in data.exposure, so each is measured by the total that it expects"] * by_totals,
        ]
        weight = first.column(first.layout.weight if is_weighted_alike else None)
        return cls(first.labels, weight, by_totals, [*_OF_TOTALS] if by_totals else shared, notices)

    def ranking_metric(self, asked: str | None) -> str:
        if asked is None:
            return next((name for name in _PREFERRED if name in self.shared), self.shared[0])
        if asked not in self.shared:
            raise InputError(f'--metric: "{asked}" is not one that all variants share.{did_you_mean("", self.shared)}')
        return asked

    def sums(self, variant: VariantRows, scores: np.ndarray, part_of: np.ndarray) -> list[MetricSums | None]:
        """For each part of the rows, from 0 up. None for a part without weight."""
        answers = Predictions(family_of(variant.variant.spec.model), scores)
        exposure = variant.column(variant.layout.exposure)
        label = self.label / exposure if variant.layout.exposure else self.label

        def measured(rows: np.ndarray) -> MetricSums:
            its, weight, units = answers.take(rows), self.weight[rows], exposure[rows]
            if self.by_totals:
                return RegressionSums.of(self.label[rows], its.prediction * units, weight)
            return metric_sums(label[rows], its, weight * units, units)

        parts = (np.flatnonzero((part_of == part) & (self.weight > 0)) for part in range(part_of.max() + 1))
        return [measured(rows) if len(rows) else None for rows in parts]

    def metrics(self, variant: VariantRows, sums: MetricSums | None) -> dict[str, float]:
        wanted = self.shared if self.by_totals else MODEL_TYPES[variant.variant.spec.model.type].metrics
        found = sums.metrics() if sums else {}
        return {name: found[name] for name in wanted if np.isfinite(found.get(name, np.nan))}


def without_each(blocks: Sequence[MetricSums], metric: str) -> np.ndarray:
    """The metric of all rows but those of each block. NaN where the rest has none."""
    if len(blocks) < 2:
        return np.full(1, np.nan)
    before, after = list(accumulate(blocks[:-1])), list(accumulate(blocks[:0:-1]))[::-1]
    rests = [after[0], *map(operator.add, before, after[1:]), before[-1]]
    return np.array([rest.metrics().get(metric, np.nan) for rest in rests])


def jackknife_margin(differences: np.ndarray) -> float | None:
    """Half of a 95% interval, t(n - 1) * sqrt((n - 1) / n * sum((d - mean(d))^2)), where each d lacks one block."""
    if not np.isfinite(differences).all():
        return None
    count = len(differences)
    return float(stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * differences.var()))
