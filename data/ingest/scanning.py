"""The one pass that parses a file. It profiles every column and keeps the cells, whatever the types will be."""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path

import pyarrow as pa

from tfx_linear.data.formats.opening import open_table
from tfx_linear.data.formats.table import RawBatch, RawTable, Span
from tfx_linear.data.ingest.row_checks.totals import TotalsCheck
from tfx_linear.data.names import Names, quoted
from tfx_linear.data.parsing.conversion import Converter
from tfx_linear.data.schema.layout import Reading
from tfx_linear.data.schema.profiles import Profile
from tfx_linear.data.schema.profiling import profile_cells
from tfx_linear.data.sources.source import Source, naming_os_errors
from tfx_linear.data.threads import in_threads
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec, DataSpec
from tfx_linear.store.cache import Cache, load, save, writing

PARQUET_SHRINKAGE = 16  # A smaller file is not even opened to see whether it is worth cutting.


@dataclass(frozen=True)
class Scan:
    header: list[str]
    profiles: list[Profile]
    header_line: int
    image_shape: list[int]
    notices: list[str]
    delimiter: str = ""

    @property
    def rows(self) -> int:
        return self.profiles[0].rows

    def __add__(self, later: "Scan") -> "Scan":
        """Of two spans of a file."""
        return replace(self, profiles=[one + more for one, more in zip(self.profiles, later.profiles, strict=True)])


@dataclass(frozen=True)
class ScanJob:
    source: Source
    csv: CsvSpec
    entry: Path
    stamp: tuple[int, ...]  # As it was before the digest was taken.
    digest: str
    missing: dict[str, list[str]]  # By column, as the spec names it.
    expected: tuple[str, ...] = field(default=(), kw_only=True)  # Names that tell a header from the lines above it.
    span: Span | None = field(default=None, kw_only=True)  # Of a job that reads only this much.
    spans: tuple["ScanJob", ...] = field(default=(), kw_only=True)  # Those that run in a large file's stead.

    @property
    def cells(self) -> Path:
        return self.entry.with_suffix(".arrows")

    def files(self, _: Scan) -> list[Path]:
        return [self.cells]

    def run(self) -> Scan:
        table = open_table(self.source, self.csv, self.expected, self.span)
        totals = TotalsCheck(self.source.name, table.header, self.csv)
        with writing(self.cells) as path, pa.OSFile(bytes(path), "wb") as file:
            keep = partial(_write_rows, file=file)
            scan = scan_table(table, self.csv, self.missing, keep, totals)
            self._refuse_if_changed()
        return scan if self.span else self._finished(scan, totals)

    def cut(self, size: int, cache: Cache) -> "ScanJob":
        """The same job, with spans of about `size` bytes if the file is large and its format allows them."""
        if self.source.path.stat().st_size < size / PARQUET_SHRINKAGE:
            return self
        if (spans := load(entry := cache.entry("spans", self.entry.name, size))) is None:
            spans = []
            with suppress(InputError):  # The scan will name the fault, beside those of other files.
                table = open_table(self.source, self.csv, self.expected)
                with naming_os_errors(self.source.name):
                    spans = table.cut(size) if table.cut else []
                self._refuse_if_changed()
                save(entry, spans)
        if len(spans) < 2:
            return self
        entries = (cache.entry("scan", self.entry.name, span.start, span.stop) for span in spans)
        return replace(
            self, spans=tuple(replace(self, entry=at, span=span) for at, span in zip(entries, spans, strict=True))
        )

    def joined(self, scans: list[Scan]) -> Scan:
        """That of the file, from those of its spans."""
        totals = TotalsCheck(self.source.name, scans[0].header, self.csv)
        for job in [job for job, scan in zip(self.spans, scans, strict=True) if scan.rows][-1:]:
            for rows in job.read_rows(as_written=False):
                totals.pass_over(rows)
        return self._finished(reduce(operator.add, scans), totals)

    def _finished(self, scan: Scan, totals: TotalsCheck) -> Scan:
        totals.finish(scan.profiles)
        return replace(scan, notices=[*scan.notices, *_notices_of_keys(self.source, scan)])

    def read_rows(self, as_written: bool) -> Iterator[RawBatch]:
        if self.spans:
            for job in self.spans:
                yield from job.read_rows(as_written)
            return
        if as_written:
            yield from open_table(self.source, self.csv, self.expected, self.span).batches
            self._refuse_if_changed()
            return
        start, size = 0, self.cells.stat().st_size
        while start < size:
            # Mapped anew for each batch, so that its pages leave memory with it.
            with pa.memory_map(bytes(self.cells)) as file:
                file.seek(start)
                (batch,) = pa.ipc.open_stream(file)
                start = file.tell()
            *columns, lines = batch.columns
            yield RawBatch(columns, lines.to_numpy())

    def _refuse_if_changed(self) -> None:
        if self.source.stamp() != self.stamp:
            raise InputError(f"{self.source.name} changed while it was being read. Run again when it is complete.")


