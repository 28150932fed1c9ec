"""The squared error as a quadratic in the weights. One pass gives it, and then no point needs another."""

from dataclasses import dataclass

import numpy as np

# The loss is a difference of larger sums. Down to this share of them, it keeps about ten digits.
_LEAST_SHARE = 1e-5


@dataclass(frozen=True)
class NormalEquations:
    """Weighted means of the products among the columns and the label."""

    gram: np.ndarray  # [1 + terms, 1 + terms]
    label_products: np.ndarray  # [1 + terms, 1]
    label_square: float

    def evaluate(self, weights: np.ndarray) -> list[np.ndarray] | None:
        """What the pass of this name would give, or None where too many digits would cancel."""
        gradient = self.gram @ weights - self.label_products
        loss = (self.label_square + np.vdot(weights, gradient - self.label_products)) / 2
        if not loss > _LEAST_SHARE * (self.label_square + np.vdot(weights**2, self.gram.diagonal())):
            return None
        return [np.array([loss]), gradient, np.array([0, loss, 0, 0])]
