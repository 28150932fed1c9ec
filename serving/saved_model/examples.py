"""Serialized tf.Example to matrices of cells.

tf.io.parse_example fixes one type per feature, while clients write a number as a float or an integer, and a code
such as 12345 as an integer or a string. So the protocol buffers are decoded here, all features at once.
"""

import numpy as np
import tensorflow as tf

from tfx_linear.features.backends.tensorflow import lookup_table
from tfx_linear.features.encoding import Encoding
from tfx_linear.serving.saved_model.cells import CellReader
from tfx_linear.serving.saved_model.codes import Codes


class ExampleParser(tf.Module):
    def __init__(self, encoding: Encoding, reader: CellReader) -> None:
        super().__init__()
        columns = encoding.layout.features
        self.positions = lookup_table({column.name: index for index, column in enumerate(columns)}, tf.string)
        self.types = tuple(column.type for column in columns)
        self.width = max(int(np.prod(column.shape)) for column in columns)
        self.reader, self.codes = reader, Codes(encoding)

    def __call__(self, serialized: tf.Tensor) -> dict[str, tf.Tensor]:
        """A matrix of cells per type, as CellReader takes them."""
        cells, features = self._known_features(serialized)
        lists = _fields(features, "Feature", "bytes_list", "float_list", "int64_list")
        (_, texts), (has_float, floats), (has_integer, integers) = (
            self._values(messages, kind, dtype)
            for messages, kind, dtype in zip(
                lists, ("BytesList", "FloatList", "Int64List"), (tf.string, tf.float32, tf.int64), strict=True
            )
        )
        numbers = tf.where(has_float, tf.cast(floats, tf.float64), tf.cast(integers, tf.float64))
        numbers = tf.where(has_float | has_integer, numbers, np.nan)
        texts, column, is_float = texts[:, 0], cells[:, 1], has_float[:, 0]
        is_numeric = tf.gather([kind in ("number", "image") for kind in self.types], column)
        if "number" in self.types:
            places = tf.where(is_numeric & (texts != ""))
            among_numbers = tf.gather(np.cumsum([kind == "number" for kind in self.types]) - 1, column)
            parsed = self.reader.parse_numbers(*_at(places, texts, among_numbers))
            numbers = tf.tensor_scatter_nd_update(numbers, places, parsed[:, None])
        if set(self.types) - {"number", "image"}:
            places = tf.where(~is_numeric & ~tf.math.is_nan(numbers[:, 0]))
            spelled = self.codes(*_at(places, column, is_float, floats[:, 0], integers[:, 0]))
            texts = tf.tensor_scatter_nd_update(texts, places, spelled)
        # Entry 0 stands for an absent feature.
        shape = tf.stack([tf.size(serialized, tf.int64), len(self.types)])
        entry = tf.tensor_scatter_nd_update(tf.zeros(shape, tf.int32), cells, tf.range(tf.shape(cells)[0]) + 1)
        numbers, texts = tf.concat([[[np.nan] * self.width], numbers], 0), tf.concat([[""], texts], 0)
        is_float = tf.concat([[False], is_float], 0)
        return {kind: self._pack(kind, entry, numbers, is_float, texts) for kind in set(self.types)}

    def _known_features(self, serialized: tf.Tensor) -> list[tf.Tensor]:
        """The (row, column) of each feature that the model reads, and its Feature message."""
        [features] = _fields(serialized, "Example", "features")
        counts, entries = _repeated(features, "Features", "feature", tf.string)
        places = tf.where(tf.sequence_mask(counts[:, 0], tf.shape(entries)[1]))
        key, value = _fields(tf.gather_nd(entries, places), "Features.FeatureEntry", "key", "value")
        column = self.positions.lookup(key)
        return _at(tf.where(column >= 0), tf.stack([places[:, 0], column], axis=1), value)

    def _values(self, lists: tf.Tensor, kind: str, dtype: tf.DType) -> tuple[tf.Tensor, tf.Tensor]:
        counts, values = _repeated(lists, kind, "value", dtype)
        check = tf.Assert(
            tf.reduce_all((counts == 0) | (counts == self.width)), [f"A feature must have {self.width} value(s)."]
        )
        with tf.control_dependencies([check]):
            return counts > 0, _first(values, self.width)

    def _pack(
        self, kind: str, entry: tf.Tensor, numbers: tf.Tensor, is_float: tf.Tensor, strings: tf.Tensor
    ) -> tf.Tensor:
        chosen = tf.gather(entry, [index for index, other in enumerate(self.types) if other == kind], axis=1)
        if kind == "image":
            return tf.cast(tf.gather(numbers, chosen[:, 0]), tf.float32)
        if kind == "number":
            values = tf.gather(numbers[:, 0], chosen)
            return tf.where(tf.gather(is_float, chosen), self.reader.numbers(values, np.float32), values)
        return tf.gather(strings, chosen)


def _decode(messages: tf.Tensor, message_type: str, **fields: tf.DType) -> tuple[tf.Tensor, list[tf.Tensor]]:
    padded = tf.concat([messages, [""]], 0)  # The op refuses no messages at all, as where every feature is absent.
    return tf.io.decode_proto(padded, f"tensorflow.{message_type}", list(fields), list(fields.values()))


def _fields(messages: tf.Tensor, message_type: str, *names: str) -> list[tf.Tensor]:
    """Of those that occur at most once: a string for each message, which is empty where the field is absent."""
    _, values = _decode(messages, message_type, **dict.fromkeys(names, tf.string))
    return [tf.strings.reduce_join(one, axis=1)[:-1] for one in values]


def _repeated(messages: tf.Tensor, message_type: str, name: str, dtype: tf.DType) -> tuple[tf.Tensor, tf.Tensor]:
    """How many values each message has, and the values."""
    counts, [values] = _decode(messages, message_type, **{name: dtype})
    return counts[:-1], values[:-1]


def _at(places: tf.Tensor, *vectors: tf.Tensor) -> list[tf.Tensor]:
    return [tf.gather_nd(vector, places) for vector in vectors]


def _first(values: tf.Tensor, count: int) -> tf.Tensor:
    """The first values of each message's repeated field, padded where no message had so many."""
    padding = tf.zeros([tf.shape(values)[0], count], values.dtype)
    return tf.ensure_shape(tf.concat([values, padding], axis=1)[:, :count], [None, count])
