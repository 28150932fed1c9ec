"""Serialized tf.Example to packed columns.

tf.io.parse_example fixes one type per feature, while clients write a number as a float or an integer, and a code
such as 12345 as an integer or a string. So the protocol buffers are decoded here, all features at once.
"""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfx_linear.data.layout import Column
from tfx_linear.features.graph import lookup_table


class ExampleParser(tf.Module):
    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__()
        self.positions = lookup_table({column.name: index for index, column in enumerate(columns)}, tf.string)
        self.types = tuple(column.type for column in columns)
        self.width = max(int(np.prod(column.shape)) for column in columns)

    def __call__(self, serialized: tf.Tensor) -> dict[str, tf.Tensor]:
        cells, features = self._known_features(serialized)
        _, lists = _decode(features, "Feature", bytes_list=tf.string, float_list=tf.string, int64_list=tf.string)
        (_, texts), (has_float, floats), (has_integer, integers) = (
            self._values(_first(messages, 1)[:, 0], kind, dtype)
            for messages, kind, dtype in zip(
                lists, ("BytesList", "FloatList", "Int64List"), (tf.string, tf.float32, tf.int64), strict=True
            )
        )
        numbers = tf.where(has_float, tf.cast(floats, tf.float64), tf.cast(integers, tf.float64))
        has_number = (has_float | has_integer) & ~tf.math.is_nan(numbers)
        spelled = tf.where(has_float[:, 0], tf.as_string(floats[:, 0], shortest=True), tf.as_string(integers[:, 0]))
        strings = tf.where(has_number[:, 0], spelled, texts[:, 0])
        is_numeric = tf.gather([kind in ("number", "image") for kind in self.types], cells[:, 1])
        check = tf.Assert(~tf.reduce_any(is_numeric & (texts[:, 0] != "")), ["A number column was given as bytes."])
        with tf.control_dependencies([check]):
            numbers = tf.concat([[[np.nan] * self.width], tf.where(has_number, numbers, np.nan)], axis=0)
        # Entry 0 stands for an absent feature.
        shape = tf.stack([tf.size(serialized, tf.int64), len(self.types)])
        entry = tf.tensor_scatter_nd_update(tf.zeros(shape, tf.int32), cells, tf.range(tf.shape(cells)[0]) + 1)
        return {kind: self._pack(kind, entry, numbers, tf.concat([[""], strings], 0)) for kind in set(self.types)}

    def _known_features(self, serialized: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The (row, column) of each feature that the model reads, and its Feature message."""
        _, [features] = _decode(serialized, "Example", features=tf.string)
        counts, [entries] = _decode(_first(features, 1)[:, 0], "Features", feature=tf.string)
        places = tf.where(tf.sequence_mask(counts[:, 0], tf.shape(entries)[1]))
        _, [key, value] = _decode(
            tf.gather_nd(entries, places), "Features.FeatureEntry", key=tf.string, value=tf.string
        )
        column = self.positions.lookup(_first(key, 1)[:, 0])
        known = column >= 0
        return tf.stack([places[:, 0], column], axis=1)[known], _first(value, 1)[:, 0][known]

    def _values(self, lists: tf.Tensor, kind: str, dtype: tf.DType) -> tuple[tf.Tensor, tf.Tensor]:
        counts, [values] = _decode(lists, kind, value=dtype)
        check = tf.Assert(
            tf.reduce_all((counts == 0) | (counts == self.width)), [f"A feature must have {self.width} value(s)."]
        )
        with tf.control_dependencies([check]):
            return counts > 0, _first(values, self.width)

    def _pack(self, kind: str, entry: tf.Tensor, numbers: tf.Tensor, strings: tf.Tensor) -> tf.Tensor:
        chosen = tf.gather(entry, [index for index, other in enumerate(self.types) if other == kind], axis=1)
        if kind == "image":
            return tf.cast(tf.gather(numbers, chosen[:, 0]), tf.float32)
        if kind == "number":
            return tf.bitcast(tf.gather(numbers[:, 0], chosen), tf.int64)
        return tf.gather(strings, chosen)


def _decode(messages: tf.Tensor, message_type: str, **fields: tf.DType) -> tuple[tf.Tensor, list[tf.Tensor]]:
    return tf.io.decode_proto(messages, f"tensorflow.{message_type}", list(fields), list(fields.values()))


def _first(values: tf.Tensor, count: int) -> tf.Tensor:
    """The first values of each message's repeated field, padded where no message had so many."""
    padding = tf.zeros([tf.shape(values)[0], count], values.dtype)
    return tf.ensure_shape(tf.concat([values, padding], axis=1)[:, :count], [None, count])
