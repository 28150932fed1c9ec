"""The standard errors of curves: the posterior's spread, as mgcv gives it for a smooth."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from tfx_linear.models.smoothing.backfitting import Derivatives
from tfx_linear.models.smoothing.smoothers import CategorySmoother, CurveSmoother, LineSmoother, inverse

_ROWS = 10_000
_MODES = 800  # Of all curves and categories together.
_MODES_OF_ONE = 40


def curve_errors(
    at: Derivatives, lines: LineSmoother, categories: Sequence[CategorySmoother], curves: Sequence[CurveSmoother]
) -> list[np.ndarray]:
    """Of each level's effect from the average row, for a model with one output.

    A curve's own posterior is exact, given the other terms. What those add, where they go together with its column,
    comes from the joint posterior of each term's best determined modes.
    """
    if not curves:
        return []
    most = max(min(_MODES // (len(curves) + len(categories)), _MODES_OF_ONE), 1)
    own, roots = zip(*(_modes(at, curve, most) for curve in curves), strict=True)
    rows = slice(None, None, 1 + len(at.slope) // _ROWS)
    parts = [root[curve.codes[rows]] for root, curve in zip(roots, curves, strict=True)]
    for category in categories:
        common = np.argsort(-np.bincount(category.codes))[:most]
        parts.append((category.codes[rows, None] == common) * category.variance**0.5)
    parts.append(lines.design[rows, 1:][:, lines.used[1:]] * lines.standard_spreads[lines.used[1:]])
    weight = at.curvature[rows, 0] * (at.curvature.sum() / at.curvature[rows].sum() / at.dispersion)
    design = np.hstack(parts)
    design = (design - np.average(design, axis=0, weights=weight)) * np.sqrt(weight)[:, None]
    precision = design.T @ design + np.eye(design.shape[1])
    joint, errors = inverse(precision)[0], []
    for variance, root, ends in zip(own, roots, pairwise(accumulate([0, *(r.shape[1] for r in roots)])), strict=True):
        block = slice(*ends), slice(*ends)
        added = joint[block] - inverse(precision[block])[0]
        errors.append(np.sqrt(np.maximum(variance + np.sum(root @ added * root, axis=1), 0)))
    return errors


def _modes(at: Derivatives, curve: CurveSmoother, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Its own posterior's variances, and the leading columns of R, where R R' is its prior's covariance."""
    information = at.by_level(curve.codes, len(curve.weights))[1]
    values, vectors = np.linalg.eigh(np.tensordot(curve.variances, curve.kernels, 1))
    root = vectors * np.sqrt(np.maximum(values, 0))
    centred = root - information.T @ root / information.sum()
    gains, turn = np.linalg.eigh(centred.T @ (information * centred))
    root = root @ turn
    return root**2 @ (1 / (1 + np.maximum(gains, 0))), root[:, -most:]
