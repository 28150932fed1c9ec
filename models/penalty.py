"""The penalty. Weights are [1 + terms, outputs], and their first row, the intercept, is free."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Penalty:
    """l2/2 * |w|^2 + l1 * |w|_1."""

    l2: float
    l1: float = 0.0

    def __bool__(self) -> bool:
        return self.l2 > 0 or self.l1 > 0

    def value(self, weights: np.ndarray) -> np.ndarray:
        """Per output."""
        return self.l2 / 2 * np.square(weights[1:]).sum(axis=0) + self.l1 * np.abs(weights[1:]).sum(axis=0)

    def smooth_gradient(self, weights: np.ndarray) -> np.ndarray:
        return self.l2 * penalised(weights) * weights

    def unbalanced(self, weights: np.ndarray, loss_gradient: np.ndarray) -> np.ndarray:
        """The shortest subgradient of loss and penalty together."""
        gradient, l1 = loss_gradient + self.smooth_gradient(weights), self.l1 * penalised(weights)
        return gradient + np.where(weights == 0, -np.clip(gradient, -l1, l1), l1 * np.sign(weights))

    def gap(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Per output, how far gradient . w + penalty(w) can fall. Without `l2`, the gradient must be within `l1`."""
        excess = np.maximum(np.abs(gradient[1:]) - self.l1, 0)
        conjugate = np.square(excess).sum(axis=0) / (2 * self.l2) if self.l2 else 0
        return self.value(weights) + np.sum(gradient[1:] * weights[1:], axis=0) + conjugate

    def l1_slope(self, weights: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """Per output, the slope of the L1 part on arriving at `weights` along `direction`."""
        slopes = np.where(weights == 0, -np.abs(direction), np.sign(weights) * direction)
        return self.l1 * slopes[1:].sum(axis=0)

    def shrink(self, weights: np.ndarray, step_size: np.ndarray | float) -> np.ndarray:
        """The proximal step of the L1 part, which gives exact zeros."""
        if not self.l1:
            return weights
        return np.sign(weights) * np.maximum(np.abs(weights) - step_size * self.l1 * penalised(weights), 0)


def penalised(weights: np.ndarray) -> np.ndarray:
    """[1 + terms, 1]: 0 for the intercept, and 1 for each term."""
    mask = np.ones((len(weights), 1))
    mask[0] = 0
    return mask
