"""A small refit of a model's scores: a factor for each of their parts, and weights for a few more terms."""

from collections.abc import Callable

import numpy as np
from scipy import optimize, special

type Shift = Callable[[np.ndarray, np.ndarray], np.ndarray]


def mean_of(scores: np.ndarray, has_classes: bool) -> np.ndarray:
    """The number, or the probabilities."""
    if not has_classes:
        return scores
    return special.expit(scores) if scores.shape[1] == 1 else special.softmax(scores, axis=1)


def losses(scores: np.ndarray, target: np.ndarray, has_classes: bool) -> np.ndarray:
    """Half the squared error, or the cross-entropy. The gradient of both is mean - target."""
    if not has_classes:
        return (scores - target)[:, 0] ** 2 / 2
    total = np.logaddexp(0, scores[:, 0]) if scores.shape[1] == 1 else special.logsumexp(scores, axis=1)
    return total - np.einsum("no,no->n", scores, target)


def refit(
    scores: np.ndarray,
    parts: np.ndarray,
    terms: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    has_classes: bool,
    ridge: float,
) -> Shift:
    """The best `sum(a_j * parts_j) + terms @ b` to add to the scores, as a function of parts and terms."""
    count, outputs = parts.shape[1:]
    # The search runs on columns of unit size, whatever a fault has done to one.
    part_sizes = np.sqrt(np.einsum("n,npo,npo->p", weight, parts, parts)) + 1e-9
    term_sizes = np.sqrt(weight @ terms**2)[:, None] + 1e-9
    penalty = ridge / np.r_[np.maximum(part_sizes, 0.1) ** 2, np.full(terms.shape[1] * outputs, 100)]

    def shift(point: np.ndarray, parts: np.ndarray, terms: np.ndarray) -> np.ndarray:
        factors, weights = point[:count] / part_sizes, point[count:].reshape(-1, outputs) / term_sizes
        return np.einsum("npo,p->no", parts, factors) + terms @ weights

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        moved = scores + shift(point, parts, terms)
        slope = (mean_of(moved, has_classes) - target) * weight[:, None]
        gradient = np.r_[np.einsum("npo,no->p", parts, slope) / part_sizes, (terms.T @ slope / term_sizes).ravel()]
        return weight @ losses(moved, target, has_classes) + penalty @ point**2 / 2, gradient + penalty * point

    options = {"ftol": 1e-7, "maxiter": 300}
    best = optimize.minimize(objective, np.zeros(len(penalty)), jac=True, method="L-BFGS-B", options=options).x
    return lambda parts, terms: shift(best, parts, terms)
