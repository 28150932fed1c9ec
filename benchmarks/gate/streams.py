"""Real tables as the files of a nightly job, the faults to plant in them, and a stand-in for the Trainer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from inputs import public
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from tfx_linear.checks.gate import reference
from tfx_linear.checks.gate.judgement import JUMPS_KEPT, Gate
from tfx_linear.checks.gate.reference import Reference
from tfx_linear.data.schema.layout import Column, Layout
from tfx_linear.features.backends.arrow import ArrowBackend
from tfx_linear.features.encoder import Encoder
from tfx_linear.features.encoding import Encoding, learn_encoding
from tfx_linear.features.summary import summarise
from tfx_linear.models import Weights, family_of
from tfx_linear.serving.model import Model
from tfx_linear.spec import FeaturesSpec, ModelSpec

L2 = 0.003
FAULTS: dict[str, Callable[[pd.DataFrame, str, str], pd.DataFrame]] = {
    "times 2.2": lambda rows, main, _: rows.assign(**{main: rows[main] * 2.2}),
    "times 10": lambda rows, main, _: rows.assign(**{main: rows[main] * 10}),
    "times 1.8 plus 32": lambda rows, main, _: rows.assign(**{main: rows[main] * 1.8 + 32}),
    "stuck at 0": lambda rows, main, _: rows.assign(**{main: 0.0}),
    "shuffled labels": lambda rows, _, label: rows.assign(**{label: rows[label].sample(frac=1, random_state=0).values}),
}


@dataclass(frozen=True)
class Stream:
    layout: Layout
    main: str  # The column that faults are planted in.
    files: dict[str, pd.DataFrame]  # The column `test` has each row's side.

    def batch(self, rows: pd.DataFrame) -> pa.RecordBatch:
        return pa.RecordBatch.from_pandas(rows, preserve_index=False)

    def label(self, rows: pd.DataFrame) -> np.ndarray:
        column = rows[self.layout.label.name]
        return (column == self.layout.classes[1]).to_numpy(int) if self.layout.classes else column.to_numpy()

    def describe(self, rows: pd.DataFrame) -> Encoding:
        summary = summarise(self.batch(rows), np.arange(len(rows), dtype=np.uint64), self.layout)
        return learn_encoding(summary, self.layout, FeaturesSpec())

    def fit(self, rows: pd.DataFrame) -> Model:
        """The product's terms and objective with scikit-learn's solver, which has no graph to trace for each fit."""
        encoding = self.describe(rows)
        terms = Encoder(encoding)(ArrowBackend(self.batch(rows)))
        starts = np.arange(len(rows) + 1) * terms.categories.shape[1]
        ones = np.ones(terms.categories.size), terms.categories.ravel(), starts
        design = sparse.hstack([terms.dense, sparse.csr_array(ones, (len(rows), encoding.sparse_count))], "csr")
        strength = L2 * len(rows)
        peer = LogisticRegression(C=1 / strength, solver="newton-cg") if self.layout.classes else Ridge(strength)
        peer.fit(design, self.label(rows))
        weights = Weights(peer.coef_.reshape(-1, 1), np.reshape(peer.intercept_, 1))
        family = family_of(ModelSpec(type="logistic" if self.layout.classes else "linear"))
        return Model(encoding, weights, np.ravel(design.mean(axis=0)), family)

    def losses(self, model: Model, rows: pd.DataFrame) -> np.ndarray:
        return model.family.row_losses(self.label(rows), model(self.batch(rows)).raw_scores)

    def gate(self, known: list[pd.DataFrame], jumps: list[float]) -> Gate:
        past = pd.concat(known)
        files = [self._sample(file, reference.FILE_ROWS) for file in known[-reference.FILES :]]
        kept = Reference(self._sample(past[past.test], reference.TEST_ROWS), files)
        live, latest = self.fit(past[~past.test]), partial(self.describe, known[-1])
        return Gate(live, self.layout, kept, jumps[-JUMPS_KEPT:], latest)

    def _sample(self, rows: pd.DataFrame, size: int) -> pa.RecordBatch:
        return self.batch(rows.sample(min(size, len(rows)), random_state=0))


def streams(data: Path) -> dict[str, Stream]:
    power, hotel, bank = (public.read(name, data) for name in ("electricity", "hotel_bookings", "bank_marketing"))
    arrival = hotel[[f"arrival_date_{part}" for part in ("year", "month", "day_of_month")]].astype(str)
    days = pd.to_datetime(arrival.agg(" ".join, axis=1), format="%Y %B %d").dt.strftime("%F")
    leaks = ["reservation_status", "reservation_status_date"]
    return {
        "bike": _stream(*public.bike_weeks(data), "cnt", "hr"),
        "electricity": _stream(power, power.index // 336, "class", "nswprice"),
        "hotel": _stream(hotel.drop(columns=leaks), days, "is_canceled", "lead_time"),
        "bank": _stream(bank.drop(columns="duration"), bank.index // 500, "y", "euribor3m"),
    }


def _stream(table: pd.DataFrame, file: pd.Series | pd.Index, label: str, main: str) -> Stream:
    classes = sorted(map(str, table[label].unique())) if table[label].nunique() == 2 else []
    table = table.astype(dict.fromkeys(table.select_dtypes("number"), float) | ({label: str} if classes else {}))
    columns = {name: Column(name=name, type="number" if table[name].dtype == float else "category") for name in table}
    layout = Layout(label=columns.pop(label), features=list(columns.values()), classes=classes)
    table["test"] = pd.util.hash_pandas_object(table, index=False) % 5 == 0  # Copies share a side.
    return Stream(layout, main, {str(name): rows for name, rows in table.groupby(file)})
