"""A model in Python: frames in, and frames of the same kind out."""

import os
from collections.abc import Iterator
from functools import cache, lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tfx_linear.data.formats.table import RawBatch, RawTable
from tfx_linear.data.formats.typed_columns import header_of
from tfx_linear.data.ingest.prediction import FeatureReader
from tfx_linear.data.parsing.cells import distinct_texts, fold_categories
from tfx_linear.data.parsing.typed_spellings import typed_spellings
from tfx_linear.data.sources.frames import FRAME, Frame, NativeFrame, as_native, raw_batches
from tfx_linear.serving.card import StoredModel, chosen_version
from tfx_linear.serving.effects.table import SCHEMA, effect_table
from tfx_linear.serving.predictor import Predictor
from tfx_linear.spec import InputError
from tfx_linear.spec.values import as_place
from tfx_linear.store import CARD
from tfx_linear.store.bucket import versions_in
from tfx_linear.store.remote import AnyPath, located

MOST_RANKS = 1000


def load_model(folder: str | os.PathLike[str], version: int | None = None) -> "LoadedModel":
    """A version's own folder, or a push path or output folder, of which it takes the live version or the given one.

    The first two may be URLs, as `push.path` takes them.
    """
    place = as_place(os.fspath(folder))
    stored = _stored_model(place.expanduser() if isinstance(place, Path) else located(place), version)
    return LoadedModel(Predictor.of(stored), stored.coefficients())


def _stored_model(folder: AnyPath, version: int | None) -> StoredModel:
    if (folder / CARD.parent).is_dir():
        if version is not None:
            raise InputError(f"{folder} is one version. To choose another, name the folder that holds them all.")
        return StoredModel(folder).verified()
    known = versions_in(folder / "serving").all() or versions_in(folder).all()
    if not known:
        found = "holds no model" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {found}. Name a run's push path, or one of the numbered folders in it.")
    return chosen_version(known, version)


class LoadedModel:
    """All of it is in memory, so it can be pickled, and outlives its folder. Threads may share it."""

    def __init__(self, predictor: Predictor, coefficients: pa.Table) -> None:
        self.predictor, self._coefficients = predictor, coefficients
        self._layout = predictor.model.encoding.layout
        self._categories = {factor.column: factor for factor in predictor.model.encoding.categories}
        self._reader, self._spellings = lru_cache(maxsize=16)(self._reader_for), cache(self._spellings_of)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.predictor, self._coefficients)

    def __repr__(self) -> str:
        kind = self.predictor.model.family.model.type
        return f"<LoadedModel: {kind}, {self._layout.label.name!r} from {len(self.columns):,} columns>"

    @property
    def columns(self) -> list[str]:
        """Those that a frame needs."""
        return [column.name for column in self._layout.features]

    @property
    def classes(self) -> list[str]:
        """Of two, the positive one is last."""
        return list(self.predictor.classes)

    def predict(self, frame: NativeFrame, explain: int = 0, reasons: int = 0) -> NativeFrame:
        """The columns of `tfx-linear predict`, with those of `--explain` and `--reasons`."""
        rows, score = Frame(frame), self.predictor.scoring(_ranks("explain", explain), _ranks("reasons", reasons))
        if not len(rows):
            reader = self._reader(rows.names)
            blank = RawBatch([pa.nulls(1, pa.string()) for _ in reader.positions], np.ones(1, int))
            return rows.answer([pa.record_batch(score(reader.typed(blank))).slice(0, 0)])
        return rows.answer([pa.record_batch(score(features)) for features in self.features(rows)])

    def explain(self, frame: NativeFrame, count: int = 3) -> NativeFrame:
        """The predictions, with each row's largest contributions."""
        return self.predict(frame, explain=count)

    def reasons(self, frame: NativeFrame, count: int = 3) -> NativeFrame:
        """The predictions, with the columns that raise each row's score most."""
        return self.predict(frame, reasons=count)

    def effects(self, kind: str = "pandas") -> NativeFrame:
        """The table of `tfx-linear effects`, for `pandas`, `polars` or `pyarrow`."""
        return as_native(pa.Table.from_batches(effect_table(self.predictor.model, self.classes), SCHEMA), kind)

    def coefficients(self, kind: str = "pandas") -> NativeFrame:
        """The table of `tfx-linear coefficients`, for `pandas`, `polars` or `pyarrow`."""
        return as_native(self._coefficients, kind)

    def features(self, frame: Frame) -> Iterator[pa.RecordBatch]:
        """Typed as the training rows were, also where the frame's loader took text for numbers or booleans."""
        reader, retyped = self._reader(frame.names), []
        columns = frame.columns(reader.positions)
        for at, (name, column) in enumerate(zip(reader.names, columns, strict=True)):
            kind = getattr(column.type, "value_type", column.type)
            if name in self._categories and (pa.types.is_primitive(kind) or pa.types.is_decimal(kind)):
                retyped.append(name)
            elif kind == pa.bool_():
                columns[at] = column.cast(pa.int64())
        for batch in map(reader.typed, raw_batches(columns, [frame.names[at] for at in reader.positions])):
            for name in filter(self._spellings, retyped):
                at = batch.schema.get_field_index(name)
                batch = batch.set_column(at, name, _respelled(batch[name], self._spellings(name)))
            yield batch

    def _spellings_of(self, name: str) -> dict[str, str]:
        levels = self._categories[name].levels
        vocabulary = {value: at for at, value in enumerate(fold_categories(levels))}
        found = typed_spellings(vocabulary, self._layout.origin.csv, -1)
        return {text: levels[at] for text, at in found.items() if at >= 0}

    def _reader_for(self, names: tuple[str, ...]) -> FeatureReader:
        return FeatureReader(FRAME, RawTable(header_of(names, FRAME), iter(())), self._layout, self._layout.origin.csv)


def _respelled(column: pa.Array, spellings: dict[str, str]) -> pa.Array:
    texts, indices = distinct_texts(column)
    values = texts.to_pylist()
    meant = [spellings.get(key, value) for key, value in zip(fold_categories(values), values, strict=True)]
    return pa.array(meant, pa.string()).take(indices)


def _ranks(name: str, count: int) -> int:
    if not isinstance(count, Integral) or not 0 <= count <= MOST_RANKS:
        raise InputError(f"{name}: needs a whole number from 0 to {MOST_RANKS}, found {count!r}")
    return int(count)
