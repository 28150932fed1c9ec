"""The Encoding of a DataFrame, without a pipeline."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tfx_linear.data.schema.layout import Column, Layout
from tfx_linear.features.learn import learn_encoding
from tfx_linear.features.summary import summarise
from tfx_linear.spec import FeaturesSpec


def as_batch(table):
    numbers = {name: float for name in table if pd.api.types.is_numeric_dtype(table[name])}
    return pa.RecordBatch.from_pandas(table.astype(numbers), preserve_index=False)


def layout_of(table, label="y", **types):
    def column(name):
        inferred = "number" if pd.api.types.is_numeric_dtype(table[name]) else "category"
        return Column(name=name, type=types.get(name, inferred))

    is_number = label in table and column(label).type == "number"
    return Layout(
        features=[column(name) for name in table if name != label],
        label=Column(name=label, type="number" if is_number else "category"),
        classes=[] if is_number else ["No", "Yes"],
    )


def encode(table, layout=None, **features):
    layout, features = layout or layout_of(table), FeaturesSpec(**features)
    table = table if layout.label.name in table else table.assign(**{layout.label.name: "No"})
    summary = summarise(as_batch(table), np.arange(len(table), dtype=np.uint64), layout)
    return learn_encoding(summary, layout, features)
