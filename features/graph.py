"""The preprocessing function of the tf.Transform graph. Float64 travels as the bits of an int64, which it accepts."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from tfx_linear.features.backends.tensorflow import TensorFlowBackend
from tfx_linear.features.encoder import EncodedRows, Encoder
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.summary import names_of
from tfx_linear.models.rows import Words

type Tensors = Mapping[str, Any]


def input_specs(encoding: Encoding) -> dict[str, tf.TensorSpec]:
    """One matrix per column type, so that the graph does not grow with the number of columns."""
    dtypes = {"number": tf.int64, "category": tf.string, "date": tf.string, "text": tf.string, "image": tf.float32}
    widths = {kind: len(names_of(encoding.layout, kind)) for kind in dtypes} | {"image": encoding.pixels}
    return {kind: tf.TensorSpec([None, width], dtypes[kind]) for kind, width in widths.items() if width}


def preprocess(inputs: Tensors, encoding: Encoding) -> dict[str, tf.Tensor | tf.RaggedTensor]:
    """The `dense`, `categories` and `words` of `EncodedRows`, less those that have no terms."""
    matrices = {kind: _from_bits(matrix) for kind, matrix in inputs.items()}
    rows, outputs = Encoder(encoding)(TensorFlowBackend(matrices, encoding.layout)), {}
    if rows.dense.shape[1]:
        outputs["dense"] = tf.bitcast(rows.dense, tf.int64) if rows.dense.dtype == tf.float64 else rows.dense
    if rows.categories.shape[1]:
        outputs["categories"] = rows.categories
    if rows.words:
        outputs["words"] = tf.RaggedTensor.from_row_splits(rows.words.indices, rows.words.row_splits, validate=False)
    return outputs


def as_encoded(outputs: Tensors) -> EncodedRows:
    words = outputs.get("words")
    matrices = [outputs[name] for name in ("dense", "categories") if name in outputs]
    none = tf.zeros([tf.shape(matrices[0])[0] if matrices else outputs["words"].nrows(), 0], tf.float64)
    ragged = None if words is None else Words(words.values, words.row_splits)
    return EncodedRows(_from_bits(outputs.get("dense", none)), outputs.get("categories", none), ragged)


def _from_bits(matrix: tf.Tensor) -> tf.Tensor:
    return tf.bitcast(matrix, tf.float64) if matrix.dtype == tf.int64 else matrix
