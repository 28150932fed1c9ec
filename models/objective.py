"""The one objective of every model and solver:

    sum(weight_i * loss_i) / sum(weight_i)  +  penalty(w)

Weights are [1 + terms, outputs], the intercept first. The objective is a sum of independent problems: one per
output, or a single one for a coupled loss. Values and inner products are given per problem.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tfx_linear.models.design.block_layout import ROUNDING
from tfx_linear.models.design.dataset import Subset
from tfx_linear.models.penalty import Penalty
from tfx_linear.models.scoring import d2

WIDEST_SMOOTHING = 4.0  # At weights of zero, every row lies in the interval over which a hinge is then rounded.
_LEAST_SHARE = 1e-5  # Down to this share of the sums that it is a difference of, a loss keeps about ten digits.


class Point(NamedTuple):
    weights: np.ndarray
    values: np.ndarray  # Per problem, with a kinked loss smoothed.
    gradient: np.ndarray  # Of all but the L1 part.
    objective: float  # The true one.
    slack: float  # The duality gap that smoothing leaves, once the smoothed objective is at its least.
    typical_dual: float  # Of the rows that have slack, from 0 to 1.
    score: float  # Accuracy or D².


class NormalEquations(NamedTuple):
    """The squared error as (y'y - 2 w' X'y + w' X'X w) / 2. One pass gives these means, and no point needs another."""

    gram: np.ndarray
    label_products: np.ndarray
    label_square: float

    def evaluate(self, weights: np.ndarray) -> list[np.ndarray] | None:
        """What the pass of this name would give, or None where too many digits would cancel."""
        gradient = self.gram @ weights - self.label_products
        loss = (self.label_square + np.vdot(weights, gradient - self.label_products)) / 2
        if not loss > _LEAST_SHARE * (self.label_square + np.vdot(weights**2, self.gram.diagonal())):
            return None
        return [np.array([loss]), gradient, np.array([0, loss, 0, 0])]


@dataclass
class Objective:
    subset: Subset
    class_weights: np.ndarray
    penalty: Penalty
    smoothing: float = WIDEST_SMOOTHING
    equations: NormalEquations | None = None  # Of this subset, to stand in for passes.

    def __post_init__(self) -> None:
        self.data, self.scales, signature = self.subset.data, self.subset.scales, self.subset.data.signature
        self.family, self.loss, self.layout = signature.family, signature.loss, signature.layout
        self.outputs = signature.outputs
        self.settings = self.subset.settings(self.class_weights, self.smoothing)

    @property
    def tolerance(self) -> float:
        """How far from the optimum a converged fit may be, as a share of the objective."""
        return 1e-4 if self.loss.kinked else 1e-5

    @property
    def noise(self) -> float:
        """A gain that is mere rounding."""
        return (1e-21 if self.loss.quadratic else 1e-20) * self._unit

    @property
    def zero(self) -> float:
        """An objective within the tolerance of any optimum. A penalised squared error's duality gap can always tell."""
        return self.noise if self.loss.quadratic and self.penalty else 1e-10 * self._unit

    @cached_property
    def _unit(self) -> float:
        """Of the loss."""
        return self.subset.label_square if self.loss.quadratic else self.typical_curvature

    @cached_property
    def typical_curvature(self) -> float:
        """What a ridge is large or small against. A deviance's is that at the mean, which has the label's scale."""
        if self.loss.quadratic or self.family.has_classes:
            return 1.0
        return self.loss.curvature(np.array([[self.subset.label_mean]]), self.constant_weights()[:1]).item()

    def total(self, name: str, *arguments: Any, batch: int | None = None) -> list[np.ndarray]:
        """The weighted means that the named pass gives."""
        return self.data.total(name, *arguments, self.settings, batch=batch)

    def at(self, weights: np.ndarray) -> Point:
        null_loss = 0.0 if self.family.has_classes else self.subset.null_loss  # First, as it may take a pass.
        sums = self.equations.evaluate(weights) if self.equations else None
        losses, gradient, figures = sums or self.subset.evaluate(weights, self.settings)
        right, loss, slack, dual_slack = figures.tolist()
        penalties = self.per_problem(self.penalty.value(weights))
        if self.family.has_classes:
            score = right * self.subset.total_weight(self.class_weights) / self.subset.weight
        else:
            score = d2(loss, null_loss)
        gradient, dual = gradient + self.penalty.smooth_gradient(weights), dual_slack / slack if slack > 0 else 0.5
        return Point(weights, losses + penalties, gradient, float(loss + penalties.sum()), slack, dual, score)

    def per_problem(self, per_output: np.ndarray) -> np.ndarray:
        return per_output.sum(keepdims=True) if self.loss.coupled else per_output

    def dot(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.per_problem(np.einsum("ij,ij->j", left, right))

    def without_shift(self, weights: np.ndarray) -> np.ndarray:
        """Less their mean over the outputs, where the optimum is known to have none: for a coupled loss without L1."""
        is_free = self.loss.coupled and not self.penalty.has_l1
        return weights - weights.mean(axis=1, keepdims=True) if is_free else weights

    def without_slot_means(self, weights: np.ndarray) -> np.ndarray:
        """The same scores at the least ridge: each row has one term of a slot, so their mean can move to the
        intercept. The objective is so flat that way that damped steps would be slow to do it."""
        given, weights, penalty, first = weights, weights.copy(), self.penalty, 1 + self.layout.dense
        for slot in self.layout.slots:
            terms = slice(first + slot.start, first + slot.stop)
            ridge = penalty.ridge[terms] * self.scales.is_used[terms]
            has_matrix = any(span.start < terms.stop and terms.start < span.stop for span in penalty.matrices)
            if ridge.any() and not has_matrix and not penalty.l1[terms].any():
                mean = np.sum(ridge * weights[terms], axis=0) / ridge.sum()
                weights[terms] -= mean * self.scales.is_used[terms]
                weights[0] += mean
        # A change in the last digits alone would cost a pass, where that of the given weights is at hand.
        is_rounding = np.abs(weights - given).max() <= ROUNDING * np.abs(given[first:]).max(initial=0)
        return given if is_rounding else weights

    def constant_weights(self) -> np.ndarray:
        """A cold start: the best constant, or near it."""
        weights, totals = np.zeros((self.layout.width, self.outputs)), self.subset.class_totals * self.class_weights
        means = totals / totals.sum() if self.family.has_classes else np.array([self.subset.label_mean])
        weights[0] = self.family.start(means[-self.outputs :])
        return weights
