"""The pass that turns one scanned file into typed examples, on their sides of the split."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.examples import RowKeys, keys_path, writing_shard
from tfx_linear.data.formats.table import RawBatch
from tfx_linear.data.hashing import hash_cells, mix
from tfx_linear.data.ingest.parallel.numbering import Grouping, Numbering, RowHashes
from tfx_linear.data.ingest.row_checks.ranges import RangeCheck
from tfx_linear.data.ingest.scanning import ScanJob
from tfx_linear.data.ingest.surveying import instants_of
from tfx_linear.data.parsing.cells import distinct_texts, encode, is_numeric, is_true, value_counts
from tfx_linear.data.parsing.conversion import Converter, convert
from tfx_linear.data.schema.layout import Reading, Split
from tfx_linear.data.sources.source import Source
from tfx_linear.data.split import Sides, hash_rows, numbered
from tfx_linear.data.threads import Threads, in_threads

SPLITS: tuple[Split, Split] = ("train", "test")


@dataclass(frozen=True)
class ShardPlan:
    """All that decides a file's shards, beside its cells."""

    readings: list[Reading]
    stored: list[str]
    label: str
    classes: dict[str, str] | None  # By this file's labels as written.
    bounded_type: str | None  # The model's type, if that refuses some numbers as labels.
    weight: str | None
    exposure: str | None
    time: str | None
    split_by: str | None
    is_split_by_inferred: bool
    split_columns: list[Reading]
    sides: Sides


@dataclass
class RowCounts:
    rows: dict[Split, int] = field(default_factory=lambda: dict.fromkeys(SPLITS, 0))
    weights: dict[Split, float] = field(default_factory=lambda: dict.fromkeys(SPLITS, 0))
    classes: dict[Split, Counter[str]] = field(default_factory=lambda: {split: Counter() for split in SPLITS})
    label_total: float = 0  # Over the training rows by their weight, where the labels are bounded.
    unlabelled: int = 0
    repeats: int = 0  # Rows that are identical to an earlier one.

    def __add__(self, other: "RowCounts") -> "RowCounts":
        def added(one: Any, more: Any) -> Any:
            return {split: one[split] + more[split] for split in SPLITS} if isinstance(one, dict) else one + more

        return RowCounts(**{name: added(value, getattr(other, name)) for name, value in vars(self).items()})


@dataclass(frozen=True)
class _Typed:
    columns: dict[str, pa.Array]
    unlabelled: int
    hashes: RowHashes
    times: np.ndarray | None


type _Sides = dict[Split, tuple[pa.RecordBatch, pa.RecordBatch]]  # Rows, and their keys.
type _Numbers = Callable[[RowHashes], np.ndarray]
type _Writer = Callable[[Split, pa.RecordBatch, pa.RecordBatch], None]


