"""Arrow columns as one matrix per type, so that the graph's size does not grow with the number of columns."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tfx_linear.data.schema.layout import Column, Layout


def pack(batch: pa.RecordBatch, columns: Sequence[Column]) -> dict[str, np.ndarray]:
    """The graph's inputs, by column type. A missing number is NaN, and a missing string is empty."""
    packed: dict[str, np.ndarray] = {}
    for kind in {column.type for column in columns}:
        names = [column.name for column in columns if column.type == kind]
        if kind == "image":
            packed[kind] = pixel_matrix(batch, names[0]).astype(np.float32)
        elif kind == "number":
            packed[kind] = number_matrix(batch, names).view(np.int64)  # tf.Transform refuses float64.
        else:
            packed[kind] = string_matrix(batch, names)
    return packed


def number_matrix(batch: pa.RecordBatch, names: Sequence[str]) -> np.ndarray:
    if not names:
        return np.empty((batch.num_rows, 0))
    return np.stack([batch[name].to_numpy(zero_copy_only=False) for name in names], axis=1, dtype=np.float64)


def string_matrix(batch: pa.RecordBatch, names: Sequence[str]) -> np.ndarray:
    return np.stack([strings(batch[name]) for name in names], axis=1)


def strings(column: pa.Array) -> np.ndarray:
    """As bytes. One Python object is made per distinct value, and none per row."""
    coded = column.dictionary_encode()
    distinct = np.append(coded.dictionary.cast(pa.large_binary()).to_numpy(zero_copy_only=False), np.array(b"", object))
    return distinct[coded.indices.cast(pa.int32()).fill_null(len(distinct) - 1).to_numpy()]


def pixel_matrix(batch: pa.RecordBatch, name: str) -> np.ndarray:
    return batch[name].flatten().to_numpy().reshape(batch.num_rows, -1)


def row_weights(batch: pa.RecordBatch, layout: Layout) -> np.ndarray:
    return batch[layout.weight].to_numpy() if layout.weight else np.ones(batch.num_rows)
