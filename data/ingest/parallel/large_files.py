"""Writing the shards of a file's spans side by side, with the row ids that the whole file would give.

A row's id holds its number among its copies in the whole file. So the spans are hashed first, then one worker numbers
the hashes, and then the spans are written. What passes between these steps lies in files, which the run never loads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tfx_linear.data.ingest.parallel.numbering import Numbering, RowHashes
from tfx_linear.data.ingest.sharding import RowCounts, ShardJob
from tfx_linear.data.sources.source import Source
from tfx_linear.data.threads import in_threads
from tfx_linear.store.cache import cache_key, load, save


@dataclass(frozen=True)
class SpanJob(ShardJob):
    numbers: Path

    def run(self) -> RowCounts:
        grouping, batches = load(self.numbers)
        return self._write(grouping, lambda _: batches.pop(0).astype(np.int64))


@dataclass(frozen=True)
class HashJob:
    span: SpanJob
    entry: Path

    @property
    def source(self) -> Source:
        return self.span.source

    def files(self, _: bool) -> list[Path]:
        return [self.entry.with_suffix(".rows")]

    def run(self) -> bool:
        save(self.files(True)[0], list(in_threads(self.span.hashes, self.span.scan.read_rows(self.span.as_written))))
        return True


@dataclass(frozen=True)
class NumberJob:
    source: Source
    hashes: list[Path]  # Of each span.
    is_split_by_inferred: bool
    entry: Path

    def files(self, _: bool) -> list[Path]:
        return [numbers_path(self.entry, index) for index in range(len(self.hashes))]

    def run(self) -> bool:
        numbering = Numbering()

        def numbers(rows: RowHashes) -> np.ndarray:
            found = numbering(rows)
            return found.astype(np.min_scalar_type(found.max(initial=0)))

        spans = [list(map(numbers, load(path))) for path in self.hashes]
        grouping = numbering.fitting_grouping(self.is_split_by_inferred)
        for path, batches in zip(self.files(True), spans, strict=True):
            save(path, (grouping, batches))
        return True


def passing_entry(entry: Path, kind: str) -> Path:
    """One that the cache is not asked for, so that it is dropped when the shards are written."""
    return entry.with_name(f"{cache_key(kind, entry.name)}.{kind}")


def numbers_path(entry: Path, span: int) -> Path:
    return entry.with_suffix(f".{span}.numbers")


def preparations(spans: Sequence[SpanJob]) -> tuple[list[HashJob], NumberJob]:
    """What must run, in this order, before the spans of a file can."""
    hashing, first = [HashJob(span, passing_entry(span.entry, "hashes")) for span in spans], spans[0]
    hashes = [path for job in hashing for path in job.files(True)]
    return hashing, NumberJob(first.source, hashes, first.plan.is_split_by_inferred, numbering_entry(first.entry))


def numbering_entry(first_span: Path) -> Path:
    return passing_entry(first_span, "numbering")
