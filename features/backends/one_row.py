"""The primitives on a single row. A call to Arrow or NumPy takes longer than Python does for one cell."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from tfx_linear.data.parsing.cells import fold_categories
from tfx_linear.data.parsing.words import ascii_words
from tfx_linear.features.backends.arrow import ArrowBackend
from tfx_linear.features.backends.primitives import DATE_PARTS, DatePartName, Vocabularies
from tfx_linear.models.rows import Words


def backend_for(batch: pa.RecordBatch) -> ArrowBackend:
    return OneRowBackend(batch) if batch.num_rows == 1 else ArrowBackend(batch)


class OneRowBackend(ArrowBackend):
    def __init__(self, batch: pa.RecordBatch) -> None:
        super().__init__(batch)
        columns = zip(batch.schema.names, batch.columns, strict=True)
        self._cells = {name: cells[0].as_py() for name, cells in columns}

    def numbers(self, columns: Sequence[str]) -> np.ndarray:
        return np.array([[_number(self._cells[name]) for name in columns]], np.float64)

    def bin(self, values: np.ndarray, edges: Sequence[Sequence[float]]) -> np.ndarray:
        columns = zip(values[0].tolist(), edges, strict=True)
        return _codes([len(its) + 1 if math.isnan(value) else bisect_right(its, value) for value, its in columns])

    def date_part(self, column: str, part: DatePartName) -> np.ndarray:
        if not (date := self._cells[column]):
            return _codes([len(DATE_PARTS[part])])
        days, seconds = _days_and_seconds(date)
        # Day 0 is a Thursday.
        parts = {"month": int(date[5:7]) - 1, "weekday": (days + 3) % 7, "hour": seconds // 3600}
        return _codes([parts[part]])

    def look_up(self, columns: Sequence[str], vocabularies: Vocabularies) -> np.ndarray:
        tables = zip(columns, vocabularies.by_column, vocabularies.sizes.tolist(), strict=True)
        return _codes([indices.get(_folded(self._cells[name]), size) for name, indices, size in tables])

    def words(self, columns: Sequence[str], vocabularies: Vocabularies) -> Words:
        texts = [self._cells[name] or "" for name in columns]
        if not all(map(str.isascii, texts)):
            return super().words(columns, vocabularies)
        tables = zip(texts, vocabularies.by_column, vocabularies.starts.tolist(), strict=True)
        found = {start + its[word] for text, its, start in tables for word in ascii_words(text) if word in its}
        return Words(np.array(sorted(found), np.int32), np.array([0, len(found)]))

    def combine(self, codes: np.ndarray, sizes: Sequence[int], groups: Sequence[Sequence[int]]) -> np.ndarray:
        row = codes[0].tolist()
        return _codes([_combined(row, sizes, group) for group in groups])


def _codes(row: list[int]) -> np.ndarray:
    return np.array([row], np.int32)


def _number(cell: float | str | None) -> float:
    if not isinstance(cell, str):
        return math.nan if cell is None else cell
    if not cell:
        return math.nan
    days, seconds = _days_and_seconds(cell)
    return days + seconds / 86_400


def _days_and_seconds(date: str) -> tuple[int, int]:
    return divmod(int(np.datetime64(date, "s").view(np.int64)), 86_400)


@lru_cache(maxsize=8192)
def _folded(cell: str | None) -> str:
    return fold_categories([cell or ""])[0]


def _combined(row: list[int], sizes: Sequence[int], group: Sequence[int]) -> int:
    code = 0
    for column in group:
        if row[column] >= sizes[column]:
            return math.prod(sizes[one] for one in group)
        code = code * sizes[column] + row[column]
    return code
