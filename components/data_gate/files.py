"""Each new file on its own against the data of the live model, so that one bad day is not diluted."""

import operator
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np

from tfx_linear.checks.columns import FEWEST_ROWS, broken_columns
from tfx_linear.components.data_gate.labels import scrambled_labels
from tfx_linear.components.shards import SAMPLED_GROUPS, Part, class_positions, labels, parts, sampled_parts
from tfx_linear.components.transform import summarise_part
from tfx_linear.data.layout import IngestedFile, Layout
from tfx_linear.data.sources import begins_with
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.learn import learn_encoding
from tfx_linear.serving.scorer import shared_scorer
from tfx_linear.spec import FeaturesSpec

SCORED_ROWS = 20_000


@dataclass(frozen=True)
class FileCheck:
    layout: Layout
    live: Path
    # The newest file of some size that has passed. It shows what is normal since a change was accepted.
    latest_known: IngestedFile | None

    training_keys: Path | None
    replaced: dict[str, int]  # The digest and size of each of the live model's files that is no longer there.

    def __call__(self, file: IngestedFile) -> list[str]:
        if not file.shards:
            fault = f'{file.name}: the label "{self.layout.label.name}" is empty in all {file.unlabelled:,} rows.'
            return [fault] if file.unlabelled >= FEWEST_ROWS else []
        sample = sampled_parts([file], "train", "test", rows=SCORED_ROWS)
        if faults := self._faults(parts([file], "train", "test"), sample):
            return [f"{file.name}: {fault}" for fault in faults]
        if not (added := self._added_rows(file)):
            return []
        sample = added[-SAMPLED_GROUPS:]
        faults = self._label_faults(sample) if self._may_be_snapshot(file) else self._faults(added, sample)
        return [f"{file.name}, in the rows that are new: {fault}" for fault in faults]

    def _may_be_snapshot(self, file: IngestedFile) -> bool:
        """Then its new identifiers are new customers, whose columns are unlike the rest for good reasons."""
        appended = (begins_with(file.path, size, digest) for digest, size in self.replaced.items())
        return bool(self.layout.origin.split_by) and not any(appended)

    def _added_rows(self, file: IngestedFile) -> list[Part]:
        """Of a file that has replaced a known one, the training rows that are new, which the old ones would dilute."""
        if not self.training_keys:
            return []
        added = [replace(part, without=self.training_keys) for part in parts([file], "train")]
        counts = [len(part.keys()) for part in added]
        is_minority = sum(counts) < 0.9 * file.rows.get("train", 0)
        return [part for part, count in zip(added, counts, strict=True) if count and is_minority]

    def _faults(self, rows: list[Part], sample: list[Part]) -> list[str]:
        new, normals = self._describe(rows), [shared_scorer(self.live).stored.encoding]
        if self.latest_known and broken_columns(new, normals):
            normals.append(self._describe(parts([self.latest_known], "train", "test")))
        return broken_columns(new, normals) or self._label_faults(sample)

    def _describe(self, rows: list[Part]) -> Encoding:
        summaries = (summarise_part(part, self.layout) for part in rows)
        return learn_encoding(reduce(operator.add, summaries), self.layout, FeaturesSpec())

    def _label_faults(self, sample: list[Part]) -> list[str]:
        scorer = shared_scorer(self.live)
        card = scorer.card
        if not card.skill or card.label != self.layout.label.name or bool(card.classes) != bool(self.layout.classes):
            return []
        batches = [part.rows() for part in sample]
        label = np.concatenate([labels(batch, self.layout) for batch in batches])
        scores = np.concatenate([scorer(batch).scores for batch in batches])
        if card.classes:
            label = class_positions(self.layout.classes, card.classes)[label]
            label, scores = label[label >= 0], scores[label >= 0]
        fault = scrambled_labels(label, scores, card.skill) if len(label) else None
        return [f'the label "{card.label}" {fault}'] if fault else []
