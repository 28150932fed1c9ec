"""The work of one Beam element: scoring a row group with the candidate and with the live model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.checks.metrics import Mean, Tally
from tfx_linear.checks.sums import Sums
from tfx_linear.components.evaluator.sample import Sample
from tfx_linear.components.shards import Part
from tfx_linear.data.examples import RowKeys
from tfx_linear.data.hashing import GOLDEN
from tfx_linear.data.matrices import number_matrix, pixel_matrix, row_weights
from tfx_linear.data.schema.labels import class_positions, labels
from tfx_linear.data.schema.layout import Layout, Split
from tfx_linear.features.summary import names_of
from tfx_linear.models import family_of
from tfx_linear.serving.scorer import Predictions, Scorer, shared_scorer

SAMPLE_SCORES = 200_000
WORST_MISTAKES = 24
SLICE_CAPACITY = 5000


@dataclass(frozen=True)
class Rival:
    """The live model, and how to compare it with the candidate."""

    path: Path
    trained_on: Callable[[RowKeys], np.ndarray] | None  # None where that is not known.
    by_loss: bool  # Else by weighted error.

    def fresh(self, keys: RowKeys) -> np.ndarray:
        return ~self.trained_on(keys) if self.trained_on else np.ones(len(keys.row), bool)


@dataclass(frozen=True)
class Scoring:
    layout: Layout
    candidate: Path
    class_weights: list[float]
    slices: list[str]
    rival: Rival | None

    def __call__(self, job: tuple[Split, Part]) -> Sums:
        """Tallies, means and samples by name, and a tally per (column, value) of each slice."""
        split, part = job
        batch, keys = part.rows(), part.ids()
        label, weight = labels(batch, self.layout), row_weights(batch, self.layout)
        scorer = shared_scorer(self.candidate)
        answers = scorer(batch)
        sums = Sums({split: Tally.of(label, answers, weight)})
        sums[f"{split} sample"] = self._sample(batch, keys.row, label, answers)
        if split == "train":
            return sums
        loss, loss_weight = (
            family_of(scorer.card.model).row_losses(label, answers.own_scores()),
            self._loss_weight(label, weight),
        )
        sums["loss"] = Mean.of(loss, loss_weight)
        for column in self.slices:
            for value, rows in _slices(batch[column]):
                sums[column, value] = Tally.of(label[rows], answers.take(rows), weight[rows], SLICE_CAPACITY)
        if (images := names_of(self.layout, "image")) and self.layout.classes:
            columns = {"image": pixel_matrix(batch, images[0]), "label": label, "prediction": answers.prediction}
            sums["mistakes"] = Sample.of(columns, np.where(answers.prediction != label, -loss, 1), WORST_MISTAKES)
        if self.rival and (fresh := self.rival.fresh(keys)).any():
            sums |= self._compare(batch.filter(fresh), answers.take(fresh))
        return sums

    def compare_on(self, batch: pa.RecordBatch) -> Sums:
        """Of rows that are not among the examples."""
        if self.layout.classes:
            batch = batch.filter(pc.is_in(batch[self.layout.label.name], pa.array(self.layout.classes)))
        return self._compare(batch, shared_scorer(self.candidate)(batch)) if len(batch) else Sums()

    def _loss_weight(self, label: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return weight * np.array(self.class_weights)[label] if self.layout.classes else weight

    def _loss(self, scorer: Scorer, label: np.ndarray, answers: Predictions) -> np.ndarray:
        if self.rival and self.rival.by_loss:
            return family_of(scorer.card.model).row_losses(label, answers.own_scores())
        return 1.0 * (answers.prediction != label)

    def _compare(self, batch: pa.RecordBatch, answers: Predictions) -> Sums:
        assert self.rival
        label, weight = labels(batch, self.layout), row_weights(batch, self.layout)
        own, loss_weight = self._loss(shared_scorer(self.candidate), label, answers), self._loss_weight(label, weight)
        scorer = shared_scorer(self.rival.path)
        answers = scorer(batch)
        position = class_positions(self.layout.classes, scorer.card.classes)
        label = position[label] if self.layout.classes else label
        loss = self._loss(scorer, label, answers)
        if position.tolist() == list(range(len(scorer.card.classes))):
            tally = Tally.of(label, answers, weight)
        else:
            tally = Tally({"accuracy": Mean.of(1.0 * (answers.prediction == label), weight)})
        return Sums(
            {"live": tally, "live loss": Mean.of(loss, loss_weight), "excess": Mean.of(own - loss, loss_weight)}
        )

    def _sample(self, batch: pa.RecordBatch, keys: np.ndarray, label: np.ndarray, answers: Predictions) -> Sample:
        numbers = names_of(self.layout, "number")
        is_drawable = len(numbers) == len(self.layout.features) <= 2
        columns = {"label": label, "scores": answers.scores, "x": number_matrix(batch, numbers if is_drawable else [])}
        return Sample.of(columns, keys * GOLDEN, SAMPLE_SCORES // answers.scores.shape[1])


def _slices(column: pa.Array) -> list[tuple[str | float | None, np.ndarray]]:
    coded = pc.dictionary_encode(column if pa.types.is_floating(column.type) else column.cast(pa.string()), "encode")
    codes = coded.indices.to_numpy()
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return list(zip(coded.dictionary.to_pylist(), groups, strict=True))
