"""From a spec's files to typed, split examples: scan each file, settle columns and classes, then write shards."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfx_linear.data.cache import Cache
from tfx_linear.data.catalog import Catalog, Request, named_columns, resolve, settle_names
from tfx_linear.data.columns import ColumnChooser, Columns
from tfx_linear.data.labels import ClassChooser, Classes, LabelledFile
from tfx_linear.data.layout import Column, Ingested, IngestedFile, Layout, Origin
from tfx_linear.data.names import Names
from tfx_linear.data.outcome import check_sides, notices_of_rows
from tfx_linear.data.scanning import Scan, ScanJob, ScannedFile, stamp_of
from tfx_linear.data.sharding import Plan, ShardJob, Tally
from tfx_linear.data.sources import find_sources
from tfx_linear.data.split import Sides, sides_by_time
from tfx_linear.data.surveying import Survey, refuse_misfits, survey
from tfx_linear.spec.errors import InputError, UserError
from tfx_linear.spec.keys import DataSpec, FeaturesSpec, ModelType

MapFiles = Callable[[Callable[[Any], Any], list[Any]], list[Any]]


def serial_map[T, R](work: Callable[[T], R], items: list[T]) -> list[R]:
    return [work(item) for item in items]


def ingest(
    data: DataSpec,
    features: FeaturesSpec,
    model_type: ModelType,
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
    ingestion = Ingestion(data, Cache(cache), map_files)
    catalog = ingestion.scan(named_columns(data, features, carry, live))
    request = resolve(catalog, data, features, carry, live)
    ingested = ingestion.write(catalog, request, model_type, seed, live, accept_data)
    ingestion.cache.prune()
    return ingested


@dataclass(frozen=True)
class Ingestion:
    data: DataSpec
    cache: Cache
    map_files: MapFiles = serial_map

    def scan(self, preferred_names: list[str]) -> Catalog:
        jobs, digests = [], []
        for source in find_sources(self.data):
            stamp, digest = stamp_of(source), source.digest()
            jobs.append(ScanJob(source, self.data.csv, self.cache.entry("scan", digest, self.data.csv), stamp))
            digests.append(digest)
        self._run(jobs)
        scans = [Scan.model_validate_json(job.summary.read_bytes()) for job in jobs]
        names = settle_names([scan.header for scan in scans], preferred_names)
        lookup = Names(names)
        files = [
            ScannedFile(job, digest, scan, lookup.positions(scan.header))
            for job, digest, scan in zip(jobs, digests, scans, strict=True)
        ]
        for is_test in {file.is_test for file in files}:
            side = [file for file in files if file.is_test == is_test]
            if not any(file.scan.rows for file in side):
                raise InputError(f"{side[0].name} has a header, but no rows.")
        return Catalog(names, files)

    def write(
        self,
        catalog: Catalog,
        request: Request,
        model_type: ModelType,
        seed: int,
        live: Layout | None,
        accept_data: bool,
    ) -> Ingested:
        files, label, has_classes = catalog.files, request.choices.label, model_type != "linear"
        columns = ColumnChooser(catalog, request, live, accept_data).choose(predicts_number=not has_classes)
        for file in files:
            refuse_misfits(file, [one for one in columns.readings.values() if one.name in file.positions], label)
        time = columns.readings[request.time] if request.time else None
        surveys = [survey(file, columns.readings[label], has_classes, time, self.cache) for file in files]
        sides = self._sides(files, surveys, columns, request, seed)

        def write_shards(classes: Classes | None) -> list[ShardJob]:
            jobs = [
                self._shard_job(*each, columns, request, classes) for each in zip(files, surveys, sides, strict=True)
            ]
            self._run(jobs)
            return jobs

        classes, untrained = None, Counter[str]()
        if has_classes:
            labelled = [
                LabelledFile(file.name, file.is_test, one.labels) for file, one in zip(files, surveys, strict=True)
            ]
            chooser = ClassChooser(labelled, request.choices, model_type, live, accept_data)
            classes = chooser.choose()
        jobs = write_shards(classes)
        check_sides([job.tally() for job in jobs], request)
        if untrained := _untrained([job.tally() for job in jobs]):
            classes = chooser.choose(untrained)
            jobs = write_shards(classes)
            check_sides([job.tally() for job in jobs], request)
        notices = [notice for file in files for notice in file.scan.notices] + columns.notices
        notices += notices_of_rows(files, jobs, untrained, is_grouped=request.choices.by is not None)
        return Ingested(
            layout=_layout(columns, request, classes),
            files=[_ingested_file(file, job) for file, job in zip(files, jobs, strict=True)],
            notices=notices,
        )

    def _run(self, jobs: Sequence[ScanJob | ShardJob]) -> None:
        pending = {job.entry: job for job in reversed(jobs) if not job.is_done()}
        outcomes = self.map_files(_attempt, list(pending.values())[::-1]) if pending else []
        if reasons := [reason for outcome in outcomes for reason in outcome]:
            raise InputError(*list(dict.fromkeys(reasons))[:20])

    def _sides(
        self, files: list[ScannedFile], surveys: list[Survey], columns: Columns, request: Request, seed: int
    ) -> list[Sides]:
        test = self.data.split.test
        if any(file.is_test for file in files):
            return [Sides("test" if file.is_test else "train") for file in files]
        if request.time:
            return sides_by_time([one.times for one in surveys], test, columns.readings[request.time])
        return [Sides("hash", float(test), seed)] * len(files)

    def _shard_job(
        self,
        file: ScannedFile,
        found: Survey,
        sides: Sides,
        columns: Columns,
        request: Request,
        classes: Classes | None,
    ) -> ShardJob:
        choices = request.choices
        plan = Plan(
            readings=[reading for name, reading in sorted(columns.readings.items()) if name in file.positions],
            stored=list(
                dict.fromkeys([*columns.features, choices.label, *filter(None, [choices.weight]), *request.carry])
            ),
            label=choices.label,
            classes=classes and {one: classes.of_label[one] for one in found.labels.counts if one in classes.of_label},
            weight=choices.weight,
            time=request.time,
            split_by=columns.split_by,
            split_columns=[reading for reading in columns.split_columns if reading.name in file.positions],
            sides=sides,
        )
        entry = self.cache.entry("shards", file.job.entry.name, plan)
        return ShardJob(file.job, file.converter(choices.label), plan, file.needs_text(plan.readings), entry)


def _attempt(job: ScanJob | ShardJob) -> list[str]:
    """Faults come back as values, because a runner would wrap an exception beyond recognition."""
    try:
        job.run()
    except UserError as error:
        return error.reasons
    return []


def _untrained(tallies: list[Tally]) -> Counter[str]:
    """The classes that have only test rows, with the number of those."""
    trained = {name for tally in tallies for name in tally.classes["train"]}
    tested = sum((tally.classes["test"] for tally in tallies), Counter[str]())
    return Counter({name: count for name, count in tested.items() if name not in trained})


def _layout(columns: Columns, request: Request, classes: Classes | None) -> Layout:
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
        carried=[column(name) for name in request.carry if name not in stored],
        ignored=columns.ignored,
        origin=Origin(
            choices=choices,
            readings=columns.readings,
            split_by=columns.split_by,
            split_columns=columns.split_columns,
            labels_seen=classes.seen if classes else [],
        ),
    )


def _ingested_file(file: ScannedFile, job: ShardJob) -> IngestedFile:
    tally = job.tally()
    shards = {split: job.shard(split) for split, rows in tally.rows.items() if rows}
    return IngestedFile(name=file.name, digest=file.digest, shards=shards, rows=tally.rows, unlabelled=tally.unlabelled)
