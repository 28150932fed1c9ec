"""From a spec's files to typed, split examples: scan each file, settle columns and classes, then write shards."""

import math
import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

from tfx_linear.data.ingest.compaction import compacted
from tfx_linear.data.ingest.outcome import check_sides, notices_of_rows, untrained_classes
from tfx_linear.data.ingest.parallel.jobs import IN_TURN, FileWorkers
from tfx_linear.data.ingest.parallel.large_files import SpanJob, numbering_entry, numbers_path, preparations
from tfx_linear.data.ingest.row_checks.extremes import notices_of_extremes
from tfx_linear.data.ingest.row_checks.repeats import Repeats, Written, copied, notices_of_rewritten
from tfx_linear.data.ingest.scanning import Scan, ScanJob, ScannedFile, scan_job
from tfx_linear.data.ingest.sharding import SPLITS, RowCounts, ShardJob, ShardPlan
from tfx_linear.data.ingest.surveying import Survey, survey
from tfx_linear.data.names import Names, listed
from tfx_linear.data.schema.catalog import Catalog, Request, named_columns, resolve, settle_names
from tfx_linear.data.schema.columns import ColumnChooser
from tfx_linear.data.schema.labels import ClassChooser
from tfx_linear.data.schema.layout import Ingested, IngestedFile, Layout
from tfx_linear.data.schema.profiles import Profile
from tfx_linear.data.sources.files import passed_over
from tfx_linear.data.sources.snapshot import Snapshot
from tfx_linear.data.sources.source import Source
from tfx_linear.data.split import Sides, sides_by_time
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import DataSpec, FeaturesSpec
from tfx_linear.spec.model_types import MODEL_TYPES
from tfx_linear.store.cache import Cache


def ingest(
    data: DataSpec,
    features: FeaturesSpec,
    model_type: str,
    *,
    seed: int,
    cache: Path,
    copies: Path | None = None,
    carry: Sequence[str] = (),
    live: Layout | None = None,
    accept_data: bool = False,
    workers: FileWorkers = IN_TURN,
) -> Ingested:
    """Read the spec's files into shards under `cache`, reusing what earlier calls left there.

    `carry` names columns to keep that need not be features. `live` is the served model's layout, which holds unless
    `accept_data`. `copies` is the folder of the run's Snapshot. Without it, one is taken now.
    """
    entries = Cache(cache)
    snapshot = Snapshot(data, Cache(copies) if copies else entries)
    if not copies:
        snapshot.renew()
    ingested = Ingestion(data, features, model_type, seed, entries, carry, live, accept_data, workers, snapshot).run()
    for used in {entries, snapshot.cache}:
        used.prune()
    return ingested


def scan_files(
    data: DataSpec,
    cache: Cache,
    spellings: list[str],
    missing: dict[str, list[str]],
    workers: FileWorkers = IN_TURN,
    snapshot: Snapshot | None = None,
) -> Catalog:
    sources = (snapshot or Snapshot(data, cache)).sources()
    jobs = [scan_job(source, data, missing, cache) for source in sources]
    if size := workers.span_bytes:
        jobs = [job.cut(size, cache) for job in jobs]
    found = workers.results([job.spans or [job] for job in jobs])
    scans = [job.joined(its) if job.spans else its[0] for job, its in zip(jobs, found, strict=True)]
    return catalog_of(jobs, list(map(_with_codes, scans, sources)), spellings)


def _with_codes(scan: Scan, source: Source) -> Scan:
    """Whole numbers that a database holds as text are codes, as those with leading zeros are."""
    named = dict(zip(scan.header, scan.profiles, strict=True)) if source.text_columns else {}
    codes = [name for name in source.text_columns if _would_be_whole_numbers(named[name])]
    if not codes:
        return scan
    profiles = [
        replace(profile, leading_zeros=True) if name in codes else profile
        for name, profile in zip(scan.header, scan.profiles, strict=True)
    ]
    notice = f"the digits of {listed(codes)} are text in the database: codes, unless the spec makes them numbers"
    return replace(scan, profiles=profiles, notices=[*scan.notices, notice])


