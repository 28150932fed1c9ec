"""`tfx-linear check`: read the data as a run would, and show how each column was understood."""

from collections import Counter
from typing import Any

from rich.cells import cell_len

from tfx_linear.data.ingest.ingestion import Ingestion
from tfx_linear.data.ingest.overview import describe_columns
from tfx_linear.data.names import shorten
from tfx_linear.data.schema.layout import Layout
from tfx_linear.spec.keys import Spec
from tfx_linear.store.cache import Cache
from tfx_linear.store.modes import private_folder


def check_data(spec: Spec, live: Layout | None) -> dict[str, Any]:
    """`rows` and the columns' figures cover every row that was read. `split` and `classes` cover those used."""
    slices = spec.evaluate.slices
    with private_folder() as folder:
        ingestion = Ingestion(spec.data, spec.features, spec.model.type, spec.seed, Cache(folder), slices, live)
        ingested = ingestion.run()
        layout, catalog = ingested.layout, ingestion.catalog
        spec.model.check_class_names(layout.classes)
        return {
            "rows": sum(file.scan.rows for file in catalog.files),
            "columns": describe_columns(catalog, layout),
            "files": len(ingested.files),
            "split": dict(sum((Counter(file.rows) for file in ingested.files), Counter())),
            "unlabelled": sum(file.unlabelled for file in ingested.files),
            "classes": {name: ingested.class_sizes.get(name, 0) for name in layout.classes},
            "positive": layout.classes[-1] if len(layout.classes) == 2 else None,
            "notices": ingested.notices,
        }


def describe(summary: dict[str, Any]) -> str:
    split = summary["split"]
    files = f" in {summary['files']:,} files" if summary["files"] > 1 else ""
    table = [["column", "type", "role", "missing", "values"]]
    for name, column in summary["columns"].items():
        role = f"ignored: {column['reason']}" if "reason" in column else column["role"]
        table.append([name, column["type"], role, f"{column['missing']:,}", _values(column)])
    parts = [
        f"{summary['rows']:,} rows{files}: {split['train']:,} train and {split['test']:,} test",
        aligned_table(table),
    ]
    if classes := summary["classes"]:
        shown = [f"{name} {count:,}{' (positive)' * (name == summary['positive'])}" for name, count in classes.items()]
        parts.append(f"classes: {', '.join(shown[:20])}{f' and {len(shown) - 20:,} more' * (len(shown) > 20)}")
    if summary["notices"]:
        parts.append("\n".join(f"note: {notice}" for notice in summary["notices"]))
    return "\n\n".join(parts)


def _values(column: dict[str, Any]) -> str:
    if column.get("mean") is not None:
        return f"mean {column['mean']:.6g}, from {column['min']:.10g} to {column['max']:.10g}"
    if column.get("min"):
        return f"from {column['min']} to {column['max']}"
    if "shape" in column:
        return " by ".join(map(str, column["shape"])) + " pixels"
    commonest = ", ".join(shorten(value, 24) for value in column.get("commonest", []))
    return f"{column['distinct']:,} distinct{f': {commonest}' if commonest else ''}" if "distinct" in column else ""


def aligned_table(table: list[list[str]]) -> str:
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in table
    )
