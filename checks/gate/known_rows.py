"""What the output folder remembers of a pushed model's data. It stays out of the model, which is handed around."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tfx_linear.checks.gate import reference
from tfx_linear.checks.gate.reference import Reference
from tfx_linear.data.ids import Ids, in_order
from tfx_linear.data.schema.layout import Ingested, IngestedFile, Layout, Split
from tfx_linear.data.shards import Part, parts, sampled_rows
from tfx_linear.serving.card import Card
from tfx_linear.store import Output
from tfx_linear.store.files import link_or_copy, replacing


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
    for file in (file for file in ingested.files if split in file.shards):
        every = parts([file], split)
        names.append(_name_of(in_order(_ids_in(every), output.work)))
        if _read_ids(output, names[-1]) is None:
            (path := _ids_path(output, names[-1])).parent.mkdir(parents=True, exist_ok=True)
            with _ids_of(every, output) as ids, replacing(path, is_durable=True) as partial:
                link_or_copy(ids.path, partial)
    return names


def load_ids(output: Output, names: Sequence[str], path: Path) -> Ids | None:
    """As one set, which is written to `path`. None if any are lost."""
    found = [ids for name in names if (ids := _read_ids(output, name)) is not None]
    if not found or len(found) < len(names):
        return None
    return Ids.write((block for ids in found for block in ids.blocks()), path)


def has_only_grown(output: Output, card: Card, file: IngestedFile) -> bool:
    """Whether a file holds all the training rows of one that the model learned from, in any order."""
    with _ids_of(parts([file], "train", "test"), output) as ids:
        earlier = (_read_ids(output, name) for name in card.trained_on)
        return any(old is not None and all(ids.has(block).all() for block in old.blocks()) for old in earlier)


@contextmanager
def _ids_of(every: Sequence[Part], output: Output) -> Iterator[Ids]:
    (path := output.work / "ids.npy").unlink(missing_ok=True)  # A kill may have left a link to stored ones.
    try:
        yield Ids.write(_ids_in(every), path)
    finally:
        path.unlink(missing_ok=True)


def _ids_in(every: Sequence[Part]) -> Iterator[np.ndarray]:
    for row, group, _ in map(Part.ids, every):
        yield from (row, group[group != row])  # Most rows are a group of their own, with the same id.


def _read_ids(output: Output, name: str) -> Ids | None:
    ids = Ids(_ids_path(output, name))
    try:
        return ids if _name_of(ids.blocks()) == name else None
    except (OSError, ValueError, EOFError):
        return None


def _name_of(blocks: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()[:32]


def _ids_path(output: Output, name: str) -> Path:
    return output.baselines / "keys" / f"{name}.npy"