def _would_be_whole_numbers(profile: Profile) -> bool:
    is_code = profile.leading_zeros or profile.most >= 2**53
    is_other = profile.fractions or profile.dressed or profile.digit_dates == profile.values
    return 2 * profile.numbers > profile.filled and not (is_code or is_other)


def catalog_of(jobs: Sequence[ScanJob], scans: Sequence[Scan], spellings: list[str]) -> Catalog:
    names = settle_names([scan.header for scan in scans], spellings)
    lookup = Names(names)
    files = [ScannedFile(job, scan, lookup.positions(scan.header)) for job, scan in zip(jobs, scans, strict=True)]
    for is_test in (False, True):
        side = [file for file in files if file.is_test == is_test]
        if side and not any(file.scan.rows for file in side):
            raise InputError(f"{side[0].name} has a header, but no rows.")
    return Catalog(names, files)


@dataclass
class Ingestion:
    """Scans the files when it is made. `run` writes their shards, and drops from `catalog` those that it leaves out."""

    data: DataSpec
    features: FeaturesSpec
    model_type: str
    seed: int
    cache: Cache
    carry: Sequence[str]
    live: Layout | None
    accept_data: bool = False
    workers: FileWorkers = IN_TURN
    snapshot: Snapshot | None = None

    def __post_init__(self) -> None:
        spellings = named_columns(self.data, self.features, self.carry, self.live)
        self.catalog = scan_files(self.data, self.cache, spellings, self.features.missing, self.workers, self.snapshot)
        self.request = resolve(self.catalog, self.data, self.features, self.carry, self.live)

    def run(self) -> Ingested:
        files = self.catalog.files
        if copies := copied(files):
            return self._without(copies)
        has_classes = bool(MODEL_TYPES[self.model_type].most_classes)
        columns = ColumnChooser(self.catalog, self.request, self.live, self.accept_data)
        layout = columns.choose(not has_classes)
        surveys = [survey(file, layout, self.request.time, self.cache) for file in files]
        chooser = ClassChooser(surveys, self.request.choices, self.model_type, self.live, self.accept_data)
        layout.classes, class_of = chooser.choose() if has_classes else ([], {})
        ingested, counts = self._write(layout, surveys, class_of)
        if untrained := untrained_classes(counts):
            layout.classes, class_of = chooser.choose(untrained)
            ingested, counts = self._write(layout, surveys, class_of)
        check_monotone(self.request, layout)
        layout.origin.labels_seen = chooser.seen if has_classes else []
        written = map(Written, (file.job.source for file in files), ingested, counts)
        is_split_by_hash = not (self.request.time or any(file.is_test for file in files))
        repeats = Repeats([one for one in written if not one.source.is_test], layout, is_split_by_hash)
        if rewritten := repeats.rewritten():
            return self._without([file for file in files if file.name in rewritten])
        notices = [
            *passed_over(self.data),
            *[f"{file.name}: {notice}" for file in files for notice in file.scan.notices][:5],
            *columns.notices,
            *chooser.notices(),
            *notices_of_extremes(self.catalog, layout, self.cache),
            *(f"{file.name} has no rows" for file in files if not file.scan.rows),
            *notices_of_rows(counts, untrained),
            *repeats.notices(),
        ]
        sizes = sum((its.classes[split] for its in counts for split in SPLITS), Counter[str]())
        return Ingested(layout=layout, files=ingested, class_sizes=sizes, notices=notices)

    def _without(self, repeated: list[ScannedFile]) -> Ingested:
        """From the start, since these files have had a say in what each column is."""
        kept = [file for file in self.catalog.files if not any(file is other for other in repeated)]
        self.catalog = Catalog(list(self.catalog.evidence), kept)
        found, notices = self.run(), notices_of_rewritten([file.name for file in repeated])
        return found.model_copy(update={"notices": [*notices, *found.notices]})

    def _write(
        self, layout: Layout, surveys: list[Survey], class_of: dict[str, str]
    ) -> tuple[list[IngestedFile], list[RowCounts]]:
        files, more = self.catalog.files, self.workers.after_shards
        jobs = [
            self._shard_jobs(file, shard_plan(file, layout, self.request, self.model_type, found, class_of, sides))
            for file, found, sides in zip(files, surveys, self._sides(layout, surveys), strict=True)
        ]
        results = self.workers.results(jobs, partial(self._number, jobs), more and partial(more, layout))
        counts = [reduce(operator.add, its) for its in results]
        check_sides(counts, layout.origin.choices, bool(jobs[0][0].plan.bounded_type))
        return compacted(list(map(_ingested_file, files, jobs, results, counts)), layout, self.cache), counts

    def _shard_jobs(self, file: ScannedFile, plan: ShardPlan) -> list[ShardJob]:
        converter, as_written = file.converter(plan.label), file.needs_text(plan.readings)
        if not (spans := file.job.spans):
            return [
                ShardJob(converter, plan, file.job, as_written, self.cache.entry("shards", file.job.entry.name, plan))
            ]
        entries = [self.cache.entry("shards", span.entry.name, plan) for span in spans]
        return [
            SpanJob(converter, plan, span, as_written, entry, numbers_path(numbering_entry(entries[0]), index))
            for index, (span, entry) in enumerate(zip(spans, entries, strict=True))
        ]

    def _number(self, files: list[list[Any]], pending: set[Path]) -> None:
        large = [preparations(jobs) for jobs in files if len(jobs) > 1 and any(job.entry in pending for job in jobs)]
        self.workers.results([hashing for hashing, _ in large])
        self.workers.results([[numbering] for _, numbering in large])

    def _sides(self, layout: Layout, surveys: list[Survey]) -> list[Sides]:
        files, test = self.catalog.files, self.data.split.test
        if any(file.is_test for file in files):
            return [Sides("test" if file.is_test else "train") for file in files]
        if self.request.time:
            return sides_by_time([one.times for one in surveys], test, layout.origin.readings[self.request.time])
        return [Sides("hash", float(test), self.seed)] * len(files)


