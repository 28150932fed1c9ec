"""Whether curves would clearly beat a model's straight lines: coarse steps are fitted to each half of some rows,
and tried on the other half."""

import numpy as np
from scipy.special import chdtrc

from tfx_linear.models.families import Family
from tfx_linear.models.families.losses import Loss
from tfx_linear.models.rows import Rows, Weights
from tfx_linear.models.scoring import row_scores

_LEVELS, _ROWS_PER_LEVEL = 16, 100
_LEAST_ROWS = 200
_CLEAR_GAIN = 0.02  # Of the loss,
_CLEAR_ERRORS = 2  # and in standard errors.
_LEVEL = 0.01  # Of the chi-squared test that a column must pass to get steps.
_PRIOR_ROWS = 5


def gain_of_curves(family: Family, rows: Rows, weights: Weights, lines: int) -> tuple[float, int] | None:
    """The share of the loss that they save, and which of the first dense terms gains most. None if it is not clear."""
    assert rows.group is not None
    weight = rows.weight_or_ones
    is_tried = (rows.group >> np.uint64(7)) % 2 == 1
    if min(np.count_nonzero(weight[is_tried]), np.count_nonzero(weight[~is_tried])) < _LEAST_ROWS / 2:
        return None
    scores, loss = row_scores(rows, weights), family.loss.smoothed(2.0)
    target = family.target(rows.label, scores.shape[1])
    bent, statistics = scores.copy(), np.zeros(lines)
    for side in (is_tried, ~is_tried):
        bent[side] = _with_steps(loss, target, scores, (weight * ~side)[:, None], rows.dense.T[:lines], statistics)[
            side
        ]
    before = loss.value(target, scores).sum(axis=1)
    gains, whole = before - loss.value(target, bent).sum(axis=1), np.average(before, weights=weight)
    gain = np.average(gains, weights=weight)
    error = np.linalg.norm(weight * (gains - gain)) / weight.sum()
    is_clear = gain > max(_CLEAR_GAIN * whole, _CLEAR_ERRORS * error) and whole > 1e-12 * np.var(target)
    return (float(gain / whole), int(statistics.argmax())) if is_clear else None


def _with_steps(
    loss: Loss, target: np.ndarray, scores: np.ndarray, weight: np.ndarray, columns: np.ndarray, statistics: np.ndarray
) -> np.ndarray:
    """The scores after a Newton step for each column in turn. Each one's chi-squared is added to `statistics`."""
    slope, curvature = weight * loss.slope(target, scores), weight * loss.curvature(target, scores) + 1e-300
    dispersion, prior = np.sum(slope**2) / curvature.sum(), _PRIOR_ROWS * curvature.sum() / np.count_nonzero(weight)
    levels = int(np.clip(np.count_nonzero(weight) // _ROWS_PER_LEVEL, 4, _LEVELS))
    for line, values in enumerate(columns if dispersion > 0 else ()):
        codes = np.searchsorted(np.sort(values)[np.arange(1, levels) * len(values) // levels], values)
        gradient, information = (np.array([np.bincount(codes, one) for one in part.T]).T for part in (slope, curvature))
        step = -gradient / (information + prior)
        statistics[line] += (statistic := -np.sum(step * gradient) / dispersion)
        if chdtrc(np.count_nonzero(gradient), statistic) < _LEVEL:
            change = (step if loss.quadratic else step.clip(-1, 1))[codes]
            scores, slope = scores + change, slope + curvature * change
    return scores
