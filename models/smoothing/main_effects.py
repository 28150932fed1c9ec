"""The lines, and the leading modes of each curve and category, taken together.

Where columns go together, backfitting needs hundreds of sweeps to settle which of them has an effect, and a curve's own
posterior is too narrow. A joint Newton step mends the first, and its inverse Hessian the second.
"""

from collections.abc import Sequence

import numpy as np

from tfx_linear.models.smoothing.backfitting import Backfit
from tfx_linear.models.smoothing.smoothers import CategorySmoother, CurveSmoother, LineSmoother, inverse

_ROWS = 10_000  # For the Hessian.
_MODES = 600
_MODES_OF_ONE = 20


class MainEffects:
    """In coordinates whose prior is the standard normal, but for the intercept's, which comes first and is free."""

    def __init__(self, fit: Backfit, lines: LineSmoother, share: float = 1) -> None:
        """`share` is that of the fit's rows among all that the posterior is to stand for."""
        self._fit, self._lines, self._at = fit, lines, fit.at._replace(dispersion=fit.at.dispersion * share)
        self._terms = [one for one in fit.smoothers if isinstance(one, CurveSmoother | CategorySmoother)]
        most = int(np.clip(_MODES // max(len(self._terms), 1), 1, _MODES_OF_ONE))
        self._roots, sizes = zip(lines.modes(), *(term.modes(most) for term in self._terms), strict=True)
        self._sizes, self._ends = np.concatenate(sizes), np.cumsum(list(map(len, sizes)))
        rows, curvature = slice(None, None, 1 + len(fit.scores) // _ROWS), self._at.curvature.mean(axis=1)
        parts = (root.take(term.codes[rows], axis=0) for term, root in zip(self._terms, self._roots[1:], strict=True))
        design = np.hstack([lines.design[rows] @ self._roots[0], *parts])
        scale = curvature.sum() / max(curvature[rows].sum(), 1e-300) / self._at.dispersion
        design *= np.sqrt(scale * curvature[rows])[:, None]
        self._precision = design.T @ design + np.diag(np.r_[1e-300, np.ones(design.shape[1] - 1)])

    def step(self) -> None:
        at, smoothers = self._at, [self._lines, *self._terms]
        gradients = [self._lines.design.T @ at.slope / at.dispersion]
        gradients += [at.sums(at.slope, term.codes, len(term.weights)) for term in self._terms]
        gradient = (
            np.concatenate([root.T @ its for root, its in zip(self._roots, gradients, strict=True)]) + self._sizes
        )
        direction = -inverse(self._precision)[0] @ gradient
        steps = [root @ part for root, part in zip(self._roots, np.split(direction, self._ends[:-1]), strict=True)]
        change = np.sum([smoother.effect(step) for smoother, step in zip(smoothers, steps, strict=True)], axis=0)
        # The Hessian was from a sample, so the length is from all rows.
        bend = np.vdot(at.curvature * change, change) / at.dispersion + np.sum(direction[1:] ** 2)
        length = -np.vdot(gradient, direction) / max(bend, 1e-300)
        length *= self._fit.move(length * change)
        for smoother, step in zip(smoothers, steps, strict=True):
            smoother.weights = smoother.weights + length * step

    def standard_errors(self, curves: Sequence[CurveSmoother]) -> list[np.ndarray]:
        """Of each level's effect from the average row, for a model with one output: the posterior's spread, as mgcv
        gives it. It is the curve's own, given the other terms, plus what these add to its leading modes."""
        joint, errors = inverse(self._precision)[0], []
        for curve in curves:
            at = self._terms.index(curve)
            root, own = self._roots[1 + at], np.r_[0, self._ends[at] : self._ends[at + 1]]
            added = (joint[np.ix_(own, own)] - inverse(self._precision[np.ix_(own, own)])[0])[1:, 1:]
            variances = curve.posterior_variances(self._at) + np.sum(root @ added * root, axis=1)
            errors.append(np.sqrt(np.maximum(variances, 0)))
        return errors
