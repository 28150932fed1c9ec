"""What the output folder remembers of a pushed model's data. It stays out of the model, which is handed around."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tfx_linear.checks.gate import reference
from tfx_linear.checks.gate.reference import Reference
from tfx_linear.data.examples import RowKeys
from tfx_linear.data.hashing import among, distinct
from tfx_linear.data.schema.layout import Ingested, IngestedFile, Layout, Split
from tfx_linear.data.shards import Part, parts, sampled_rows
from tfx_linear.serving.card import Card
from tfx_linear.store import Output
from tfx_linear.store.files import write_atomically


def take_reference(test: Sequence[Part], files: Sequence[Sequence[Part]], layout: Layout) -> Reference:
    """Of the columns that a model of this layout reads."""
    names = [*(column.name for column in layout.features), layout.label.name, *layout.weight_columns()]
    columns, files = list(dict.fromkeys(names)), [file for file in files if file][-reference.FILES :]
    size = reference.affordable(reference.FILE_ROWS * len(files), layout) // len(files)
    return Reference(
        sampled_rows(test, reference.affordable(reference.TEST_ROWS, layout), columns),
        [sampled_rows(file, size, columns) for file in files],
    )


def save_ids(output: Output, ingested: Ingested, split: Split) -> list[str]:
    """One array per file, named by its content, so that the models of a moving window share them."""
    names = []
    for file in ingested.files:
        if split in file.shards:
            ids = _ids_of(parts([file], split))
            names.append(_name_of(ids))
            if _read_ids(output, names[-1]) is None:
                np.save(content := io.BytesIO(), ids)
                write_atomically(_ids_path(output, names[-1]), content.getvalue())
    return names


def load_ids(output: Output, names: Sequence[str]) -> np.ndarray | None:
    """None if any are lost."""
    arrays = [_read_ids(output, name) for name in names]
    whole = [ids for ids in arrays if ids is not None]
    return np.concatenate(whole) if whole and len(whole) == len(names) else None


def has_only_grown(output: Output, card: Card, file: IngestedFile) -> bool:
    """Whether a file holds all the training rows of one that the model learned from, in any order."""
    ids = _ids_of(parts([file], "train", "test"))
    earlier = (_read_ids(output, name) for name in card.trained_on)
    return any(old is not None and among(old, ids).all() for old in earlier)


@dataclass(frozen=True)
class Ids:
    """A set of row and group ids, in a file so that Beam's workers can map it."""

    path: Path

    @classmethod
    def write(cls, ids: np.ndarray, path: Path) -> "Ids":
        np.save(path, np.sort(ids))
        return cls(path)

    def has(self, ids: np.ndarray) -> np.ndarray:
        return among(ids, np.load(self.path, mmap_mode="r"))

    def has_row(self, keys: RowKeys) -> np.ndarray:
        return self.has(keys.row)

    def has_row_or_group(self, keys: RowKeys) -> np.ndarray:
        return self.has(keys.row) | self.has(keys.group)


def _ids_of(every: Sequence[Part]) -> np.ndarray:
    return distinct(np.concatenate([ids for part in every for ids in part.ids()[:2]]))


def _read_ids(output: Output, name: str) -> np.ndarray | None:
    try:
        ids = np.load(_ids_path(output, name))
    except (OSError, ValueError, EOFError):
        return None
    return ids if _name_of(ids) == name else None


def _name_of(ids: np.ndarray) -> str:
    return hashlib.sha256(ids).hexdigest()[:32]


def _ids_path(output: Output, name: str) -> Path:
    return output.baselines / "keys" / f"{name}.npy"