def check_monotone(request: Request, layout: Layout) -> None:
    if len(layout.classes) > 2 and any(key == "features.monotone" for key, _, _ in request.shaped):
        raise InputError(
            f"features.monotone: needs a single score, and {len(layout.classes):,} classes have one each."
            " Remove this key, or set data.positive."
        )


def shard_plan(
    file: ScannedFile,
    layout: Layout,
    request: Request,
    model_type: str,
    found: Survey,
    class_of: dict[str, str],
    sides: Sides,
) -> ShardPlan:
    origin = layout.origin
    return ShardPlan(
        readings=list(origin.readings.values()),
        stored=[column.name for column in layout.stored_columns()],
        label=layout.label.name,
        classes={one: class_of[one] for one in found.counts if one in class_of} if layout.classes else None,
        bounded_type=model_type if math.isfinite(MODEL_TYPES[model_type].least_label) else None,
        weight=layout.weight,
        exposure=layout.exposure,
        time=request.time,
        split_by=origin.split_by,
        is_split_by_inferred=bool(origin.split_by) and not origin.choices.by,
        split_columns=[reading for reading in origin.split_columns if reading.name in file.positions],
        sides=sides,
    )


def _ingested_file(
    file: ScannedFile, jobs: list[ShardJob], results: list[RowCounts], counts: RowCounts
) -> IngestedFile:
    written = [job.shards(its) for job, its in zip(jobs, results, strict=True)]
    path = file.job.source.path
    return IngestedFile(
        name=file.name,
        path=path,
        size=path.stat().st_size,
        digest=file.job.digest,
        shards={split: [one[split] for one in written if split in one] for split in SPLITS if counts.rows[split]},
        rows=counts.rows,
        unlabelled=counts.unlabelled,
    )
