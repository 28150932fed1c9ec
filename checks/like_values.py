"""The rows that one column cannot tell apart. A column gives the label away where each such group has one label."""

import numpy as np
import pyarrow as pa

from tfx_linear.data.parsing.cells import distinct_texts, fold


def like_values(column: pa.Array, bins: int) -> np.ndarray:
    """A code for each row: its category, or its quantile bin. Missing values have one of their own."""
    if not pa.types.is_floating(column.type):
        return category_codes(column)
    values = column.to_numpy(zero_copy_only=False)
    missing, filled = np.isnan(values), np.sort(values[~np.isnan(values)])
    edges = filled[np.arange(bins) * len(filled) // bins] if len(filled) else filled
    # A value that several edges share, such as 0, is a bin of its own.
    shared = np.unique(edges[1:][edges[1:] == edges[:-1]])
    return np.where(missing, 0, np.searchsorted(edges, values, "right") + np.searchsorted(shared, values, "left"))


def category_codes(column: pa.Array) -> np.ndarray:
    """Spellings that the model takes for one value have one code."""
    texts, indices = distinct_texts(column.cast(pa.string()).fill_null(""))
    return fold(texts).dictionary_encode().indices.take(indices).to_numpy()
