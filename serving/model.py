"""A stored model as NumPy scores it: its terms, its weights and its family."""

from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.parsing.cells import distinct_texts, encode
from tfx_linear.data.parsing.dates import format_dates, parse_dates
from tfx_linear.features.backends.arrow import ArrowBackend
from tfx_linear.features.encoder import EncodedRows, Encoder
from tfx_linear.features.encoding import Encoding
from tfx_linear.models import Family, Weights, family_of, row_scores
from tfx_linear.serving.card import WEIGHTS, StoredModel
from tfx_linear.serving.predictions import Predictions
from tfx_linear.spec import InputError

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?$"


@dataclass(frozen=True)
class Model:
    encoding: Encoding
    weights: Weights
    means: np.ndarray  # Of each weight's input, over the training rows.
    family: Family

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.of(StoredModel(path))

    @classmethod
    def of(cls, stored: StoredModel) -> Self:
        try:
            with np.load(BytesIO((stored.path / WEIGHTS).read_bytes())) as arrays:
                weights, means = Weights(arrays["coefficients"], arrays["intercept"]), arrays["term_means"]
        except (OSError, EOFError, KeyError, ValueError, BadZipFile):
            raise stored.damaged(WEIGHTS) from None
        return cls(stored.encoding, weights, means, family_of(stored.card.model))

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what it has remembered, which holds closures."""
        return type(self), (self.encoding, self.weights, self.means, self.family)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.encoding)

    def backend(self, batch: pa.RecordBatch) -> ArrowBackend:
        columns = {one.name: column_as(batch, one.name, one.type) for one in self.encoding.layout.features}
        return ArrowBackend(pa.record_batch(columns))

    def encode(self, batch: pa.RecordBatch) -> EncodedRows:
        return self.encoder(self.backend(batch))

    def predict(self, rows: EncodedRows) -> Predictions:
        scores = row_scores(rows, self.weights)
        if not np.isfinite(scores).all():
            raise InputError("A row holds a number that is too large to be scored.")
        return Predictions(self.family, scores)

    def __call__(self, batch: pa.RecordBatch) -> Predictions:
        return self.predict(self.encode(batch))


def column_as(batch: pa.RecordBatch, name: str, kind: str) -> pa.Array:
    """An earlier model may read a column that is gone, or that has another type by now. It gets what a client would."""
    position = batch.schema.get_field_index(name)
    column = batch.column(position) if position >= 0 else pa.nulls(batch.num_rows, pa.string())
    is_number = pa.types.is_floating(column.type)
    if kind == "image" or (kind == "number" and is_number):
        return column
    if kind not in ("number", "date"):
        return column.cast(pa.string()) if is_number else column
    texts, indices = distinct_texts(column)
    if kind == "date":
        return encode(format_dates(parse_dates(texts, None).settled(None)), indices)
    return pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, None).cast(pa.float64()).take(indices)
