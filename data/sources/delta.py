"""A Delta table, or one of its partitions, as its log describes it. deltalake reads the log."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from tfx_linear.data.sources.file_names import natural_order
from tfx_linear.data.sources.listing import DELTA_LOG
from tfx_linear.data.sources.partitions import spelled
from tfx_linear.data.sources.source import Source
from tfx_linear.spec.errors import InputError, UserError
from tfx_linear.store.remote import AnyPath

if TYPE_CHECKING:
    from tfx_linear.data.formats.table import RawTable

# Operations that leave the rows as they are.
UPKEEP = {"OPTIMIZE", "REORG", "VACUUM START", "VACUUM END", "SET TBLPROPERTIES", "COMPUTE STATS"}


class DataFile(NamedTuple):
    path: str  # Within the table's folder.
    size: int
    rows: int | None  # Less the deleted ones. None where the log has no statistics.
    deletions: str  # Which deletion vector it has.
    values: tuple[Any, ...]  # Of the partition keys.


@dataclass(frozen=True, kw_only=True)
class DeltaSource(Source):
    """`path` is the table's folder."""

    commit: int
    schema: str  # With the table's id.
    keys: tuple[str, ...]
    predicate: str | None = None
    files: tuple[DataFile, ...] = field(compare=False)
    written: tuple[DataFile, ...] = field(compare=False)  # The files before the latest compactions.

    @property
    def paths(self) -> list[AnyPath]:
        return [self.path / file.path for file in self.files]

    @property
    def rows(self) -> int | None:
        counts = [file.rows for file in self.files if file.rows is not None]
        return sum(counts) if len(counts) == len(self.files) else None

    def digest(self) -> str:
        """Of the log alone, because a table never changes a file that it has written."""
        files = sorted((file.path, file.size, file.deletions) for file in self.written)
        return hashlib.sha256(json.dumps([self.schema, self.predicate, files]).encode()).hexdigest()

    def stamp(self) -> tuple[int, ...]:
        return (self.commit,)

    def table(self) -> "RawTable":
        from tfx_linear.data.formats.delta import read_delta  # Late, because it loads Arrow.

        return read_delta(self)

    def download(self, target: Path) -> None:
        from tfx_linear.data.formats.delta import write_feather

        write_feather(self, target)

    def partitions(self) -> list["DeltaSource"]:
        if self.predicate or not self.keys:
            return [self]
        files, written = _by_values(self.files), _by_values(self.written)
        parts = (self._partition(values, files[values], written[values] or files[values]) for values in files)
        return sorted(parts, key=lambda part: natural_order(part.name))

    def _partition(self, values: tuple[Any, ...], files: list[DataFile], written: list[DataFile]) -> "DeltaSource":
        partition = tuple((key, None if one is None else str(one)) for key, one in zip(self.keys, values, strict=True))
        return replace(
            self,
            name=f"{self.name}/{spelled(partition)}/",
            partition=partition,
            predicate=" AND ".join(map(_condition, self.keys, values)),
            files=tuple(files),
            written=tuple(written),
        )


def delta_sources(folder: AnyPath, name: str, named: set[AnyPath] | None) -> list[DeltaSource]:
    """The table, or the partitions whose files are `named`."""
    if not find_spec("deltalake"):
        raise InputError(f'{folder} is a Delta table, which needs an extra: pip install "tfx-linear[delta]"')
    commits: list[AnyPath] = [path for path in (folder / DELTA_LOG).iterdir() if path.name[:20].isdigit()]
    latest = max(commits, key=lambda path: path.name, default=folder)
    with naming_delta_faults(folder):
        table = replace(_latest(folder, latest.name, latest.stat().st_mtime_ns), name=name)
    if named is None or named.issuperset(table.paths):
        return [table]
    parts = [part for part in table.partitions() if named.intersection(part.paths)]
    if not parts or not all(named.issuperset(part.paths) for part in parts):
        found = (
            "only some files of a partition" if parts and table.keys else "only some" if parts else "no current file"
        )
        raise InputError(
            f"The path names {found} of the Delta table {folder}, whose log says which rows count."
            " Name the table's folder, or whole partitions."
        )
    return parts


def open_delta(folder: AnyPath, version: int | None = None) -> Any:
    from deltalake import DeltaTable

    return DeltaTable(str(folder), version, None if isinstance(folder, Path) else folder.storage_options())


@contextmanager
def naming_delta_faults(folder: AnyPath) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # Some of deltalake's errors are of no narrower class.
        if not isinstance(folder, Path):
            raise folder.fault(error, "read as a Delta table") from None
        cause = str(error).strip().partition("\n")[0][:400]
        raise InputError(f"{folder} cannot be read as a Delta table: {cause}") from None


@lru_cache(maxsize=16)
def _latest(folder: AnyPath, *_: object) -> DeltaSource:
    """Remembered by the log's last entry, because every step of a run asks."""
    table = open_delta(folder)
    keys = tuple(table.metadata().partition_columns)
    files = written = _files_of(table, keys)
    version = table.version()
    changed = next((commit["version"] for commit in table.history() if commit.get("operation") not in UPKEEP), version)
    if changed < version:
        with suppress(InputError), naming_delta_faults(folder):  # The log may no longer reach back that far.
            written = _files_of(open_delta(folder, changed), keys)
    schema = table.metadata().id + table.schema().to_json()
    return DeltaSource(folder, folder.name, commit=version, schema=schema, keys=keys, files=files, written=written)


def _files_of(table: Any, keys: tuple[str, ...]) -> tuple[DataFile, ...]:
    actions = table.get_add_actions()
    wanted = ("path", "size_bytes", "num_records", "deletion_vector", "partition")
    columns = [
        actions.column(name).to_pylist() if name in actions.column_names else [None] * actions.num_rows
        for name in wanted
    ]
    return tuple(
        DataFile(
            unquote(path),
            size,
            None if rows is None else rows - (deletions["cardinality"] if deletions else 0),
            str(deletions or ""),
            tuple(values[key] for key in keys),
        )
        for path, size, rows, deletions, values in zip(*columns, strict=True)
    )


def _by_values(files: tuple[DataFile, ...]) -> dict[tuple[Any, ...], list[DataFile]]:
    groups = defaultdict(list)
    for file in files:
        groups[file.values].append(file)
    return groups


def _condition(key: str, value: object) -> str:
    name = '"' + key.replace('"', '""') + '"'
    if value is None:
        return f"({name} IS NULL OR CAST({name} AS VARCHAR) = '')"  # The log gives an empty string as missing.
    return f"{name} = {value}" if isinstance(value, int) else f"""{name} = '{str(value).replace("'", "''")}'"""
