"""Each new file on its own against the data of the live model, so that one bad day is not diluted."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path

import numpy as np

from tfx_linear.checks.gate import reference
from tfx_linear.checks.gate.changes import Changes
from tfx_linear.checks.gate.columns import FEWEST_ROWS
from tfx_linear.checks.gate.drift import measure_drift
from tfx_linear.checks.gate.judgement import NEW_SHARE, Gate, Judgement, describe
from tfx_linear.checks.gate.reference import Reference
from tfx_linear.data.copies import as_loaded_once
from tfx_linear.data.hashing import among, distinct
from tfx_linear.data.ids import Ids
from tfx_linear.data.names import fold
from tfx_linear.data.schema.layout import IngestedFile, Layout
from tfx_linear.data.shards import Part, narrowed, parts, sampled_rows
from tfx_linear.data.sources.partitions import partition_of
from tfx_linear.data.sources.source import QUERY, begins_with
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.statistics import StoredStatistics, summarise_part
from tfx_linear.features.summary import Summary
from tfx_linear.serving.model import Model

MINORITY = 0.9


@dataclass(frozen=True)
class FileCheck:
    layout: Layout
    statistics: StoredStatistics
    load_live: Callable[[], Model]
    reference: Path  # A file, because Beam would take seconds to compress its rows.
    jumps: list[float]
    changes: Changes
    known_ids: Ids | None  # Of the live model's rows, where a file was replaced.
    grown: set[str]  # The digests of the new files that have all the rows of a replaced one.

    def __call__(self, files: list[IngestedFile]) -> tuple[Judgement, Summary | None]:
        """Of one of the lists that `judged_together` gives."""
        file, whole = files[0], parts(files, "train", "test")
        if not whole and fold(self.layout.label.name) in _partition(file):  # The partition of rows without a label.
            return Judgement(), None
        if not whole:
            fault = f'{file.name}: the label "{self.layout.label.name}" is empty in all {file.unlabelled:,} rows.'
            return Judgement([fault] if file.unlabelled >= FEWEST_ROWS else []), None
        summary = self.statistics.total(whole).summary
        return self._judge(files, whole, summary), summary

    def _judge(self, files: list[IngestedFile], whole: list[Part], summary: Summary) -> Judgement:
        file, keys = files[0], _partition(files[0])
        name = file.name + f" and {len(files) - 1} more" * (len(files) > 1)
        # A partition has one value of each key, and often a new one. Only a date can still be a wild one.
        features = [one for one in self.layout.features if one.type == "date" or fold(one.name) not in keys]
        layout, label = self.layout.model_copy(update={"features": features}), fold(self.layout.label.name)
        is_one_class = label in keys and len({_partition(one)[label] for one in files}) == 1
        described = describe(summary, layout)
        described = described.model_copy(update={"label": None, "class_counts": {}}) if is_one_class else described
        latest = partial(self._describe_file, known) if (known := self.changes.latest_known) else None
        gate = Gate(self.load_live(), self.layout, Reference.read(self.reference), self.jumps, latest)
        if faults := gate.judge_columns(described):
            return Judgement([f"{name}: {fault}" for fault in faults])
        jumps, notices = [], []
        for rows in [] if is_one_class else self._new_rows(whole):
            # New customers are no fair sample, nor are rows that may be edits. They count for what they are.
            has_own_columns = rows is not whole and not self._may_be_snapshot(file)
            is_sample = rows is whole or (has_own_columns and file.digest in self.grown)
            share = NEW_SHARE if is_sample else min(_count(rows) / _count(whole), NEW_SHARE)
            found = gate.judge_rows(sampled_rows(rows, reference.affordable(reference.NEW_ROWS, self.layout)), share)
            if faults := (gate.judge_columns(self._describe(rows, layout)) if has_own_columns else []) or found.faults:
                place = name if rows is whole else f"{name}, in the rows that are new"
                return Judgement([f"{place}: {fault}" for fault in faults], found.jump)
            jumps += [found.jump] if is_sample and found.jump is not None else []
            notices += [f"{name}: {notice}" for notice in found.notices if is_sample]
        return Judgement(jump=max(jumps, default=None), notices=notices[:1])

    def _new_rows(self, whole: list[Part]) -> list[list[Part]]:
        """What to judge. In a file that replaces a known one, the old rows would dilute the new."""
        if not self.known_ids:
            return [whole]
        rows, groups = map(np.concatenate, zip(*(part.ids()[:2] for part in whole), strict=True))
        has_key, group_count = bool(self.layout.origin.split_by), len(distinct(groups))
        # A copy of a known row is not new.
        once = rows if group_count == len(rows) else as_loaded_once(rows, groups, has_key)
        is_known, has_group = self.known_ids.has(once), self.known_ids.has(groups)
        if has_key and group_count == len(distinct(once)):
            is_known |= has_group
        elif has_key:  # Copies that got identifiers of their own have come to share a group with their originals.
            is_known |= among(groups, distinct(groups[is_known & ~has_group]))
        fresh = np.sort(rows[~is_known])
        new = narrowed(whole, lambda keys: among(keys.row, fresh))
        return [new, whole] if 0 < len(fresh) < MINORITY * len(rows) else [whole]

    def _may_be_snapshot(self, file: IngestedFile) -> bool:
        """Then its new identifiers are new customers, whose columns are unlike the rest for good reasons."""
        appended = (begins_with(file.path, size, digest) for digest, size in self.changes.replaced.items())
        # The rows of a query or a Delta table have no order, so to have kept them all is to have been appended to.
        has_grown = (file.name == QUERY or file.path.is_dir()) and file.digest in self.grown
        return bool(self.layout.origin.split_by) and not (has_grown or any(appended))

    def _describe_file(self, file: IngestedFile) -> Encoding:
        return describe(self.statistics.total(parts([file], "train", "test")).summary, self.layout)

    def _describe(self, rows: list[Part], layout: Layout) -> Encoding:
        return describe(reduce(operator.add, (summarise_part(part, self.layout) for part in rows)), layout)


def judged_together(files: list[IngestedFile], label: str) -> list[list[IngestedFile]]:
    """Each file alone, unless the label is a partition key. Then no file shows how the classes differ."""
    groups: dict[object, list[IngestedFile]] = {}
    for at, file in enumerate(files):
        keys = _partition(file)
        has_label = keys.pop(fold(label), None) is not None
        groups.setdefault(tuple(keys.items()) if has_label else at, []).append(file)
    return list(groups.values())


def _partition(file: IngestedFile) -> dict[str, str | None]:
    return {fold(key): value for key, value in partition_of(file.name.split("/")[:-1])}


def drift_of(summaries: Iterable[Summary | None], layout: Layout, live: Encoding) -> dict[str, float]:
    """Of the new files together."""
    present = list(filter(None, summaries))
    return measure_drift(describe(reduce(operator.add, present), layout), live) if present else {}


def _count(rows: list[Part]) -> int:
    return sum(len(part.ids().row) for part in rows)
