"""The columns of `predict`, for typed rows from a file or a frame."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.matrices import exposures
from tfx_linear.features.backends.one_row import backend_for
from tfx_linear.serving.card import StoredModel
from tfx_linear.serving.explain import Explainer
from tfx_linear.serving.influence import Influence
from tfx_linear.serving.predictions import Predictions
from tfx_linear.serving.reasons import Reasons

if TYPE_CHECKING:
    from tfx_linear.models.intervals.interval import PredictionInterval

type Answers = dict[str, pa.Array | np.ndarray]


@dataclass(frozen=True)
class Predictor:
    model: Influence
    classes: list[str]
    interval: "PredictionInterval | None" = None

    @classmethod
    def of(cls, stored: StoredModel) -> Self:
        return cls(Influence.of(stored), stored.card.classes, stored.interval)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what it has remembered."""
        return type(self), (self.model, self.classes, self.interval)

    def scoring(self, explain: int = 0, reasons: int = 0) -> Callable[[pa.RecordBatch], Answers]:
        """A model that has no reasons to give says so here, before any row is read."""
        extras: list[tuple[Explainer | Reasons, int]] = [(self._explainer, explain)] if explain else []
        return partial(self._score, extras=[*extras, (self._reasons, reasons)] if reasons else extras)

    def _score(self, features: pa.RecordBatch, extras: list[tuple[Explainer | Reasons, int]]) -> Answers:
        answers = self.model.predict(rows := self.model.encoder(backend_for(features)))
        columns = self._of_classes(answers) if self.classes else self._of_numbers(answers, features)
        for extra, count in extras:
            columns |= extra.largest(features, rows, answers, count)
        return columns

    def _of_classes(self, answers: Predictions) -> Answers:
        prefix, values = ("score", answers.scores)
        if answers.probabilities is not None:
            prefix, values = "probability", answers.probabilities
        by_class = {f"{prefix}_{name}": values[:, index] for index, name in enumerate(self.classes)}
        return {"prediction": self._class_names.take(answers.prediction), **by_class}

    def _of_numbers(self, answers: Predictions, features: pa.RecordBatch) -> Answers:
        layout = self.model.encoding.layout
        columns: Answers = {"prediction": answers.prediction}
        if layout.exposure in features.schema.names:
            columns["expected"] = pc.multiply(features[layout.exposure], answers.prediction)
        if self.interval:
            units = exposures(features, layout) if "expected" in columns else np.ones(len(features))
            ends = self.interval.bounds(self.model.family, answers.raw_scores, units)
            columns |= {name: pa.array(end, mask=np.isnan(end)) for name, end in ends.items()}
        return columns

    @cached_property
    def _class_names(self) -> pa.Array:
        return pa.array(self.classes)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.model.effects)

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self.model.effects)
