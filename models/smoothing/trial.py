"""Whether curves would clearly beat a model's straight lines: coarse steps are fitted to half of some training rows,
and tried on the other half."""

import numpy as np
from scipy.special import chdtrc

from tfx_linear.models.families import Family
from tfx_linear.models.rows import Rows, Weights
from tfx_linear.models.scoring import row_scores

_LEVELS = 16
_LEAST_ROWS = 200
_CLEAR_GAIN = 0.02  # Of the loss,
_CLEAR_ERRORS = 3  # and in standard errors.
_LEVEL = 0.01  # Of the chi-squared test that a column must pass to get steps.
_PRIOR_ROWS = 5


def gain_of_curves(family: Family, rows: Rows, weights: Weights, lines: int) -> tuple[float, int] | None:
    """The share of the loss that they save, and which of the first dense terms gains most. None if it is not clear."""
    assert rows.group is not None
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight
    is_tried = (rows.group >> np.uint64(7)) % 2 == 1
    fitted, tried = (weight * ~is_tried)[:, None], weight * is_tried
    if min(np.count_nonzero(fitted), np.count_nonzero(tried)) < _LEAST_ROWS / 2:
        return None
    scores, loss = row_scores(rows, weights), family.loss.smoothed(2.0)
    target = family.target(rows.label, scores.shape[1])
    before, slope = loss.value(target, scores).sum(axis=1), fitted * loss.slope(target, scores)
    curvature, statistics = fitted * loss.curvature(target, scores) + 1e-300, np.zeros(lines)
    dispersion, prior = np.sum(slope**2) / curvature.sum(), _PRIOR_ROWS * curvature.sum() / np.count_nonzero(fitted)
    for line, values in enumerate(rows.dense.T[:lines] if dispersion > 0 else ()):
        codes = np.searchsorted(np.sort(values)[np.arange(1, _LEVELS) * len(values) // _LEVELS], values)
        gradient, information = (np.array([np.bincount(codes, one) for one in part.T]).T for part in (slope, curvature))
        step = -gradient / (information + prior)
        statistics[line] = -np.sum(step * gradient) / dispersion
        if chdtrc(np.count_nonzero(gradient), statistics[line]) < _LEVEL:
            change = (step if loss.quadratic else step.clip(-1, 1))[codes]
            scores, slope = scores + change, slope + curvature * change
    gains = before - loss.value(target, scores).sum(axis=1)
    gain = np.average(gains, weights=tried)
    error = np.linalg.norm(tried * (gains - gain)) / tried.sum()
    whole = np.average(before, weights=tried)
    is_clear = gain > max(_CLEAR_GAIN * whole, _CLEAR_ERRORS * error) and whole > 1e-12 * np.var(target)
    return (float(gain / whole), int(statistics.argmax())) if is_clear else None
