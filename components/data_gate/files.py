"""Each new file on its own against the data of the live model, so that one bad day is not diluted."""

import operator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np

from tfx_linear.components.data_gate.labels import scrambled_labels
from tfx_linear.components.shards import class_positions, labels, parts, sampled_parts
from tfx_linear.components.transform import summarise_part
from tfx_linear.data.layout import IngestedFile, Layout
from tfx_linear.features.changes import broken_columns
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.learn import learn_encoding
from tfx_linear.serving.scorer import shared_scorer
from tfx_linear.spec import FeaturesSpec

SCORED_ROWS = 20_000


@dataclass(frozen=True)
class FileCheck:
    layout: Layout
    live: Path
    # The newest file that has passed. It shows what is normal since a change was accepted.
    latest_known: IngestedFile | None

    def __call__(self, file: IngestedFile) -> list[str]:
        if not file.shards:
            return []
        scorer = shared_scorer(self.live)
        new, normals = self._describe(file), [scorer.stored.encoding]
        if self.latest_known and broken_columns(new, normals):
            normals.append(self._describe(self.latest_known))
        faults = broken_columns(new, normals) or self._label_faults(file)
        return [f"{file.name}: {fault}" for fault in faults]

    def _describe(self, file: IngestedFile) -> Encoding:
        summaries = (summarise_part(part, self.layout) for part in parts([file], "train", "test"))
        return learn_encoding(reduce(operator.add, summaries), self.layout, FeaturesSpec())

    def _label_faults(self, file: IngestedFile) -> list[str]:
        scorer = shared_scorer(self.live)
        card = scorer.card
        if not card.skill or card.label != self.layout.label.name or bool(card.classes) != bool(self.layout.classes):
            return []
        batches = [part.rows() for part in sampled_parts([file], "train", "test", rows=SCORED_ROWS)]
        label = np.concatenate([labels(batch, self.layout) for batch in batches])
        scores = np.concatenate([scorer(batch).scores for batch in batches])
        if card.classes:
            label = class_positions(self.layout.classes, card.classes)[label]
            label, scores = label[label >= 0], scores[label >= 0]
        fault = scrambled_labels(label, scores, card.skill) if len(label) else None
        return [f'the label "{card.label}" {fault}'] if fault else []
