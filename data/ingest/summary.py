"""Exact figures for each column, over every row that was read, for a person to check."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.examples import read_shard
from tfx_linear.data.parsing.cells import distinct_texts, fold_categories
from tfx_linear.data.parsing.conversion import convert
from tfx_linear.data.schema.catalog import Catalog
from tfx_linear.data.schema.layout import Ingested, Layout, Reading

COMMONEST = 3


def summarise_columns(catalog: Catalog, layout: Layout) -> dict[str, dict[str, Any]]:
    readings = [_reading(name, catalog, layout) for name in catalog.evidence]
    figures = {reading.name: _figures(reading, layout) for reading in readings}
    unread = Counter[str]()  # Cells of an ignored column that would be refused. They are not missing.
    for file in catalog.files:
        present = [reading for reading in readings if reading.name in file.positions]
        for rows in file.job.read_rows(file.needs_text(present)):
            for reading in present:
                values, unfit = convert(rows.columns[file.positions[reading.name]], reading, file.job.csv)
                figures[reading.name].add(values)
                unread[reading.name] += 0 if unfit is None else int(unfit.sum())
    total = sum(file.scan.rows for file in catalog.files)
    return {
        name: {"type": found.type, "missing": total - found.count - unread[name]}
        | found.summary()
        | _role(name, layout)
        for name, found in figures.items()
    }


def count_classes(ingested: Ingested) -> dict[str, int]:
    layout, counts = ingested.layout, Counter[str]()
    shards = [shard for file in ingested.files for shard in file.shards.values()] if layout.classes else []
    for batch in (batch for shard in shards for batch in read_shard(shard, [layout.label.name])):
        counts.update({one["values"]: one["counts"] for one in pc.value_counts(batch[0]).to_pylist()})
    return {name: counts[name] for name in layout.classes}


def _reading(name: str, catalog: Catalog, layout: Layout) -> Reading:
    """An unused column is shown as it would be read if it were used."""
    if name not in layout.ignored:
        return layout.origin.readings[name]
    evidence = catalog.evidence[name]
    return evidence.reading(layout.origin.choices.types.get(name, evidence.type))


def _role(name: str, layout: Layout) -> dict[str, str]:
    if name in layout.ignored:
        return {"role": "ignored", "reason": layout.ignored[name]}
    return {"role": {layout.weight: "weight", layout.label.name: "label"}.get(name, "feature")}


def _figures(reading: Reading, layout: Layout) -> "_Images | _Numbers | _Values":
    if layout.classes and reading.name == layout.label.name:
        return _Values("category", layout.origin.choices.label_map)
    if reading.type == "image":
        return _Images(reading.shape)
    return _Numbers() if reading.type == "number" else _Values(reading.type, {})


class _Images:
    def __init__(self, shape: list[int]) -> None:
        self.type, self.count, self._shape = "image", 0, shape

    def add(self, images: pa.Array) -> None:
        self.count += len(images)

    def summary(self) -> dict[str, Any]:
        return {"shape": self._shape}


class _Numbers:
    def __init__(self) -> None:
        self.type, self.count = "number", 0
        self._total, self._least, self._most = 0.0, float("inf"), float("-inf")

    def add(self, numbers: pa.Array) -> None:
        values = numbers.drop_null().to_numpy()
        if len(values):
            self.count += len(values)
            self._total += pc.sum(numbers).as_py()
            self._least, self._most = min(self._least, float(values.min())), max(self._most, float(values.max()))

    def summary(self) -> dict[str, Any]:
        if not self.count:
            return {"mean": None}
        # The last digits of a sum depend on the order of the rows.
        return {"mean": float(f"{self._total / self.count:.13g}"), "min": self._least, "max": self._most}


class _Values:
    def __init__(self, kind: str, renames: dict[str, str]) -> None:
        self.type, self.count = kind, 0
        self._old = pa.array(fold_categories(list(renames)), pa.string())
        self._new = pa.array(renames.values(), pa.string())
        self._parts = [pa.table({"value": pa.array([], pa.large_string()), "rows": pa.array([], pa.int64())})]

    def add(self, values: pa.Array) -> None:
        texts, indices = distinct_texts(values)
        found = pc.value_counts(indices.drop_null())
        texts = texts.take(found.field("values"))
        texts = pc.coalesce(self._new.take(pc.index_in(pc.utf8_lower(texts), self._old)), texts)
        self._parts.append(pa.table({"value": texts.cast(pa.large_string()), "rows": found.field("counts")}))
        self.count += len(values) - values.null_count

    def summary(self) -> dict[str, Any]:
        spellings = pa.concat_tables(self._parts).group_by("value").aggregate([("rows", "sum")])
        if self.type == "date":
            return pc.min_max(spellings["value"]).as_py()
        spellings = spellings.append_column("key", pc.utf8_lower(spellings["value"]))
        values = spellings.group_by("key").aggregate([("rows_sum", "sum")])
        if self.type == "text" or not len(values):
            return {"distinct": len(values)}
        keys = _largest(values, "rows_sum_sum", "key", COMMONEST)
        commonest = [_largest(spellings.filter(pc.field("key") == key), "rows_sum", "value", 1)[0] for key in keys]
        return {"distinct": len(values), "commonest": commonest}


def _largest(table: pa.Table, size: str, name: str, count: int) -> list[str]:
    return table[name].take(pc.select_k_unstable(table, count, [(size, "descending"), (name, "ascending")])).to_pylist()
