"""All that is known of a run that reached its evaluation."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from tfx_linear.components.data_gate.component import DRIFT_FILE
from tfx_linear.components.evaluator.evaluation import Evaluation
from tfx_linear.components.shards import parts, read_manifest, sampled_rows
from tfx_linear.components.trainer.training import SERVING_FOLDER, Training
from tfx_linear.data.schema.layout import Ingested, Layout, Split
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.artifacts import Artifacts
from tfx_linear.serving.card import StoredModel
from tfx_linear.serving.influence import Influence
from tfx_linear.spec import Spec
from tfx_linear.store import Record

_SAMPLE_ROWS = 5000


@dataclass(frozen=True)
class Facts:
    spec: Spec
    record: Record
    ingested: Ingested
    drift: dict[str, float]
    model: StoredModel
    training: Training
    evaluation: Evaluation

    @classmethod
    def read(cls, spec: Spec, record: Record, artifacts: Artifacts) -> "Facts":
        return cls(
            spec,
            record,
            read_manifest(artifacts.examples),
            json.loads((artifacts.anomalies / DRIFT_FILE).read_bytes()),
            StoredModel(artifacts.model / SERVING_FOLDER),
            Training.read(artifacts.model),
            Evaluation.read(artifacts.evaluation),
        )

    @property
    def layout(self) -> Layout:
        return self.ingested.layout

    @property
    def label(self) -> str:
        return wording.name(self.layout.label.name)

    @cached_property
    def classes(self) -> list[str]:
        return [wording.name(name) for name in self.layout.classes]

    @cached_property
    def influence(self) -> Influence:
        return Influence.of(self.model)

    def scored(self, split: Split, key: str) -> np.ndarray:
        """One array of the evaluator's sample: `label`, `scores` or `x`."""
        return np.array(self.evaluation.samples[split][key], dtype=float)

    def training_rows(self, columns: Sequence[str]) -> pa.RecordBatch:
        """A bounded sample of a few columns."""
        return sampled_rows(parts(self.ingested.files, "train"), _SAMPLE_ROWS, columns)
