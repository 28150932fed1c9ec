"""A spec's sources as one run sees them. Those that are not files here are copied into a folder, once.

So only the process that makes the copies needs a password, and no step meets a connection that fails halfway.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tfx_linear.data.sources.files import find_sources
from tfx_linear.data.sources.provenance import source_paths
from tfx_linear.data.sources.source import Source
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import DataSpec, Spec, SqlSpec
from tfx_linear.store.cache import Cache, are_intact, load, save, writing
from tfx_linear.store.modes import writing_for
from tfx_linear.store.output import Output
from tfx_linear.store.readers import NOBODY, readers_of

REQUESTS_AT_ONCE = 8
NAME_KEPT = 40  # Letters at the end of an object's name, which may tell its format.

_held: set[Path] = set()  # The folders in which this process has just run the query.


class Copier:
    """Keeps each object under its version, so that it is downloaded once."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache

    def on_disk(self, source: Source) -> Source[Path]:
        if isinstance(source.path, Path):
            return source
        labels = source.labels and self._copy(Source(source.labels, source.labels.name))
        path = self._copy(replace(source, labels=None))
        return Source(path, source.name, source.is_test, labels, source.partition)

    def all_on_disk(self, sources: list[Source]) -> list[Source[Path]]:
        return _each(self.on_disk, sources)

    def _copy(self, source: Source) -> Path:
        digest = source.digest()
        entry = self.cache.entry(source.path.name[-NAME_KEPT:], str(source.path), digest)
        if not are_intact(entry):
            with writing_for(NOBODY, entry.parent), writing(entry) as partial:
                source.download(partial)
                if source.digest() != digest:
                    raise InputError(f"{source.name} changed while it was being read. Run again when it is complete.")
        return entry


class Snapshot(Copier):
    def __init__(self, data: DataSpec, cache: Cache) -> None:
        super().__init__(cache)
        self._data = data

    @classmethod
    def of(cls, spec: Spec) -> "Snapshot":
        """For a process that holds the output folder."""
        return cls(spec.data, Cache(copies_folder(spec)))

    def digests(self) -> list[tuple[str, str]]:
        """The name and digest of each source as it is now. A query is run, and no object is downloaded for this."""
        if self.cache.folder not in _held:
            self.renew()
        return _each(lambda source: (source.name, source.digest()), self._find())

    def renew(self) -> None:
        for earlier in self.cache.folder.glob("*.query*"):
            earlier.unlink()

    @contextmanager
    def held(self) -> Iterator[None]:
        """After `digests`. Within the block, it does not run the query again."""
        _held.add(self.cache.folder)
        try:
            yield
        finally:
            _held.discard(self.cache.folder)

    def sources(self) -> list[Source[Path]]:
        """On disk. A query's rows are those of the last `digests`, if there was one."""
        return self.all_on_disk(self._find())

    def _find(self) -> list[Source]:
        files = find_sources(self._data, self.on_disk)
        return [self._rows_of(self._data.sql), *files] if self._data.sql else files

    def _rows_of(self, sql: SqlSpec) -> Source[Path]:
        from tfx_linear.data.sources.sql.query import run_query  # Late, because it loads Arrow.

        entry, folder = self.cache.entry("query", sql.url.text, sql.query), self.cache.folder
        path = entry.with_suffix(".query-rows")
        if (rows := load(entry)) and are_intact(path):
            return replace(rows, path=path)
        with writing_for(readers_of(source_paths(self._data), folder), folder):
            save(entry, rows := run_query(sql, path))
        return rows


def copies_folder(spec: Spec) -> Path:
    return Output.of(spec).work / "sources"


def _each[R](work: Callable[[Source], R], sources: list[Source]) -> list[R]:
    """Requests wait side by side. After a failure, those that have not begun are dropped."""
    if all(isinstance(source.path, Path) for source in sources):
        return list(map(work, sources))
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
        return list(threads.map(work, sources))
