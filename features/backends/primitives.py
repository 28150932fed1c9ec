"""What a back end can do with some rows. It knows no kind of term."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
import pyarrow as pa

from tfx_linear.models.rows import Array, Words

type DatePartName = Literal["month", "weekday", "hour"]

DATE_PARTS: dict[DatePartName, list[str]] = {
    "month": ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
    "weekday": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
    "hour": [str(hour) for hour in range(24)],
}


class Vocabularies:
    """Two tables serve any number of columns: `values` gives an id, and `keys`, id * columns + column, an index."""

    def __init__(self, values: pa.Array, sizes: Sequence[int]) -> None:
        """`values` are those of each column in turn."""
        coded = values.dictionary_encode()
        self.values, self.sizes = coded.dictionary, np.array(sizes, np.int64)
        self.starts = np.cumsum(self.sizes) - self.sizes
        column = np.repeat(np.arange(len(sizes)), sizes)
        self.keys, first = np.unique(coded.indices.to_numpy().astype(np.int64) * len(sizes) + column, return_index=True)
        self.indices = first - self.starts[column[first]]

    @cached_property
    def by_column(self) -> list[dict[str, int]]:
        """Each column's values, with their indices."""
        values, found = self.values.to_pylist(), [dict[str, int]() for _ in self.sizes]
        for key, index in zip(self.keys.tolist(), self.indices.tolist(), strict=True):
            found[key % len(found)][values[key // len(found)]] = index
        return found


def compositions(value: str) -> list[str]:
    """TensorFlow and SQL cannot normalise Unicode, so a vocabulary holds both forms."""
    return [value] if value.isascii() else [value, *(unicodedata.normalize(form, value) for form in ("NFC", "NFD"))]


class Backend(Protocol):
    """Values and codes are matrices of [rows, any], so that the work does not grow with the number of columns.

    A missing value is NaN. A code counts from 0, and is one past the last where the value is missing or unknown.
    """

    def numbers(self, columns: Sequence[str]) -> Array:
        """float64. A date is its days since 1970."""

    def pixels(self, column: str) -> Array:
        """From 0 to 255. They scale to float32."""

    def is_missing(self, values: Array) -> Array:
        """1.0 or 0.0."""

    def fill(self, values: Array, fills: np.ndarray) -> Array: ...

    def scale(self, values: Array, centres: np.ndarray, scales: np.ndarray) -> Array:
        """(values - centres) / scales."""

    def waves(self, values: Array, frequencies: np.ndarray, phases: np.ndarray, amplitude: float) -> Array:
        """amplitude * cos(values @ frequencies + phases), in float32."""

    def bin(self, values: Array, edges: Sequence[Sequence[float]]) -> Array:
        """How many of its column's edges are at or below each value."""

    def date_part(self, column: str, part: DatePartName) -> Array:
        """An index into DATE_PARTS[part]."""

    def look_up(self, columns: Sequence[str], vocabularies: Vocabularies) -> Array:
        """Of each cell, folded as by `data.parsing.cells.fold`."""

    def words(self, columns: Sequence[str], vocabularies: Vocabularies) -> Words:
        """The known words of each row, once each and in order, numbered through all the vocabularies."""

    def combine(self, codes: Array, sizes: Sequence[int], groups: Sequence[Sequence[int]]) -> Array:
        """One code for each group of columns, with the last of them counting fastest. `sizes` are by column."""

    def take(self, matrix: Array, positions: Sequence[int]) -> Array:
        """These columns."""

    def join(self, matrices: Sequence[Array]) -> Array:
        """Side by side, in float32 if any is. Of none, a matrix without columns."""
