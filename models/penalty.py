"""The penalty of all terms together. Weights are [1 + terms, outputs], and their first row, the intercept, is free."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression

from tfx_linear.models.arrays import ratio_or_zero
from tfx_linear.models.rows import Design, Order
from tfx_linear.models.spectral import SpectralMatrix


@dataclass(frozen=True, eq=False)
class Penalty:
    """w' Q w / 2 + sum(l1 * |w|) for each output, where Q is diag(ridge) plus the matrices along its diagonal."""

    ridge: np.ndarray  # [1 + terms, 1]
    l1: np.ndarray  # [1 + terms, 1]
    matrices: dict[slice, np.ndarray | SpectralMatrix]
    orders: dict[slice, Order] = field(default_factory=dict)  # Out of order, the penalty is infinite.
    own: frozenset[slice] = frozenset()  # The blocks that do not follow `model.l2`. They may be of any stiffness.

    @classmethod
    def of(cls, terms: Design, l2: float = 0, l1: float = 0) -> "Penalty":
        """The blocks of `terms`, at these values of `model.l2` and `model.l1`."""
        ridge, l1_weights, is_named = np.zeros((3, 1 + terms.count, 1))
        is_named[0] = True
        matrices, orders, own = dict[slice, Any](), {}, set()
        for block in terms.penalties:
            span = slice(1 + block.columns.start, 1 + block.columns.stop)
            strength = block.strength * (l2 if block.follows_l2 else 1)
            is_named[span] = True
            l1_weights[span] += block.l1_weight
            if block.matrix is None:
                ridge[span] += strength
            elif strength:
                matrices[span] = (
                    matrices[span] + strength * block.matrix if span in matrices else strength * block.matrix
                )
            if not block.follows_l2:
                own.add(span)
            if block.order:
                orders[span] = block.order
        return cls(
            np.where(is_named, ridge, l2), l1 * np.where(is_named, l1_weights, 1), matrices, orders, frozenset(own)
        )

    def __bool__(self) -> bool:
        return bool(self.matrices or self.ridge.any() or self.has_l1)

    @cached_property
    def has_l1(self) -> bool:
        return bool(self.l1.any())

    @cached_property
    def has_conjugate(self) -> bool:
        """Whether it holds back every weight, each on its own, as `duality_gap` needs."""
        return not self.matrices and bool(np.all((self.ridge + self.l1)[1:] > 0))

    @property
    def diagonal(self) -> np.ndarray:
        """Of Q."""
        diagonal = self.ridge.copy()
        for span, matrix in self.matrices.items():
            diagonal[span, 0] += matrix.diagonal()
        return diagonal

    def least_ridge(self, terms: int | None = None) -> float:
        """A lower bound on the curvature that it adds among the first so many terms."""
        ridge = self.ridge[1:][:terms]
        return float(ridge.min()) if len(ridge) else np.inf

    def scaled(self, factor: float) -> "Penalty":
        matrices = {span: factor * matrix for span, matrix in self.matrices.items()}
        return replace(self, ridge=factor * self.ridge, l1=factor * self.l1, matrices=matrices)

    def plus_ridge(self, strength: float) -> "Penalty":
        return replace(self, ridge=np.vstack([[0], self.ridge[1:] + strength]))

    def matrix_over(self, columns: np.ndarray) -> np.ndarray:
        """Q less the ridge, at these rows and columns."""
        total = np.zeros((len(columns), len(columns)))
        for span, matrix in self.matrices.items():
            inside = (span.start <= columns) & (columns < span.stop)
            if inside.any():
                total[np.ix_(inside, inside)] = matrix[np.ix_(*[columns[inside] - span.start] * 2)]
        return total

    def rises(self, weights: np.ndarray) -> np.ndarray:
        """Of the one output: how far each weight lies the right way from the one before, or from 0. Else infinite."""
        rises = np.full_like(weights, np.inf)
        for span, (sign, length) in self.orders.items():
            own = sign * weights[span][:length]
            rises[span][length > 1 : length] = np.diff(own, axis=0) if length > 1 else own
        return rises

    def in_order(self, weights: np.ndarray) -> np.ndarray:
        """The nearest weights that keep all orders."""
        weights = weights.copy()
        for span, (sign, length) in self.orders.items():
            own = sign * weights[span][:length, 0]
            weights[span][:length, 0] = sign * (isotonic_regression(own).x if length > 1 else np.maximum(own, 0)) + 0.0
        return weights

    def with_ties(self, stiffness: np.ndarray) -> "Penalty":
        """In place of the orders: stiffness / 2 times the square of each of `rises`."""
        ridge, matrices = self.ridge.copy(), dict[slice, Any](self.matrices)
        for span, (_, length) in self.orders.items():
            if length == 1:
                ridge[span.start] += stiffness[span.start]
            else:
                differences = np.diff(np.eye(span.stop - span.start), axis=0)
                matrices[span] = matrices.get(span, 0) + differences.T @ (stiffness[span][1:] * differences)
        return replace(self, ridge=ridge, matrices=matrices, orders={})

    def value(self, weights: np.ndarray) -> np.ndarray:
        """Per output."""
        return np.sum(weights * self.smooth_gradient(weights) / 2 + self.l1 * np.abs(weights), axis=0)

    def smooth_gradient(self, weights: np.ndarray) -> np.ndarray:
        """Q w."""
        gradient = self.ridge * weights
        for span, matrix in self.matrices.items():
            gradient[span] += matrix @ weights[span]
        return gradient

    def duality_gap(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """penalty(w) + g . w + penalty*(-g) per output. Where there is no ridge, |g| must be within `l1`."""
        excess = soft_threshold(gradient, self.l1)
        conjugate = ratio_or_zero(excess**2, 2 * self.ridge)
        return self.value(weights) + np.sum((gradient * weights + conjugate)[1:], axis=0)

    def l1_slope(self, weights: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """Per output, the slope of the L1 part on arriving at `weights` along `direction`."""
        return np.sum(self.l1 * np.where(weights == 0, -np.abs(direction), np.sign(weights) * direction), axis=0)


def soft_threshold(values: np.ndarray, l1: np.ndarray) -> np.ndarray:
    """sign(v) * max(|v| - l1, 0): the proximal step of an L1 penalty, which gives exact zeros."""
    return values - np.minimum(np.maximum(values, -l1), l1)


def shortest_subgradient(weights: np.ndarray, gradient: np.ndarray, l1: np.ndarray) -> np.ndarray:
    """Of a smooth function with this gradient, plus sum(l1 * |w|). It is 0 at their minimum."""
    return np.where(weights == 0, soft_threshold(gradient, l1), gradient + l1 * np.sign(weights))
