"""Scores and losses of given rows, in NumPy alone."""

import numpy as np

from tfx_linear.models.rows import Rows, Weights
from tfx_linear.spec.keys import ModelSpec


def row_scores(rows: Rows, weights: Weights) -> np.ndarray:
    """float64 [rows, outputs]."""
    dense, sparse = np.split(weights.coefficients, [rows.dense.shape[1]])
    scores = rows.dense @ dense.astype(rows.dense.dtype) + weights.intercept
    for slot in rows.categories.T:
        scores += sparse[slot]
    if rows.words is not None:
        owners = np.repeat(np.arange(len(rows)), np.diff(rows.words.row_splits))
        for output, column in enumerate(sparse.T):
            scores[:, output] += np.bincount(owners, column[rows.words.indices], len(rows))
    return scores


def row_losses(model: ModelSpec, label: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The model's own loss per row, without the penalty, from scores [rows, outputs]."""
    scores = np.asarray(scores, np.float64)
    outputs = scores.shape[1]
    if model.type == "linear":
        return (label - scores[:, 0]) ** 2 / 2
    is_class = label[:, None] == (np.arange(outputs) if outputs > 1 else 1)
    if model.type == "softmax":
        return np.logaddexp.reduce(scores, axis=1) - np.where(is_class, scores, 0).sum(axis=1)
    margins = np.where(is_class, scores, -scores)
    if model.type == "logistic":
        return np.logaddexp(0, -margins[:, 0])
    shortfall = np.maximum(0, 1 - margins)
    return (shortfall if model.loss == "hinge" else shortfall**2).sum(axis=1)


def cutoff(model: ModelSpec) -> float:
    """The score from which a model with one output predicts the positive class."""
    return float(np.log(model.threshold / (1 - model.threshold))) if model.type == "logistic" else 0.0


def accuracy_or_r2(model: ModelSpec, rows: Rows, weights: Weights) -> float:
    scores = row_scores(rows, weights)
    if model.type == "linear":
        spread = np.average((rows.label - np.average(rows.label, weights=rows.weight)) ** 2, weights=rows.weight)
        return r2(np.average((rows.label - scores[:, 0]) ** 2, weights=rows.weight), spread)
    predicted = scores.argmax(axis=1) if scores.shape[1] > 1 else scores[:, 0] >= cutoff(model)
    return float(np.average(predicted == rows.label, weights=rows.weight))


def r2(squared_error: float, variance: float) -> float:
    return float(1 - squared_error / variance) if variance > 0 else 0.0
