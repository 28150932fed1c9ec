"""The weights' half of a primal-dual step: against a gradient, as far as the penalty and a metric allow."""

from functools import lru_cache

import numpy as np

from tfx_linear.models.curvature import Solve, factor, rounding_of
from tfx_linear.models.lasso import Lasso
from tfx_linear.models.objective import Objective, Point
from tfx_linear.models.penalty import penalised


class Metric:
    """A whole matrix for the dense terms, so that their scales and correlations do no harm, and else a diagonal."""

    def __init__(self, objective: Objective, grams: np.ndarray, diagonal: np.ndarray, balance: np.ndarray) -> None:
        """Each output has its Gram matrix, its column of the diagonal, and a `balance` that multiplies both."""
        self.balance = balance
        self._objective = objective
        self._grams = grams
        self._diagonal = diagonal
        self._split = grams.shape[1]
        self._dense = [DenseStep(objective, gram, scale) for gram, scale in zip(grams, balance, strict=True)]
        self._stiffness = balance * diagonal
        self._give = np.divide(1, self._stiffness + objective.penalty.l2, out=0 * diagonal, where=diagonal > 0)

    def step(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """The least of gradient . w + penalty(w) + |w - weights|^2 / 2."""
        dense, _ = self._dense_steps(weights, gradient)
        pull = self._stiffness * weights[self._split :] - gradient[self._split :]
        if l1 := self._objective.penalty.l1:
            pull -= np.clip(pull, -l1, l1)
        return np.concatenate([dense, pull * self._give])

    def squared_length(self, change: np.ndarray) -> np.ndarray:
        """Per output, without the balance."""
        dense, sparse = np.split(change, [self._split])
        return np.einsum("ik,kij,jk->k", dense, self._grams, dense) + np.sum(self._diagonal * sparse**2, axis=0)

    def gain_nearby(self, point: Point, gradient: np.ndarray) -> float:
        """How far gradient . w + penalty(w) can fall if the dense terms together may move the score by one unit, and
        so may each sparse term, and each column with outliers in its other rows."""
        objective, l2, l1 = self._objective, self._objective.penalty.l2, self._objective.penalty.l1
        # Margins and log odds have a unit of their own. That of a squared error is the size of a residual.
        weights, unit = point.weights, np.sqrt(2 * point.objective) if objective.data.passes.loss.quadratic else 1.0
        gains = np.abs(self._dense_steps(weights, gradient)[1])
        together = np.maximum(gains, unit * np.sqrt(2 * gains * self.balance * self._grams[:, 0, 0]))
        slopes = gradient[1:] + l2 * weights[1:] + l1 * np.sign(weights[1:])
        excess = np.maximum(np.abs(slopes) - l1 * (weights[1:] == 0), 0)
        reach = unit * np.concatenate([objective.sample.outlier_scales, np.ones((len(self._diagonal), 1))])
        return float(together.sum() + np.sum(excess * (np.minimum(reach, excess / (2 * l2)) if l2 else reach)))

    def _dense_steps(self, weights: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns = zip(self._dense, weights[: self._split].T, gradient[: self._split].T, strict=True)
        ends, gains = zip(*(step(start, slopes) for step, start, slopes in columns), strict=True)
        return np.column_stack(ends), np.array(gains)


class DenseStep:
    """For the intercept and the dense terms of one output."""

    def __init__(self, objective: Objective, gram: np.ndarray, scale: float) -> None:
        penalty, mask = objective.penalty, penalised(gram)[:, 0]
        self._l2, self._l1 = penalty.l2 * mask, penalty.l1 * mask
        rounding = rounding_of(objective)

        # The same weights stay free for many steps.
        @lru_cache(maxsize=2)
        def solver(free: bytes) -> Solve:
            return factor(gram, self._l2 / scale, np.frombuffer(free, bool), rounding)

        self._lasso = Lasso(
            lambda vector: scale * (gram @ vector) + self._l2 * vector,
            lambda vector, free: solver(free.tobytes())(vector) / scale,
            self._l1,
            exact=True,
        )

    def __call__(self, weights: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, float]:
        """The new weights, and what they gain."""
        gradient = gradient + self._l2 * weights
        if self._l1.any():
            return self._lasso.minimise(weights, gradient, 0)[:2]
        change = self._lasso.solve(gradient, self._l1 == 0)
        return weights - change, float(gradient @ change) / 2
