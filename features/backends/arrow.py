"""The primitives on an Arrow batch. A category stays an index: only its distinct values are folded and looked up."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.hashing import distinct
from tfx_linear.data.matrices import pixel_matrix
from tfx_linear.data.parsing.cells import compose, distinct_texts, fold
from tfx_linear.data.parsing.dates import days_since_1970
from tfx_linear.data.parsing.words import split_words
from tfx_linear.features.backends.primitives import DATE_PARTS, DatePartName, Vocabularies
from tfx_linear.models import paged_empty
from tfx_linear.models.rows import Words


class ArrowBackend:
    def __init__(self, batch: pa.RecordBatch) -> None:
        self._batch, self._rows = batch, batch.num_rows

    def numbers(self, columns: Sequence[str]) -> np.ndarray:
        return np.array([self._numbers(name) for name in columns], np.float64).T

    def pixels(self, column: str) -> np.ndarray:
        return pixel_matrix(self._batch, column)

    def is_missing(self, values: np.ndarray) -> np.ndarray:
        return np.isnan(values).astype(np.float64)

    def fill(self, values: np.ndarray, fills: np.ndarray) -> np.ndarray:
        missing = np.isnan(values)
        return np.where(missing, fills, values) if missing.any() else values

    def scale(self, values: np.ndarray, centres: np.ndarray, scales: np.ndarray) -> np.ndarray:
        out = paged_empty(values.shape, np.result_type(values, centres))  # As the solvers take it.
        centred = np.subtract(values, centres, out=out)
        return np.divide(centred, scales, out=centred)

    def waves(self, values: np.ndarray, frequencies: np.ndarray, phases: np.ndarray, amplitude: float) -> np.ndarray:
        angles = values.astype(np.float32, copy=False) @ frequencies
        angles += phases
        return np.multiply(np.cos(angles, out=angles), amplitude, out=angles)

    def bin(self, values: np.ndarray, edges: Sequence[Sequence[float]]) -> np.ndarray:
        columns = zip(values.T, edges, strict=True)  # NaN sorts last.
        return np.array([np.searchsorted([*its, np.nan], one, side="right") for one, its in columns], np.int32).T

    def date_part(self, column: str, part: DatePartName) -> np.ndarray:
        texts, indices = distinct_texts(self._batch[column])
        stamps = texts.cast(pa.timestamp("s"))
        find = {"month": lambda one: pc.subtract(pc.month(one), 1), "weekday": pc.day_of_week, "hour": pc.hour}
        return find[part](stamps).cast(pa.int32()).take(indices).fill_null(len(DATE_PARTS[part])).to_numpy()[:, None]

    def look_up(self, columns: Sequence[str], vocabularies: Vocabularies) -> np.ndarray:
        coded = [self._batch[name].dictionary_encode() for name in columns]
        # Each dictionary ends with "", for the missing cells.
        blank, sizes = pa.array([""]), [len(one.dictionary) + 1 for one in coded]
        values = pa.concat_arrays([part for one in coded for part in (one.dictionary.cast(pa.string()), blank)])
        column = np.repeat(np.arange(len(coded)), sizes)
        index = _find(vocabularies, fold(values), slice(None), column)
        levels = np.split(np.where(index < 0, vocabularies.sizes[column], index).astype(np.int32), np.cumsum(sizes))
        return np.array([its[_positions(one)] for one, its in zip(coded, levels, strict=False)]).T

    def words(self, columns: Sequence[str], vocabularies: Vocabularies) -> Words:
        found, cell = split_words(compose(pa.concat_arrays([self._batch[name].cast(pa.string()) for name in columns])))
        (column, row), count = np.divmod(cell, max(self._rows, 1)), vocabularies.sizes.sum()
        index = _find(vocabularies, found.dictionary, found.indices.to_numpy(), column)
        pairs = distinct((row * count + vocabularies.starts[column] + index)[index >= 0])
        return Words((pairs % count).astype(np.int32), np.searchsorted(pairs, np.arange(self._rows + 1) * count))

    def combine(self, codes: np.ndarray, sizes: Sequence[int], groups: Sequence[Sequence[int]]) -> np.ndarray:
        columns, combined = np.ascontiguousarray(codes.T), np.zeros((len(groups), len(codes)), np.int32)
        is_unknown = columns >= np.c_[sizes]
        for cells, group in zip(combined, groups, strict=True):
            for column in group:
                cells *= sizes[column]
                cells += columns[column]
            cells[is_unknown[group].any(axis=0)] = math.prod(sizes[column] for column in group)
        return combined.T

    def take(self, matrix: np.ndarray, positions: Sequence[int]) -> np.ndarray:
        return matrix[:, positions]

    def join(self, matrices: Sequence[np.ndarray]) -> np.ndarray:
        if len(matrices) < 2:
            return matrices[0] if matrices else np.empty((self._rows, 0))
        narrowest = min((one.dtype for one in matrices), key=lambda dtype: dtype.itemsize)
        shape = self._rows, sum(one.shape[1] for one in matrices)
        return np.concatenate(matrices, axis=1, out=paged_empty(shape, narrowest))  # As the solvers take it.

    def _numbers(self, column: str) -> np.ndarray:
        cells = self._batch[column]
        if pa.types.is_floating(cells.type):
            return cells.to_numpy(zero_copy_only=False)
        return days_since_1970(cells)


def _positions(coded: pa.DictionaryArray) -> np.ndarray:
    """In the dictionary, and -1 for a missing cell."""
    return (coded.indices.fill_null(-1) if coded.null_count else coded.indices).to_numpy()


def _find(vocabularies: Vocabularies, values: pa.Array, position: np.ndarray | slice, column: np.ndarray) -> np.ndarray:
    """The index of `values[position]` in the vocabulary of its column, or -1."""
    ids = pc.index_in(values, vocabularies.values).fill_null(-1).to_numpy().astype(np.int64)
    place = pc.index_in(ids[position] * len(vocabularies.sizes) + column, pa.array(vocabularies.keys))
    return np.append(vocabularies.indices, -1)[place.fill_null(-1).to_numpy()]
