"""The pass that turns one scanned file into typed examples, on their sides of the split."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from tfx_linear.data.cache import writing
from tfx_linear.data.cells import distinct_texts, encode, is_numeric, is_true
from tfx_linear.data.conversion import Converter, convert
from tfx_linear.data.formats.table import Rows
from tfx_linear.data.hashing import hash_cells, mix
from tfx_linear.data.layout import Reading, Split
from tfx_linear.data.names import quoted
from tfx_linear.data.scanning import ScanJob
from tfx_linear.data.shards import as_lists, keys_path, writing_shard
from tfx_linear.data.split import Numberer, Sides, hash_rows
from tfx_linear.data.surveying import times_of
from tfx_linear.data.threads import in_threads
from tfx_linear.spec.errors import InputError

SPLITS: tuple[Split, Split] = ("train", "test")


@dataclass(frozen=True)
class Plan:
    """All that decides a file's shards, beside its cells."""

    readings: list[Reading]
    stored: list[str]
    label: str
    classes: dict[str, str] | None  # By this file's labels as written.
    weight: str | None
    time: str | None
    split_by: str | None
    split_columns: list[Reading]
    sides: Sides


class Tally(BaseModel):
    rows: dict[Split, int] = {"train": 0, "test": 0}
    classes: dict[Split, Counter[str]] = {"train": Counter(), "test": Counter()}
    weights: dict[Split, float] = {"train": 0, "test": 0}
    unlabelled: int = 0
    repeats: int = 0  # Rows that are identical to an earlier one.


@dataclass(frozen=True)
class _Typed:
    columns: dict[str, pa.Array]
    kept: np.ndarray
    unlabelled: int
    keys: np.ndarray  # 0 for a row without a value to split by.
    hashes: np.ndarray  # Of the rows whose key is 0.
    times: np.ndarray | None


@dataclass(frozen=True)
class ShardJob:
    scan: ScanJob
    converter: Converter
    plan: Plan
    as_written: bool
    entry: Path

    def shard(self, split: Split) -> Path:
        return self.entry.with_suffix(f".{split}.parquet")

    def tally(self) -> Tally:
        return Tally.model_validate_json(self.entry.with_suffix(".json").read_bytes())

    def is_done(self) -> bool:
        if not self.entry.with_suffix(".json").exists():
            return False
        shards = [self.shard(split) for split, rows in self.tally().rows.items() if rows]
        return all(shard.exists() and keys_path(shard).exists() for shard in shards)

    def run(self) -> None:
        tally, numberer = Tally(), Numberer()
        typed = in_threads(self._type, self.scan.read_rows(self.as_written))
        numbered = (_numbered(batch, numberer, tally) for batch in typed)
        with writing_shard(self.shard("train")) as train, writing_shard(self.shard("test")) as test:
            for sides in in_threads(self._split, numbered):
                for split, writer, (examples, keys) in zip(SPLITS, (train, test), sides, strict=True):
                    writer.write(examples, keys)
                    self._count(examples, split, tally)
        tally.repeats = numberer.repeats
        with writing(self.entry.with_suffix(".json")) as path:
            path.write_text(tally.model_dump_json(), "utf-8")

    def _type(self, rows: Rows) -> _Typed:
        plan = self.plan
        columns = self.converter.typed(rows, plan.readings)
        keys = mix(self._hash_of_group(rows, columns))
        hashes = self._hash_of_values(rows, columns)[keys == 0] if not keys.all() else keys[:0]
        unlabelled = columns[plan.label].null_count
        if plan.classes is not None:
            texts, indices = distinct_texts(columns[plan.label])
            classes = pa.array([plan.classes.get(text) for text in texts.to_pylist()], pa.string())
            columns[plan.label] = encode(classes, indices)
        kept = is_true(columns[plan.label].is_valid())
        if plan.weight:
            self._check_weights(plan.weight, columns[plan.weight], kept, rows.lines)
        return _Typed(columns, kept, unlabelled, keys, hashes, times_of(columns[plan.time]) if plan.time else None)

    def _hash_of_group(self, rows: Rows, columns: dict[str, pa.Array]) -> np.ndarray:
        by, positions = self.plan.split_by, self.converter.positions
        if by is None or by not in positions:
            return np.zeros(len(rows), np.uint64)
        cells = columns.get(by, rows.columns[positions[by]])
        if by not in columns and not is_numeric(cells):
            cells = convert(cells, Reading(name=by, type="category"), self.converter.csv)[0]
        return hash_cells(cells)

    def _hash_of_values(self, rows: Rows, columns: dict[str, pa.Array]) -> np.ndarray:
        """A column that is no longer a feature is still hashed, but nothing in it is refused."""
        positions, values = self.converter.positions, {}
        for reading in self.plan.split_columns:
            if reading.name in columns:
                values[reading.name] = columns[reading.name]
            elif reading.name in positions:
                values[reading.name] = convert(rows.columns[positions[reading.name]], reading, self.converter.csv)[0]
        return hash_rows(values, len(rows))

    def _check_weights(self, name: str, weights: pa.Array, kept: np.ndarray, lines: np.ndarray) -> None:
        bad = kept & ~is_true(pc.greater_equal(weights, 0))
        if bad.any():
            weight = weights[bad.argmax()].as_py()
            raise InputError(
                f"{self.converter.file}:{lines[bad.argmax()]} column {quoted(name)} holds the weights of data.weight,"
                f" but this row's is {'missing' if weight is None else f'negative ({weight:g})'}. Give 0 or more."
            )

    def _split(self, batch: _Typed) -> list[tuple[pa.RecordBatch, pa.RecordBatch]]:
        is_test = self.plan.sides.is_test(batch.keys, batch.times)
        keys = pa.record_batch({"key": batch.keys} | ({} if batch.times is None else {"time": batch.times}))
        stored = self.plan.stored
        flat = pa.RecordBatch.from_arrays([batch.columns[name] for name in stored], names=stored)
        sides = []
        for mask in (batch.kept & ~is_test, batch.kept & is_test):
            rows = pa.array(np.flatnonzero(mask))
            side = flat if len(rows) == len(flat) else flat.take(rows)
            sides.append((pa.RecordBatch.from_arrays(list(map(as_lists, side.columns)), names=stored), keys.take(rows)))
        return sides

    def _count(self, examples: pa.RecordBatch, split: Split, tally: Tally) -> None:
        plan = self.plan
        tally.rows[split] += len(examples)
        tally.weights[split] += (pc.sum(examples[plan.weight].values).as_py() or 0) if plan.weight else len(examples)
        if plan.classes is not None:
            for found in pc.value_counts(examples[plan.label].values).to_pylist():
                tally.classes[split][found["values"].decode()] += found["counts"]


def _numbered(batch: _Typed, numberer: Numberer, tally: Tally) -> _Typed:
    """The one step that needs the batches in order."""
    batch.keys[batch.keys == 0] = numberer.keys(batch.hashes)
    tally.unlabelled += batch.unlabelled
    return batch
