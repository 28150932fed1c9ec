"""Whether the baseline model can be compared with a candidate, by what measure, and on which rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from tfx_linear.data.examples import RowKeys
from tfx_linear.data.ids import Ids
from tfx_linear.data.matrices import exposures
from tfx_linear.data.schema.labels import class_positions
from tfx_linear.data.schema.layout import Column, Layout
from tfx_linear.models import family_of
from tfx_linear.serving.predictions import Predictions
from tfx_linear.spec import ModelSpec

type Measure = Literal["loss", "weighted error", "squared error"]


@dataclass(frozen=True)
class Baseline:
    score: Callable[[pa.RecordBatch], Predictions]
    classes: list[str]
    measure: Measure
    trained_on: Callable[[RowKeys], np.ndarray] | None  # None where that is not known.
    exposure: str | None = None

    def fresh(self, keys: RowKeys) -> np.ndarray:
        return ~self.trained_on(keys) if self.trained_on else np.ones(len(keys.row), bool)

    def answers(self, batch: pa.RecordBatch, layout: Layout) -> Predictions:
        """Per unit of the candidate's exposure. Where the two differ in that, each row's expected total is kept."""
        answers = self.score(batch)
        if self.exposure == layout.exposure:
            return answers
        total = answers.prediction * exposures(batch, layout.model_copy(update={"exposure": self.exposure}))
        return Predictions(answers.family, answers.family.link((total / exposures(batch, layout))[:, None]))

    def row_losses(self, label: np.ndarray, answers: Predictions) -> np.ndarray:
        """Of either model."""
        if self.measure == "loss":
            return answers.family.row_losses(label, answers.raw_scores)
        return 1.0 * (answers.prediction != label) if self.classes else (answers.prediction - label) ** 2


def obstacle(baseline: Layout, candidate: Layout) -> str | None:
    """Why the two cannot be compared."""
    if baseline.label.name != candidate.label.name:
        return f'that predicts "{baseline.label.name}" and this predicts "{candidate.label.name}"'
    if baseline.origin.split_by != candidate.origin.split_by:
        return "the rows are now split by another column, so it is not known which of them the live model trained on"
    if bool(baseline.classes) != bool(candidate.classes):
        return "one predicts a number and the other a class"
    if baseline.exposure and Column(name=baseline.exposure, type="number") not in candidate.stored_columns():
        return f'that predicts per unit of "{baseline.exposure}", which is no longer read'
    if candidate.classes and np.sum(class_positions(candidate.classes, baseline.classes) >= 0) < 2:
        return f"their classes differ: {', '.join(baseline.classes[:5])} against {', '.join(candidate.classes[:5])}"
    if [c for c in baseline.features if c.type == "image"] != [c for c in candidate.features if c.type == "image"]:
        return "they read images of different shapes"
    return None


def measure(baseline: ModelSpec, baseline_layout: Layout, candidate: ModelSpec, layout: Layout) -> Measure:
    """The loss, where both models were fitted to the same one. Else the error of their predictions."""
    family, classes = family_of(candidate), layout.classes
    is_same = family.loss == family_of(baseline).loss
    if not classes:
        return "loss" if is_same else "squared error"
    is_same &= (baseline.class_weight, baseline_layout.weight) == (candidate.class_weight, layout.weight)
    is_same &= sorted(class_positions(baseline_layout.classes, classes)) == list(range(len(classes)))
    return "loss" if is_same and family.loss_ranks_models(len(classes)) else "weighted error"


def learned_ids(
    data: dict[str, Any], trained: Ids, tested: Callable[[], Ids | None], test: Iterable[RowKeys]
) -> tuple[Iterable[np.ndarray], bool]:
    """The ids by which to know a row that the baseline model learned from, and whether a group's id counts too.

    It had this `data` in its spec, and its rows had the ids `trained` and `tested`.
    """
    if data.get("test_path") or data.get("split", {}).get("time"):
        # Where the columns take few values, a given test row may equal a training row by chance.
        others = tested()
        return (block[~others.has(block)] if others else block for block in trained.blocks()), False
    # A split that parted copies has left some in the test whose twins were learned.
    return chain(trained.blocks(), (keys.group[trained.has_row(keys)] for keys in test)), True
