"""The score of encoded rows, as NumPy, the SavedModel and SQL all compute it."""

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


def accuracy_or_d2(family: Family, rows: Rows, weights: Weights) -> float:
    scores = row_scores(rows, weights)
    if family.has_classes:
        return float(np.average(family.answers(scores)["prediction"] == rows.label, weights=rows.weight))
    if not family.has_best_constant(mean := np.average(rows.label, weights=rows.weight)):
        return 0.0
    constant = family.link(np.full_like(scores, mean))
    return d2(*(np.average(family.row_losses(rows.label, one), weights=rows.weight) for one in (scores, constant)))


def d2(loss: float, null_loss: float) -> float:
    """The share of the best constant's deviance that is explained. Of the squared error, that is R²."""
    return float(1 - loss / null_loss) if null_loss > 0 else 0.0
