"""Ingestion of a table in memory, with every row on the training side. Nothing is written."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from tfx_linear.data.examples import RowKeys
from tfx_linear.data.formats.table import RawBatch
from tfx_linear.data.ingest.ingestion import catalog_of, check_monotone, shard_plan
from tfx_linear.data.ingest.outcome import check_sides, notices_of_unlabelled
from tfx_linear.data.ingest.scanning import ScanJob, scan_table
from tfx_linear.data.ingest.sharding import Sharder
from tfx_linear.data.ingest.surveying import survey
from tfx_linear.data.schema.catalog import named_columns, resolve
from tfx_linear.data.schema.columns import ColumnChooser
from tfx_linear.data.schema.labels import ClassChooser
from tfx_linear.data.schema.layout import Layout
from tfx_linear.data.sources.frames import FRAME, raw_table
from tfx_linear.data.sources.source import Source
from tfx_linear.data.split import Sides
from tfx_linear.spec import DataSpec, FeaturesSpec, ModelSpec


@dataclass(frozen=True)
class TypedTable:
    layout: Layout
    batches: list[tuple[pa.RecordBatch, RowKeys]]
    notices: list[str]


@dataclass(frozen=True)
class _HeldScan(ScanJob):
    """Its cells are in memory, and it has no entry in a cache."""

    table: pa.Table
    scanned: list[RawBatch]

    def read_rows(self, as_written: bool) -> Iterator[RawBatch]:
        return raw_table(self.table).batches if as_written else iter(self.scanned)


def ingest_table(table: pa.Table, data: DataSpec, features: FeaturesSpec, model: ModelSpec) -> TypedTable:
    """The types, classes and row ids are those that a file of these rows would get."""
    job = _HeldScan(Source(Path(), FRAME), data.csv, Path(), (), "", features.missing, table, [])
    scan = scan_table(raw_table(table), data.csv, features.missing, job.scanned.append)
    catalog = catalog_of([job], [scan], named_columns(data, features, (), None))
    [file], request = catalog.files, resolve(catalog, data, features, (), None)
    columns = ColumnChooser(catalog, request, None, False)
    layout = columns.choose(not model.most_classes)
    found = survey(file, layout, request.time)
    chooser = ClassChooser([found], request.choices, model.type, None, False)
    layout.classes, class_of = chooser.choose() if model.most_classes else ([], {})
    check_monotone(request, layout)
    plan = shard_plan(file, layout, request, model.type, found, class_of, Sides("train"))
    sharder = Sharder(file.converter(layout.label.name), plan)
    batches, counts = sharder.in_memory(lambda: file.read_rows(plan.readings))
    check_sides([counts], request.choices, bool(plan.bounded_type), ("train",))
    return TypedTable(layout, batches, [*scan.notices, *columns.notices, *notices_of_unlabelled([counts])])
