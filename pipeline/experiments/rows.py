"""Each variant's typed training rows. The files are parsed once, and the test rows are never read back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tfx_linear.data.examples import RowKeys
from tfx_linear.data.ingest.ingestion import Ingestion
from tfx_linear.data.names import listed, quoted
from tfx_linear.data.schema.labels import labels
from tfx_linear.data.schema.layout import Layout
from tfx_linear.data.shards import Part, narrowed, parts
from tfx_linear.pipeline.experiments.variants import Variant
from tfx_linear.spec import InputError
from tfx_linear.store.cache import Cache


@dataclass(frozen=True)
class StoredBatches(Sequence[tuple[pa.RecordBatch, RowKeys]]):
    """Read at each use, so that the rows need not fit in memory."""

    parts: Sequence[Part]

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, index: Any) -> Any:
        return self.parts[index].rows(), self.parts[index].ids()


@dataclass(frozen=True)
class VariantRows:
    variant: Variant
    layout: Layout
    parts: list[Part]
    has_dates: bool  # As the times of its split.
    notices: list[str]

    @classmethod
    def read(cls, variant: Variant, folder: Path, live: Layout | None) -> "VariantRows":
        """As `run` would beside the `live` model. Variants share what they have in common through `folder`."""
        spec = variant.spec
        with variant.named_in_errors():
            ingestion = Ingestion(spec.data, spec.features, spec.model.type, spec.seed, Cache(folder), (), live)
            ingested, time = ingestion.run(), ingestion.request.time
            spec.model.check_class_names(ingested.layout.classes)
        has_dates = bool(time and ingested.layout.origin.readings[time].type == "date")
        return cls(variant, ingested.layout, parts(ingested.files, "train"), has_dates, ingested.notices)

    @cached_property
    def keys(self) -> RowKeys:
        row, group, time = zip(*(part.ids() for part in self.parts), strict=True)
        return RowKeys(np.concatenate(row), np.concatenate(group), None if time[0] is None else np.concatenate(time))

    @cached_property
    def labels(self) -> np.ndarray:
        return np.concatenate([labels(part.rows([self.layout.label.name]), self.layout) for part in self.parts])

    def column(self, name: str | None) -> np.ndarray:
        """A weight or an exposure, which is 1 where there is none."""
        if name is None:
            return np.ones(len(self.labels))
        return np.concatenate([part.rows([name])[name].to_numpy() for part in self.parts])

    def batches(self, chosen: Callable[[RowKeys], np.ndarray]) -> StoredBatches:
        return StoredBatches(narrowed(self.parts, chosen))

    def require_same_task(self, other: "VariantRows") -> None:
        """Only then do the differences of their scores, row by row, mean anything."""
        both = f"The variants {quoted(self.variant.name)} and {quoted(other.variant.name)} cannot be compared"
        if self.layout.classes != other.layout.classes:
            mine, its = (listed(one.layout.classes) or "a number" for one in (self, other))
            raise InputError(
                f"{both}: one predicts {mine}, and the other {its}. Give both the same label, classes and positive"
                " class, and types that predict the same kind of thing."
            )
        if not all(np.array_equal(mine, its) for mine, its in zip(self.keys, other.keys, strict=True)):  # type: ignore[arg-type]
            raise InputError(
                f"{both}: their training rows differ. Give both the same files, data.split, data.window and seed."
            )
        if not np.array_equal(self.labels, other.labels):
            raise InputError(f"{both}: their labels differ. Give both the same data.label and data.label_map.")