@dataclass(frozen=True)
class Sharder:
    converter: Converter
    plan: ShardPlan

    def in_memory(
        self, read: Callable[[], Iterator[RawBatch]]
    ) -> tuple[list[tuple[pa.RecordBatch, RowKeys]], RowCounts]:
        """The training rows, as they would be read back from a shard."""
        batches: list[tuple[pa.RecordBatch, RowKeys]] = []

        def keep(split: Split, examples: pa.RecordBatch, keys: pa.RecordBatch) -> None:
            if split == "train" and len(examples):
                batches.append((examples, RowKeys.of(keys)))

        counts = self._pass(read(), Grouping(), numbering := Numbering(), keep)
        if (grouping := numbering.fitting_grouping(self.plan.is_split_by_inferred)) != Grouping():
            batches.clear()
            self._pass(read(), grouping, Numbering(), keep)
        return batches, counts

    def hashes(self, rows: RawBatch) -> RowHashes:
        return self._type(rows).hashes

    def _pass(self, batches: Iterator[RawBatch], grouping: Grouping, number: _Numbers, write: _Writer) -> RowCounts:
        counts = RowCounts()

        def keyer(batch: _Typed) -> tuple[_Typed, pa.RecordBatch]:
            numbers = number(batch.hashes)
            counts.unlabelled += batch.unlabelled
            counts.repeats += int(np.count_nonzero(numbers))
            return batch, _keys(batch, numbers, grouping)

        def written(split: Split, sides: _Sides) -> _Sides:
            write(split, *sides[split])
            return sides

        split_batches = in_threads(self._split, map(keyer, in_threads(self._type, batches)))
        # Numbering and the writing of each side must go in order, but need not take turns.
        with Threads(1) as train, Threads(1) as test:
            split_batches = train.in_order(partial(written, "train"), split_batches)
            for sides in test.in_order(partial(written, "test"), split_batches):
                for split, (examples, _) in sides.items():
                    self._count(examples, split, counts)
        return counts

    def _type(self, rows: RawBatch) -> _Typed:
        plan = self.plan
        columns = self.converter.typed(rows, plan.readings)
        groups = self._hash_of_group(rows)
        values = self._hashed_values(rows, columns)
        label = hash_rows({name: values.pop(name) for name in values.keys() & {plan.label}}, len(rows))
        others = hash_rows(values, len(rows))
        unlabelled = columns[plan.label].null_count
        if plan.classes is not None:
            texts, indices = distinct_texts(columns[plan.label])
            classes = pa.array([plan.classes.get(text) for text in texts.to_pylist()], pa.string())
            columns[plan.label] = encode(classes, indices)
        kept = is_true(columns[plan.label].is_valid())
        self._check_ranges(RangeCheck(self.converter.file, columns, rows.lines, kept))
        time = plan.time
        times = instants_of(columns[time], rows.columns[self.converter.positions[time]])[0] if time else None
        return _Typed(columns, unlabelled, RowHashes(others + label, others, groups, kept), times)

    def _hash_of_group(self, rows: RawBatch) -> np.ndarray:
        by, positions = self.plan.split_by, self.converter.positions
        if by is None or by not in positions:
            return np.zeros(len(rows), np.uint64)
        cells = rows.columns[positions[by]]
        if not is_numeric(cells):
            cells = convert(cells, Reading(name=by, type="category"), self.converter.csv)[0]
        return hash_cells(cells)

    def _hashed_values(self, rows: RawBatch, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
        """Read in their own way, whatever the spec makes of them. Nothing in them is refused."""
        typed = {
            (one.name, one.type, one.notation): columns[one.name] for one in self.plan.readings if not one.alters_values
        }
        values = {}
        for reading in self.plan.split_columns:
            if reading.name != self.plan.split_by:
                cells = rows.columns[self.converter.positions[reading.name]]
                known = typed.get((reading.name, reading.type, reading.notation))
                values[reading.name] = convert(cells, reading, self.converter.csv)[0] if known is None else known
        return values

    def _check_ranges(self, check: RangeCheck) -> None:
        if self.plan.bounded_type:
            check.labels(self.plan.label, self.plan.bounded_type)
        if self.plan.weight:
            check.weights(self.plan.weight)
        if self.plan.exposure:
            check.exposures(self.plan.exposure)

    def _split(self, keyed: tuple[_Typed, pa.RecordBatch]) -> _Sides:
        batch, keys = keyed
        is_test = self.plan.sides.is_test(keys["group"].to_numpy(), batch.times)
        stored = self.plan.stored
        flat = pa.RecordBatch.from_arrays([batch.columns[name] for name in stored], names=stored)

        def taken(mask: np.ndarray) -> tuple[pa.RecordBatch, pa.RecordBatch]:
            rows = pa.array(np.flatnonzero(batch.hashes.kept & mask))
            return flat if len(rows) == len(flat) else pc.take(flat, rows, boundscheck=False), keys.take(rows)

        return {"train": taken(~is_test), "test": taken(is_test)}

    def _count(self, examples: pa.RecordBatch, split: Split, counts: RowCounts) -> None:
        plan = self.plan
        counts.rows[split] += len(examples)
        counts.weights[split] += (pc.sum(examples[plan.weight]).as_py() or 0) if plan.weight else len(examples)
        if plan.bounded_type and split == "train":
            label = examples[plan.label].to_numpy()
            counts.label_total += label @ examples[plan.weight].to_numpy() if plan.weight else label.sum()
        if plan.classes is not None:
            counts.classes[split].update(value_counts(examples[plan.label]))


@dataclass(frozen=True)
class ShardJob(Sharder):
    scan: ScanJob
    as_written: bool
    entry: Path

    @property
    def source(self) -> Source:
        return self.scan.source

    def shard(self, split: Split) -> Path:
        return shard_path(self.entry, split)

    def shards(self, counts: RowCounts) -> dict[Split, Path]:
        return {split: self.shard(split) for split, rows in counts.rows.items() if rows}

    def files(self, counts: RowCounts) -> list[Path]:
        return [path for shard in self.shards(counts).values() for path in (shard, keys_path(shard))]

    def run(self) -> RowCounts:
        """Most files are written once. Only the whole file tells whether its identical rows are copies."""
        counts = self._write(Grouping(), numbering := Numbering())
        if (grouping := numbering.fitting_grouping(self.plan.is_split_by_inferred)) == Grouping():
            return counts
        for split in SPLITS:
            self.shard(split).unlink(missing_ok=True)
        return self._write(grouping, Numbering())

    def _write(self, grouping: Grouping, number: _Numbers) -> RowCounts:
        with writing_shard(self.shard("train")) as train, writing_shard(self.shard("test")) as test:

            def write(split: Split, examples: pa.RecordBatch, keys: pa.RecordBatch) -> None:
                (train if split == "train" else test).write(examples, keys)

            return self._pass(self.scan.read_rows(self.as_written), grouping, number, write)


def shard_path(entry: Path, split: Split) -> Path:
    return entry.parent / "shards" / f"{entry.stem}.{split}.parquet"


def _keys(batch: _Typed, numbers: np.ndarray, grouping: Grouping) -> pa.RecordBatch:
    values, groups = batch.hashes.values, batch.hashes.groups
    group = np.where((groups != 0) & grouping.by_column, mix(groups), numbered(values, numbers // grouping.copies))
    keys = {"row": numbered(values + groups, numbers), "group": group}
    return pa.record_batch(keys | ({} if batch.times is None else {"time": batch.times}))
