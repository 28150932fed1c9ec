"""All that is known of a run that reached its evaluation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tfx_linear.checks.evaluation.findings import Evaluation
from tfx_linear.data.names import quoted
from tfx_linear.data.schema.layout import Ingested, Layout, Split
from tfx_linear.models import Family, FitRecord, family_of
from tfx_linear.pipeline.report import wording
from tfx_linear.serving.card import StoredModel
from tfx_linear.serving.influence import Influence
from tfx_linear.serving.model import Model
from tfx_linear.spec import Spec


@dataclass(frozen=True)
class Facts:
    spec: Spec
    ingested: Ingested
    drift: dict[str, float]
    model: StoredModel
    training: FitRecord
    evaluation: Evaluation
    version: int | None  # As which the model was pushed.
    live: StoredModel | None = None  # When the run began.

    @property
    def family(self) -> Family:
        return family_of(self.model.card.model)

    @property
    def score_is_prediction(self) -> bool:
        return self.family.score_name == "prediction"

    @property
    def layout(self) -> Layout:
        return self.ingested.layout

    @property
    def label(self) -> str:
        return wording.name(self.layout.label.name)

    @property
    def rate_name(self) -> str:
        """What a prediction is."""
        return f"{self.label} per unit of {wording.name(self.layout.exposure)}" if self.layout.exposure else self.label

    @property
    def outcome_name(self) -> str:
        """What is observed and predicted of a group of rows."""
        if len(self.classes) == 2:
            return f"Share of {quoted(self.classes[1])}"
        return "Share predicted right" if self.classes else self.rate_name

    @property
    def has_class_weights(self) -> bool:
        return len({*self.training.class_weights}) > 1

    @property
    def share_name(self) -> str:
        """What a part of the data is measured in."""
        return "Exposure" if self.layout.exposure else "Weight" if self.layout.weight else "Rows"

    @cached_property
    def classes(self) -> list[str]:
        return [wording.name(name) for name in self.layout.classes]

    @property
    def outputs(self) -> list[str]:
        """The class of each column of weights."""
        return self.family.output_classes(self.classes)

    @cached_property
    def influence(self) -> Influence:
        return Influence.of(self.model)

    @cached_property
    def evaluated(self) -> Model:
        """To score test rows with. A refitted model has seen them."""
        return Model.of(self.model.evaluated) if self.model.card.refitted else self.influence

    def rows(self, split: Split) -> int:
        return sum(file.rows.get(split, 0) for file in self.ingested.files)

    def scored(self, key: str, *splits: Split) -> np.ndarray:
        """One array of the evaluator's samples: `label`, `scores`, `x` or `exposure`."""
        return np.concatenate([np.array(self.evaluation.samples[split][key], dtype=float) for split in splits])

    def answers(self) -> dict[str, np.ndarray]:
        """For that sample of the test rows."""
        return self.family.answers(self.scored("scores", "test"))
