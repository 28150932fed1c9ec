"""Reading the Examples that TableExampleGen writes, a row group at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa

from tfx_linear.data.examples import GROUP_ROWS, RowKeys, metadata_of, read_keys, read_shard, row_groups
from tfx_linear.data.schema.layout import Ingested, IngestedFile, Split
from tfx_linear.data.threads import in_threads
from tfx_linear.spec import InputError

MANIFEST = "ingested.json"
SAMPLED_GROUPS, MOST_SAMPLED_GROUPS = 4, 64
TFX_SPLITS: dict[Split, str] = {"train": "train", "test": "eval"}


@dataclass(frozen=True)
class Part:
    """A row group, or some files' rows in it: the unit of work that goes to a Beam worker."""

    shard: Path
    group: int
    stride: int = 1  # Take every so many rows, for a sample.
    chosen: Callable[[RowKeys], np.ndarray] | None = None  # Which rows to take, by their ids.
    start: int = 0
    stop: int | None = None

    def rows(self, columns: Sequence[str] | None = None) -> pa.RecordBatch:
        [batch] = read_shard(self.shard, columns, [self.group])
        batch = batch[self.start : self.stop] if self.stop else batch
        return batch if self._is_whole else batch.filter(self._taken(self._keys()))

    def ids(self) -> RowKeys:
        keys = self._keys()
        return keys if self._is_whole else keys.take(self._taken(keys))

    @property
    def size(self) -> int:
        """Its rows, before any are chosen."""
        return (self.stop or metadata_of(self.shard).row_group(self.group).num_rows) - self.start

    def _keys(self) -> RowKeys:
        return read_keys(self.shard, self.group).take(slice(self.start, self.stop))

    @property
    def _is_whole(self) -> bool:
        return self.stride == 1 and not self.chosen

    def _taken(self, keys: RowKeys) -> np.ndarray:
        # At random, because a fixed step can beat against a period in the rows.
        sampled = np.random.default_rng(self.group).permutation(len(keys.row)) % self.stride == 0
        return sampled & self.chosen(keys) if self.chosen else sampled


def narrowed(every: Iterable[Part], chosen: Callable[[RowKeys], np.ndarray]) -> list[Part]:
    """Less the parts that have no such row."""
    return [part for part in (replace(part, chosen=chosen) for part in every) if len(part.ids().row)]


def read_manifest(examples: Path) -> Ingested:
    if not (examples / MANIFEST).exists():
        raise InputError(f"{examples} does not hold the Parquet examples of a TableExampleGen.")
    return _parsed((examples / MANIFEST).read_bytes())


@lru_cache(maxsize=1)
def _parsed(manifest: bytes) -> Ingested:
    """Shared by a run's steps, which must not change it."""
    return Ingested.model_validate_json(manifest)


def shards(files: Iterable[IngestedFile], *splits: Split) -> list[Path]:
    """One that small files share is listed with the first of them. `parts` gives just the rows of some files."""
    first = ((file, split) for file in files for split in splits if not file.offsets.get(split))
    return [shard for file, split in first for shard in file.shards.get(split, ())]


def content_name(shard: Path) -> str:
    """A shard's name less its place in the order: a digest of all that went into it."""
    return shard.name.rpartition("-")[2]


def parts_of(shards: Iterable[Path]) -> list[Part]:
    return [Part(shard, group) for shard in shards for group in range(row_groups(shard))]


def parts(files: Iterable[IngestedFile], *splits: Split) -> list[Part]:
    """Files that follow each other in a shared shard make one part."""
    found: list[Part] = []
    ending_at: dict[tuple[Path, int], int] = {}
    for file, split in product(files, splits):
        own = file.shards.get(split, [])
        if (start := file.offsets.get(split)) is None:
            found += parts_of(own)
            continue
        [shared], stop = own, start + file.rows[split]
        at = ending_at[shared, stop] = ending_at.pop((shared, start), len(found))
        found[at : at + 1] = [Part(shared, 0, start=found[at].start if at < len(found) else start, stop=stop)]
    return found


def sampled_parts(files: Sequence[IngestedFile], *splits: Split, rows: int) -> list[Part]:
    """At most about `rows` rows, from row groups spread over the files."""
    every, total = parts(files, *splits), sum(file.rows.get(split, 0) for file in files for split in splits)
    # Small parts may be partitions, of which a few would be no fair sample.
    chosen = _spread(every, max(SAMPLED_GROUPS, min(GROUP_ROWS * len(every) // total, MOST_SAMPLED_GROUPS)))
    available = total * len(chosen) // len(every)
    return [replace(part, stride=max(round(available / rows), 1)) for part in chosen]


def sampled_rows(every: Sequence[Part], rows: int, columns: Sequence[str] | None = None) -> pa.RecordBatch:
    """At most `rows` rows, from parts spread over these, of which none is empty."""
    size = max(part.size for part in every[-SAMPLED_GROUPS:])
    count = max(SAMPLED_GROUPS, GROUP_ROWS // size)  # Many small parts, or a few large ones.
    batches = rows_of(_spread(every, count), columns)
    taken = np.random.default_rng(0).permutation(sum(map(len, batches))) < rows
    masks = np.split(taken, np.cumsum([len(batch) for batch in batches[:-1]]))
    return joined([batch.filter(mask) for batch, mask in zip(batches, masks, strict=True)])


def rows_of(every: Iterable[Part], columns: Sequence[str] | None = None) -> list[pa.RecordBatch]:
    return list(in_threads(lambda part: part.rows(columns), every))


def joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    """Strings are written out, because a dictionary would keep the values of rows that were not taken."""
    table = pa.Table.from_batches(batches)
    plain = [field.with_type(pa.string()) if pa.types.is_dictionary(field.type) else field for field in table.schema]
    columns = [column.combine_chunks() for column in table.cast(pa.schema(plain)).columns]
    return pa.record_batch(columns, names=table.schema.names)


def _spread(every: Sequence[Part], count: int) -> list[Part]:
    return [every[index] for index in np.unique(np.linspace(0, len(every) - 1, count).round().astype(int))]
