"""Labelled rows as a model sees them: each feature's part of their scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from tfx_linear.features.encoding import Encoding
from tfx_linear.features.packing import pack
from tfx_linear.models.rows import Weights
from tfx_linear.serving.export import as_arrays
from tfx_linear.serving.influence import Influence
from tfx_linear.serving.scorer import Scorer


@dataclass(frozen=True)
class Effects:
    columns: list[tuple[str, ...]]  # That each part comes from.
    parts: np.ndarray  # [rows, parts, outputs]
    intercept: np.ndarray
    # [rows, any]: what the model has no weight for and its successor would, such as a category's new value.
    unlearned: np.ndarray
    label: np.ndarray  # The number, or the class's index.
    weight: np.ndarray

    def __len__(self) -> int:
        return len(self.label)


@dataclass(frozen=True)
class Model:
    encoding: Encoding
    weights: Weights
    term_means: np.ndarray
    transform: Callable[[Mapping[str, Any]], Mapping[str, Any]]  # From packed columns to terms.

    @classmethod
    def of(cls, scorer: Scorer) -> "Model":
        stored = Influence.of(scorer.stored)
        weights = Weights(stored.weights, stored.intercept)
        return cls(stored.encoding, weights, stored.means, scorer.saved_model.front_end.transform)

    def effects(self, batch: pa.RecordBatch, label: np.ndarray, weight: np.ndarray) -> Effects:
        encoding, coefficients = self.encoding, self.weights.coefficients
        dense, categories, words = as_arrays(self.transform(pack(batch, encoding.layout.features)), len(batch))
        numbers, terms = encoding.numbers, categories + encoding.dense_count
        columns: list[tuple[str, ...]] = [(number.column,) for number in numbers]
        columns += [columns[index] for index in encoding.flagged]
        plain = len(columns)
        parts = [dense[:, :plain, None] * coefficients[:plain], coefficients[terms]]
        columns += [tuple(factor.column for factor in slot.factors) for slot in encoding.slots]
        if plain < encoding.dense_count:  # Pixels and random features.
            parts.append((dense[:, plain:] @ coefficients[plain : encoding.dense_count])[:, None])
            columns.append(tuple(column.name for column in encoding.layout.features if column.type == "image"))
        if words:
            shape = len(batch), encoding.sparse_count
            found = sparse.csr_array((np.ones(len(words.indices)), words.indices, words.row_splits), shape)
            ends = encoding.sparse_count - np.cumsum([0, *(len(text.words) for text in encoding.texts[::-1])])[::-1]
            for text, start, end in zip(encoding.texts, ends, ends[1:], strict=False):
                parts.append((found[:, start:end] @ coefficients[encoding.dense_count :][start:end])[:, None])
                columns.append((text.column,))
        constant = [index for index, number in enumerate(numbers) if len(set(number.quantiles)) <= 1]
        first_gaps = [batch[number.column].is_null() for number in numbers if not number.missing]
        unlearned = np.column_stack([dense[:, constant], self.term_means[terms] == 0, *map(np.asarray, first_gaps)])
        return Effects(columns, np.concatenate(parts, axis=1), self.weights.intercept, unlearned, label, weight)
