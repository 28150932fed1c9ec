"""Exact figures for each column, over every row that was read, for a person to check."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.examples import GROUP_ROWS
from tfx_linear.data.parsing.cells import count_texts, fold
from tfx_linear.data.parsing.conversion import convert
from tfx_linear.data.schema.catalog import Catalog
from tfx_linear.data.schema.layout import Layout, Reading

COMMONEST = 3


def describe_columns(catalog: Catalog, layout: Layout) -> dict[str, dict[str, Any]]:
    """Unlike the statistics of the examples, these cover unused columns, and rows without a label."""
    readings = [_reading(name, catalog, layout) for name in catalog.evidence]
    measured: dict[str, list[Any]] = {reading.name: [] for reading in readings}  # Per batch.
    present = Counter[str]()  # With the cells of an unused column that would be refused, which are not missing.
    for file in catalog.files:
        own = [reading for reading in readings if reading.name in file.positions]
        for rows in file.read_rows(own):
            for reading in own:
                values, unfit = convert(rows.columns[file.positions[reading.name]], reading, file.job.csv)
                present[reading.name] += len(values) - values.null_count + (0 if unfit is None else int(unfit.sum()))
                if (kind := _kind(reading, layout)) != "image" and values.null_count < len(values):
                    measured[reading.name].append(_sums(values) if kind == "number" else count_texts(values))
    total = sum(file.scan.rows for file in catalog.files)
    return {
        one.name: {"type": _kind(one, layout), "missing": total - present[one.name]}
        | _figures(one, measured[one.name], layout)
        | _role(one.name, layout)
        for one in readings
    }


def _reading(name: str, catalog: Catalog, layout: Layout) -> Reading:
    """An unused column is shown as it would be read if it were used."""
    if name not in layout.ignored:
        return layout.origin.readings[name]
    evidence, choices = catalog.evidence[name], layout.origin.choices
    reading = catalog.reading(name, choices.types.get(name, evidence.type))
    return reading.model_copy(update={"missing": choices.missing.get(name, [])})


def _kind(reading: Reading, layout: Layout) -> str:
    return layout.label.type if reading.name == layout.label.name else reading.type


def _role(name: str, layout: Layout) -> dict[str, str]:
    if name in layout.ignored:
        return {"role": "ignored", "reason": layout.ignored[name]}
    roles = {layout.weight: "weight", layout.exposure: "exposure", layout.label.name: "label"}
    return {"role": roles.get(name, "feature")}


def _sums(numbers: pa.Array) -> tuple[int, float, float, float]:
    values = numbers.drop_null().to_numpy()
    return len(values), pc.sum(numbers).as_py(), float(values.min()), float(values.max())


def _figures(reading: Reading, batches: list[Any], layout: Layout) -> dict[str, Any]:
    if (kind := _kind(reading, layout)) == "image":
        return {"shape": reading.shape}
    if kind == "number":
        if not batches:
            return {"mean": None}
        counts, totals, lows, highs = zip(*batches, strict=True)
        # The last digits of a sum depend on the order of the rows.
        return {"mean": float(f"{sum(totals) / sum(counts):.13g}"), "min": min(lows), "max": max(highs)}
    texts = pa.chunked_array([texts for texts, _ in batches], pa.string())
    if kind == "date":
        return pc.min_max(texts).as_py()
    if reading.name == layout.label.name and (renames := layout.origin.choices.label_map):
        renamed = pc.index_in(fold(texts.combine_chunks()), fold(pa.array(renames)))
        texts = pc.coalesce(pc.take(pa.array(renames.values()), renamed), texts)
    counts = pa.chunked_array([counts for _, counts in batches], pa.int64())
    spellings = _summed(pa.table({"value": texts.cast(pa.large_string()), "rows": counts}), "value")
    keys = [fold(one["value"].cast(pa.string())).cast(pa.large_string()) for one in spellings.to_batches(GROUP_ROWS)]
    spellings = spellings.append_column("key", pa.chunked_array(keys, pa.large_string()))
    values = _summed(spellings, "key")
    if kind == "text" or not len(values):
        return {"distinct": len(values)}
    commonest = (spellings.filter(pc.field("key") == key) for key in _largest(values, "key", COMMONEST))
    return {"distinct": len(values), "commonest": [_largest(one, "value", 1)[0] for one in commonest]}


def _summed(table: pa.Table, by: str) -> pa.Table:
    return table.group_by(by).aggregate([("rows", "sum")]).rename_columns([by, "rows"])


def _largest(table: pa.Table, name: str, count: int) -> list[str]:
    top = pc.select_k_unstable(table, count, [("rows", "descending"), (name, "ascending")])
    return table[name].take(top).to_pylist()
