"""Reading the Examples that TableExampleGen writes, a row group at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data import read_keys, read_shard, row_groups
from tfx_linear.data.layout import Ingested, IngestedFile, Layout, Split
from tfx_linear.spec import InputError

MANIFEST = "ingested.json"
SAMPLED_GROUPS = 4
TFX_SPLITS: dict[Split, str] = {"train": "train", "test": "eval"}


@dataclass(frozen=True)
class Part:
    """A row group: the unit of work that goes to a Beam worker."""

    shard: Path
    group: int
    stride: int = 1  # Take every so many rows, for a sample.
    without: Path | None = None  # A file of sorted keys, whose rows are left out.

    def rows(self, columns: Sequence[str] | None = None) -> pa.RecordBatch:
        [batch] = read_shard(self.shard, columns, [self.group])
        return batch if self._is_whole else batch.filter(self._chosen(read_keys(self.shard, self.group).row))

    def keys(self) -> np.ndarray:
        keys = read_keys(self.shard, self.group).row
        return keys if self._is_whole else keys[self._chosen(keys)]

    @property
    def _is_whole(self) -> bool:
        return self.stride == 1 and not self.without

    def _chosen(self, keys: np.ndarray) -> np.ndarray:
        # At random, because a fixed step can beat against a period in the rows.
        sampled = np.random.default_rng(self.group).permutation(len(keys)) % self.stride == 0
        return sampled & ~among(keys, self.without) if self.without else sampled


def among(keys: np.ndarray, sorted_keys: Path) -> np.ndarray:
    known = np.load(sorted_keys, mmap_mode="r")
    return known[np.minimum(np.searchsorted(known, keys), len(known) - 1)] == keys


def read_manifest(examples: Path) -> Ingested:
    if not (examples / MANIFEST).exists():
        raise InputError(f"{examples} does not hold the Parquet examples of a TableExampleGen.")
    return Ingested.model_validate_json((examples / MANIFEST).read_bytes())


def shards(files: Iterable[IngestedFile], *splits: Split) -> list[Path]:
    return [file.shards[split] for file in files for split in splits if split in file.shards]


def content_name(shard: Path) -> str:
    """A shard's name less its place in the order: a digest of all that went into it."""
    return shard.name.partition("-")[2]


def parts(files: Iterable[IngestedFile], *splits: Split) -> list[Part]:
    return [Part(shard, group) for shard in shards(files, *splits) for group in range(row_groups(shard))]


def sampled_parts(files: Sequence[IngestedFile], *splits: Split, rows: int) -> list[Part]:
    """At most about `rows` rows, from row groups spread over the files."""
    every = parts(files, *splits)
    chosen = [every[index] for index in np.unique(np.linspace(0, len(every) - 1, SAMPLED_GROUPS).round().astype(int))]
    available = sum(file.rows.get(split, 0) for file in files for split in splits) * len(chosen) // len(every)
    return [Part(part.shard, part.group, max(round(available / rows), 1)) for part in chosen]


def labels(batch: pa.RecordBatch, layout: Layout) -> np.ndarray:
    """The number, or the class's index."""
    column = batch[layout.label.name]
    if layout.classes:
        column = pc.index_in(column.cast(pa.string()), pa.array(layout.classes))
    return column.to_numpy()


def class_positions(classes: Sequence[str], among: Sequence[str]) -> np.ndarray:
    """Where each class stands in another model's order, or -1. Letter case does not tell classes apart."""
    position = {name.lower(): index for index, name in enumerate(among)}
    return np.array([position.get(name.lower(), -1) for name in classes], dtype=int)
