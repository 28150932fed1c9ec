"""The score of encoded rows, as NumPy and the SavedModel both compute it."""

import numpy as np

from tfx_linear.models.arrays import math_of
from tfx_linear.models.families import Family
from tfx_linear.models.rows import Array, Encoded, Rows, Weights


def row_scores(rows: Encoded, weights: Weights) -> Array:
    """float64 [rows, outputs]: the intercept, plus dense @ w, plus the weight of each index of the row."""
    math, width = math_of(rows.dense), rows.dense.shape[1]
    scores = math.as_float(rows.dense) @ weights.coefficients[:width] + weights.intercept
    if rows.categories.shape[1]:
        scores += math.sum_of_rows(weights.coefficients, rows.categories + width)
    if rows.words is not None:
        scores += math.sum_of_ragged_rows(weights.coefficients, rows.words.indices + width, rows.words.row_splits)
    return scores


def accuracy_or_r2(family: Family, rows: Rows, weights: Weights) -> float:
    predicted = family.answers(row_scores(rows, weights))["prediction"]
    if family.has_classes:
        return float(np.average(predicted == rows.label, weights=rows.weight))
    spread = np.average((rows.label - np.average(rows.label, weights=rows.weight)) ** 2, weights=rows.weight)
    return r2(np.average((rows.label - predicted) ** 2, weights=rows.weight), spread)


def r2(squared_error: float, variance: float) -> float:
    return float(1 - squared_error / variance) if variance > 0 else 0.0
