"""Typed Arrow columns as NumPy arrays."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tfx_linear.data.schema.layout import Layout


def number_matrix(batch: pa.RecordBatch, names: Sequence[str]) -> np.ndarray:
    """[rows, names], with NaN for a missing value. Each column lies in one piece, as in Arrow."""
    columns = [batch[name].to_numpy(zero_copy_only=False) for name in names]
    return np.array(columns, np.float64).reshape(len(names), batch.num_rows).T


def pixel_matrix(batch: pa.RecordBatch, name: str) -> np.ndarray:
    return batch[name].flatten().to_numpy().reshape(batch.num_rows, -1)


def row_weights(batch: pa.RecordBatch, layout: Layout) -> np.ndarray:
    """What each row counts for: its weight times its exposure."""
    weights = batch[layout.weight].to_numpy() if layout.weight else np.ones(batch.num_rows)
    return weights * exposures(batch, layout) if layout.exposure else weights


def exposures(batch: pa.RecordBatch, layout: Layout) -> np.ndarray:
    return batch[layout.exposure].to_numpy(zero_copy_only=False) if layout.exposure else np.ones(batch.num_rows)