@dataclass(frozen=True)
class ScannedFile:
    job: ScanJob
    scan: Scan
    positions: dict[str, int]  # By each column's settled name.

    @property
    def name(self) -> str:
        return self.job.source.name

    @property
    def is_test(self) -> bool:
        return self.job.source.is_test

    def profile(self, column: str) -> Profile:
        return self.scan.profiles[self.positions[column]]

    def converter(self, label: str) -> Converter:
        return Converter(self.name, self.positions, self.job.csv, self.scan.header_line, label)

    def read_rows(self, readings: Iterable[Reading] = ()) -> Iterator[RawBatch]:
        return self.job.read_rows(self.needs_text(readings))

    def needs_text(self, readings: Iterable[Reading]) -> bool:
        """Whether a column that looked like numbers has turned out not to be, so that the file is parsed again."""
        return any(one.needs_spelling and self.profile(one.name).spelling_lost for one in readings)


def scan_job(source: Source, data: DataSpec, missing: dict[str, list[str]], cache: Cache) -> ScanJob:
    """The label helps to find a header. A first line that was the header, and has a new label too, still is."""
    stamp, digest, label = source.stamp(), source.digest(), (data.label,) if data.label else ()
    entry = partial(cache.entry, "scan", digest, data.csv, missing)
    if (expected := load(scanned_with := cache.entry("label", digest))) != label:
        scan = None if expected is None else load(entry(expected))
        if not (scan and scan.header_line <= 1 and Names(label).positions(scan.header)):
            save(scanned_with, expected := label)
    return ScanJob(source, data.csv, entry(expected), stamp, digest, missing, expected=expected)


def scan_table(
    table: RawTable,
    csv: CsvSpec,
    missing: dict[str, list[str]],
    keep: Callable[[RawBatch], None],
    totals: TotalsCheck | None = None,
) -> Scan:
    """`keep` gets the cells, in the form that is quickest to convert."""
    profiles = [Profile() for _ in table.header]
    own = {at: missing[name] for name, at in Names(missing).positions(table.header).items()}
    for found, rows in in_threads(partial(_profile_rows, csv=csv, missing=own), table.batches):
        profiles = [so_far + new for so_far, new in zip(profiles, found, strict=True)]
        keep(rows)
        if totals:
            totals.watch(rows, found)
    return Scan(
        table.header, profiles, table.header_line, list(table.image_shape), list(table.notices), table.delimiter
    )


def _notices_of_keys(source: Source, scan: Scan) -> Iterator[str]:
    """A file may have its own column for a partition key. Times and fractions have too many spellings to compare."""
    values = dict(source.partition)
    for key, position in Names(values).positions(scan.header).items():
        profile, value = scan.profiles[position], values[key]
        is_spelled_once = not profile.dates and not profile.fractions and not profile.missing_words
        if (
            value
            and is_spelled_once
            and profile.rows_with([value, value.lower(), value.lstrip("0") or "0"]) < scan.rows
        ):
            yield f"its own column {quoted(key)} is read, and does not always hold its folder's {quoted(value)}"


def _profile_rows(rows: RawBatch, csv: CsvSpec, missing: dict[int, list[str]]) -> tuple[list[Profile], RawBatch]:
    profiled = [profile_cells(cells, csv) for cells in rows.columns]
    profiles = [profile for profile, _ in profiled]
    # A column's own missing values count for its type. Its cells keep them, so that a row's id stays as it was.
    for at, values in missing.items():
        own, _ = profile_cells(rows.columns[at], csv.with_missing(values))
        profiles[at] = replace(own, spelling_lost=profiles[at].spelling_lost)
    return profiles, RawBatch([cells for _, cells in profiled], rows.lines)


def _write_rows(rows: RawBatch, file: pa.NativeFile) -> None:
    """A stream of its own, because a column may be numbers in one batch and text in the next."""
    columns = [*rows.columns, pa.array(rows.lines)]
    batch = pa.RecordBatch.from_arrays(columns, names=[str(index) for index in range(len(columns))])
    with pa.ipc.new_stream(file, batch.schema) as stream:
        stream.write_batch(batch)
