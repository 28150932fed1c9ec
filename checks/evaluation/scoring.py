"""The sums over one batch of rows, which the candidate and the baseline model score."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.checks.evaluation.baseline import Baseline
from tfx_linear.checks.evaluation.losses import Criterion
from tfx_linear.checks.evaluation.outcomes import outcomes
from tfx_linear.checks.metrics.classification import ClassificationSums
from tfx_linear.checks.metrics.deviance import DevianceSums
from tfx_linear.checks.metrics.mean import Mean
from tfx_linear.checks.metrics.regression import RegressionSums
from tfx_linear.checks.metrics.sums import MetricSums, Sums
from tfx_linear.data.examples import RowKeys
from tfx_linear.data.hashing import GOLDEN
from tfx_linear.data.matrices import exposures, number_matrix, pixel_matrix
from tfx_linear.data.schema.labels import class_positions, labels, labels_and_weights
from tfx_linear.data.schema.layout import Layout, Split
from tfx_linear.features.summary import names_of
from tfx_linear.models.intervals.interval import PredictionInterval
from tfx_linear.serving.predictions import Predictions
from tfx_linear.spec.model_types import MODEL_TYPES

PLOTTED_ROWS = 2000
PLOTTED_SCORES = 20_000
WORST_MISTAKES = 24
CAPACITY = 200_000
SLICE_CAPACITY = 5000


@dataclass(frozen=True)
class PlotSample:
    """The `size` rows of lowest priority."""

    columns: dict[str, np.ndarray]
    priority: np.ndarray
    size: int

    @classmethod
    def of(cls, columns: dict[str, np.ndarray], priority: np.ndarray, size: int) -> "PlotSample":
        kept = np.argsort(priority, kind="stable")[:size]
        return cls({name: values[kept] for name, values in columns.items()}, priority[kept], size)

    def __add__(self, other: "PlotSample") -> "PlotSample":
        columns = {name: np.concatenate([values, other.columns[name]]) for name, values in self.columns.items()}
        return PlotSample.of(columns, np.concatenate([self.priority, other.priority]), self.size)


@dataclass(frozen=True)
class Scoring:
    layout: Layout
    score: Callable[[pa.RecordBatch], Predictions]  # By the candidate.
    class_weights: list[float]
    slices: list[str]
    baseline: Baseline | None
    interval: PredictionInterval | None = None

    def __call__(self, split: Split, batch: pa.RecordBatch, keys: RowKeys) -> Sums:
        """By name, and for each slice by (column, value)."""
        (label, weight), answers = labels_and_weights(batch, self.layout), self.score(batch)
        exposure = exposures(batch, self.layout)
        of_interval = self._interval_values(batch, answers, exposure)

        def measured(rows: np.ndarray | slice, capacity: int) -> MetricSums:
            found = metric_sums(label[rows], answers.take(rows), weight[rows], exposure[rows], capacity)
            for name, values in of_interval.items():
                found.means[name] = Mean.of(values[rows], weight[rows] / exposure[rows])
            return found

        sums = Sums({split: measured(slice(None), CAPACITY)})
        sums[f"{split} sample"] = self._sample(batch, keys.row, label, answers)
        if split == "train":
            return sums
        criterion = sums["criterion"] = self._criterion(answers)
        loss, loss_weight = answers.family.row_losses(label, answers.raw_scores), criterion.weight(label, weight)
        sums["loss"] = criterion.mean(loss, loss_weight, exposure)
        sums["null loss"] = criterion.of_constant(label, loss_weight, exposure)
        for column in self.slices:
            sides = dict(zip(("observed", "predicted"), outcomes(label, answers) or (), strict=False))
            for value, rows in _slices(batch[column]):
                found = sums[column, value] = measured(rows, SLICE_CAPACITY)
                found.means.update({name: Mean.of(side[rows], weight[rows]) for name, side in sides.items()})
        if (images := names_of(self.layout, "image")) and self.layout.classes:
            columns = {"image": pixel_matrix(batch, images[0]), "label": label, "prediction": answers.prediction}
            sums["mistakes"] = PlotSample.of(columns, np.where(answers.prediction != label, -loss, 1), WORST_MISTAKES)
        if self.baseline and (fresh := self.baseline.fresh(keys)).any():
            sums |= self._compare(batch.filter(fresh), answers.take(fresh))
        return sums

    def compare_on(self, batch: pa.RecordBatch) -> Sums:
        """Of rows that are not among the examples."""
        if self.layout.classes:
            batch = batch.filter(pc.is_in(batch[self.layout.label.name], pa.array(self.layout.classes)))
        return self._compare(batch, self.score(batch)) if len(batch) else Sums()

    def _interval_values(
        self, batch: pa.RecordBatch, answers: Predictions, exposure: np.ndarray
    ) -> dict[str, np.ndarray]:
        """For each metric of `model.interval`, what it is the mean of."""
        if not self.interval:
            return {}
        ends, label = answers.answers, labels(batch, self.layout)
        if "low" not in ends:
            ends = self.interval.bounds(answers.family, answers.raw_scores, exposure)
        return {
            "coverage": 1.0 * ((ends["low"] <= label) & (label <= ends["high"])),
            "width": ends["high"] - ends["low"],
        }

    def _criterion(self, answers: Predictions) -> Criterion:
        return Criterion(answers.family, self.class_weights, self.baseline.measure if self.baseline else "loss")

    def _compare(self, batch: pa.RecordBatch, answers: Predictions) -> Sums:
        baseline, (label, weight) = self.baseline, labels_and_weights(batch, self.layout)
        assert baseline
        criterion, exposure = self._criterion(answers), exposures(batch, self.layout)
        own, loss_weight = baseline.row_losses(label, answers), criterion.weight(label, weight)
        position = class_positions(self.layout.classes, baseline.classes)
        label, answers = position[label] if self.layout.classes else label, baseline.answers(batch, self.layout)
        loss = baseline.row_losses(label, answers)
        losses = {"baseline loss": loss, "excess": own - loss}
        sums = Sums({name: criterion.paired_mean(one, loss_weight, exposure) for name, one in losses.items()})
        if baseline.measure == "squared error":  # The deviances of two families cannot be set side by side.
            return Sums(sums, baseline=RegressionSums.of(label, answers.prediction, weight))
        if position.tolist() == list(range(len(baseline.classes))):
            return Sums(sums, baseline=metric_sums(label, answers, weight, exposure))
        return Sums(sums, baseline=MetricSums(Sums(accuracy=Mean.of(1.0 * (answers.prediction == label), weight))))

    def _sample(self, batch: pa.RecordBatch, keys: np.ndarray, label: np.ndarray, answers: Predictions) -> PlotSample:
        numbers, scores = names_of(self.layout, "number"), answers.raw_scores
        is_drawable = len(numbers) == len(self.layout.features) <= 2
        columns = {"label": label, "scores": scores, "x": number_matrix(batch, numbers if is_drawable else [])}
        columns |= {"exposure": exposures(batch, self.layout)} if self.layout.exposure else {}
        return PlotSample.of(columns, keys * GOLDEN, min(PLOTTED_ROWS, PLOTTED_SCORES // scores.shape[1]))


def metric_sums(
    label: np.ndarray,
    answers: Predictions,
    weight: np.ndarray,
    exposure: np.ndarray | float = 1,
    capacity: int = CAPACITY,
) -> MetricSums:
    if answers.family.has_classes:
        return ClassificationSums.of(label, answers, weight, capacity)
    if MODEL_TYPES[answers.family.model.type].has_deviance:
        return DevianceSums.of(label, answers, weight, exposure, capacity)
    return RegressionSums.of(label, answers.prediction, weight)


def _slices(column: pa.Array) -> list[tuple[str | float | None, np.ndarray]]:
    coded = pc.dictionary_encode(column if pa.types.is_floating(column.type) else column.cast(pa.string()), "encode")
    codes = coded.indices.to_numpy()
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return list(zip(coded.dictionary.to_pylist(), groups, strict=True))
