"""Labelled rows as a model sees them: each term's part of their scores."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tfx_linear.serving.model import Model


@dataclass(frozen=True)
class Effects:
    columns: list[tuple[str, ...]]  # That each part comes from.
    parts: np.ndarray  # [rows, parts, outputs]
    intercept: np.ndarray
    # [rows, any]: what the model has no weight for and its successor would, such as a category's new value.
    unlearned: np.ndarray
    label: np.ndarray  # The number, or the class's index.
    weight: np.ndarray

    @classmethod
    def of(cls, model: Model, batch: pa.RecordBatch, label: np.ndarray, weight: np.ndarray) -> "Effects":
        columns, parts, unlearned = [], [], [np.empty((len(batch), 0))]
        for term, span, inputs in model.encoder.by_term(model.encode(batch)):
            columns.append(term.columns)
            parts.append(term.effect(inputs, model.weights.coefficients[span]))
            unlearned += term.unlearned(inputs, model.means[span])
        unlearned += [np.asarray(batch[one.column].is_null()) for one in model.encoding.numbers if not one.missing]
        return cls(columns, np.stack(parts, axis=1), model.weights.intercept, np.column_stack(unlearned), label, weight)

    def __len__(self) -> int:
        return len(self.label)
