"""The Encoding of a DataFrame, without a pipeline."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tfx_linear.data.schema.layout import Column, Layout
from tfx_linear.features.backends.arrow import ArrowBackend
from tfx_linear.features.encoder import Encoder
from tfx_linear.features.encoding import learn_encoding
from tfx_linear.features.summary import names_of, summarise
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


def by_arrow(encoding, table):
    return Encoder(encoding)(ArrowBackend(as_batch(table)))


def by_tensorflow(encoding, table):
    """Through the function that the transform graph is traced from."""
    import tensorflow as tf

    from tfx_linear.features.graph import as_encoded, input_specs, preprocess

    inputs = {}
    for kind, spec in input_specs(encoding).items():
        cells = table[names_of(encoding.layout, kind)]
        if kind == "image":
            matrix = np.stack(cells.iloc[:, 0]).astype(np.float32)
        else:
            matrix = cells.to_numpy(float).view(np.int64) if kind == "number" else cells.fillna("").to_numpy(object)
        inputs[kind] = tf.constant(matrix, spec.dtype)
    return as_encoded(preprocess(inputs, encoding))


def encode(table, layout=None, **features):
    layout, features = layout or layout_of(table), FeaturesSpec(**features)
    table = table if layout.label.name in table else table.assign(**{layout.label.name: "No"})
    summary = summarise(as_batch(table), np.arange(len(table), dtype=np.uint64), layout, with_pixels=True)
    return learn_encoding(summary, layout, features)
