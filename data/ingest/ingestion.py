"""From a spec's files to typed, split examples: scan each file, settle columns and classes, then write shards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfx_linear.data.ingest.outcome import check_sides, notices_of_rows, notices_of_snapshots, untrained_classes
from tfx_linear.data.ingest.scanning import ScanJob, ScannedFile, stamp_of
from tfx_linear.data.ingest.sharding import RowCounts, ShardJob, ShardPlan
from tfx_linear.data.ingest.surveying import Survey, refuse_misfits, survey
from tfx_linear.data.names import Names
from tfx_linear.data.schema.catalog import Catalog, Request, named_columns, resolve, settle_names
from tfx_linear.data.schema.columns import MOST_REASONS, ColumnChooser, Columns
from tfx_linear.data.schema.identity import all_fit
from tfx_linear.data.schema.labels import ClassChooser, Classes
from tfx_linear.data.schema.layout import Column, Ingested, IngestedFile, Layout, Origin
from tfx_linear.data.sources.files import find_sources
from tfx_linear.data.split import Sides, sides_by_time
from tfx_linear.spec.errors import InputError, UserError
from tfx_linear.spec.keys import CsvSpec, DataSpec, FeaturesSpec
from tfx_linear.spec.model_types import MODEL_TYPES
from tfx_linear.store.cache import Cache, are_intact, load, save

MapFiles = Callable[[Callable[[Any], Any], list[Any]], list[Any]]


def serial_map[T, R](work: Callable[[T], R], items: list[T]) -> list[R]:
    return [work(item) for item in items]


def ingest(
    data: DataSpec,
    features: FeaturesSpec,
    model_type: str,
    *,
    seed: int,
    cache: Path,
    carry: Sequence[str] = (),
    live: Layout | None = None,
    accept_data: bool = False,
    map_files: MapFiles = serial_map,
) -> Ingested:
    """Read the spec's files into shards under `cache`, reusing what earlier calls left there.

    `carry` names columns to keep that need not be features. `live` is the served model's layout, which holds unless
    `accept_data`. `map_files` runs the work on each file, perhaps in other processes.
    """
    entries = Cache(cache)
    catalog = scan_files(data, entries, named_columns(data, features, carry, live), map_files)
    request = resolve(catalog, data, features, carry, live)
    ingested = Ingestion(catalog, request, data, model_type, seed, entries, live, accept_data, map_files).run()
    entries.prune()
    return ingested


def scan_files(data: DataSpec, cache: Cache, spellings: list[str], map_files: MapFiles = serial_map) -> Catalog:
    stamped = [(source, stamp_of(source), source.digest()) for source in find_sources(data)]
    jobs = [ScanJob(source, data.csv, cache.entry("scan", key, data.csv), stamp, key) for source, stamp, key in stamped]
    scans = _results(jobs, map_files)
    names = settle_names([scan.header for scan in scans], spellings)
    lookup = Names(names)
    files = [ScannedFile(job, scan, lookup.positions(scan.header)) for job, scan in zip(jobs, scans, strict=True)]
    for is_test in (False, True):
        side = [file for file in files if file.is_test == is_test]
        if side and not any(file.scan.rows for file in side):
            raise InputError(f"{side[0].name} has a header, but no rows.")
    return Catalog(names, files)


@dataclass(frozen=True)
class Ingestion:
    """From scanned files to shards."""

    catalog: Catalog
    request: Request
    data: DataSpec
    model_type: str
    seed: int
    cache: Cache
    live: Layout | None = None
    accept_data: bool = False
    map_files: MapFiles = serial_map

    def run(self) -> Ingested:
        files = self.catalog.files
        has_classes = bool(MODEL_TYPES[self.model_type].most_classes)
        columns = ColumnChooser(self.catalog, self.request, self.live, self.accept_data).choose(not has_classes)
        surveys = [self._survey(file, columns, has_classes) for file in files]
        columns.carried = [*self.request.carry, *self._read_former_features(columns)]
        chooser = ClassChooser(surveys, self.request.choices, self.model_type, self.live, self.accept_data)
        classes = chooser.choose() if has_classes else None
        jobs, counts = self._write(columns, surveys, classes)
        if untrained := untrained_classes(counts):
            classes = chooser.choose(untrained)
            jobs, counts = self._write(columns, surveys, classes)
        ingested = list(map(_ingested_file, files, jobs, counts))
        training = [(one, its) for file, one, its in zip(files, ingested, counts, strict=True) if not file.is_test]
        notices = [
            *[f"{file.name}: {notice}" for file in files for notice in file.scan.notices][:5],
            *columns.notices,
            *(f"{file.name} has no rows" for file in files if not file.scan.rows),
            *notices_of_rows(counts, untrained),
            *notices_of_snapshots(training, jobs[0].plan.sides.rule == "hash"),
        ]
        return Ingested(layout=_layout(columns, self.request, classes, self.data.csv), files=ingested, notices=notices)

    def _survey(self, file: ScannedFile, columns: Columns, has_classes: bool) -> Survey:
        label, time = columns.readings[self.request.choices.label], columns.readings.get(self.request.time or "")
        refuse_misfits(file, list(columns.readings.values()), label.name)
        return survey(file, label, has_classes, time, self.cache)

    def _read_former_features(self, columns: Columns) -> list[str]:
        """The live model needs the features that the spec has since dropped, to be compared fairly.

        One that no longer reads as it did is left out, because that may be why it was dropped.
        """
        if not self.live:
            return []
        kept_out = {*columns.features, *columns.withdrawn}
        former = [column.name for column in self.live.features if column.name not in kept_out]
        for name in former:
            reading = self.live.origin.readings[name]
            if not self.catalog.files_without(name) and all_fit(self.catalog.evidence[name].whole, reading):
                columns.readings.setdefault(name, reading)
        return [name for name in former if name in columns.readings]

    def _write(
        self, columns: Columns, surveys: list[Survey], classes: Classes | None
    ) -> tuple[list[ShardJob], list[RowCounts]]:
        jobs = [
            self._shard_job(file, columns, classes.among(found.counts) if classes else None, sides)
            for file, found, sides in zip(self.catalog.files, surveys, self._sides(columns, surveys), strict=True)
        ]
        counts = _results(jobs, self.map_files)
        check_sides(counts, self.request)
        return jobs, counts

    def _sides(self, columns: Columns, surveys: list[Survey]) -> list[Sides]:
        files, test = self.catalog.files, self.data.split.test
        if any(file.is_test for file in files):
            return [Sides("test" if file.is_test else "train") for file in files]
        if self.request.time:
            return sides_by_time([one.times for one in surveys], test, columns.readings[self.request.time])
        return [Sides("hash", float(test), self.seed)] * len(files)

    def _shard_job(self, file: ScannedFile, columns: Columns, classes: dict[str, str] | None, sides: Sides) -> ShardJob:
        choices = self.request.choices
        stored = [*columns.features, choices.label, *filter(None, [choices.weight]), *columns.carried]
        plan = ShardPlan(
            readings=list(columns.readings.values()),
            stored=list(dict.fromkeys(stored)),
            label=choices.label,
            classes=classes,
            weight=choices.weight,
            time=self.request.time,
            split_by=columns.split_by,
            is_split_by_inferred=bool(columns.split_by) and not choices.by,
            split_columns=[reading for reading in columns.split_columns if reading.name in file.positions],
            sides=sides,
        )
        entry = self.cache.entry("shards", file.job.entry.name, plan)
        return ShardJob(file.job, file.converter(choices.label), plan, file.needs_text(plan.readings), entry)


def _results(jobs: Sequence[ScanJob | ShardJob], map_files: MapFiles) -> list[Any]:
    """What each job gives. It is run unless the cache has its result, and all its files."""
    known = [(job, load(job.entry)) for job in reversed(jobs)]  # Of equal files, the first is run.
    pending = {job.entry: job for job, result in known if not (result and are_intact(*job.files(result)))}
    outcomes = map_files(_attempt, list(pending.values())[::-1]) if pending else []
    if reasons := [reason for outcome in outcomes for reason in outcome]:
        raise InputError(*list(dict.fromkeys(reasons))[:MOST_REASONS])
    return [load(job.entry) if job.entry in pending else result for job, result in reversed(known)]


def _attempt(job: ScanJob | ShardJob) -> list[str]:
    """Faults come back as values, because a runner would wrap an exception beyond recognition."""
    try:
        save(job.entry, job.run())
    except UserError as error:
        return error.reasons
    return []


def _layout(columns: Columns, request: Request, classes: Classes | None, csv: CsvSpec) -> Layout:
    choices = request.choices

    def column(name: str) -> Column:
        reading = columns.readings[name]
        return Column(name=name, type=reading.type, shape=reading.shape)

    stored = {*columns.features, choices.label, choices.weight}
    return Layout(
        features=list(map(column, columns.features)),
        label=Column(name=choices.label, type="category" if classes else "number"),
        classes=classes.names if classes else [],
        weight=choices.weight,
        carried=[
            Column(name=name, type="number" if columns.readings[name].type == "number" else "category")
            for name in dict.fromkeys(columns.carried)
            if name not in stored
        ],
        ignored=columns.ignored,
        inputs=columns.inputs,
        origin=Origin(
            choices=choices,
            csv=csv,
            readings=columns.readings,
            split_by=columns.split_by,
            split_columns=columns.split_columns,
            screened=True,
            labels_seen=classes.seen if classes else [],
        ),
    )


def _ingested_file(file: ScannedFile, job: ShardJob, counts: RowCounts) -> IngestedFile:
    path = file.job.source.path
    return IngestedFile(
        name=file.name,
        path=path,
        size=path.stat().st_size,
        digest=file.job.digest,
        shards=job.shards(counts),
        rows=counts.rows,
        unlabelled=counts.unlabelled,
    )
