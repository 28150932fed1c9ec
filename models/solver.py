"""`solver: auto`: the method that suits the problem."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from tfx_linear.models.blind_spots import has_nearly_equal_columns, past_outliers
from tfx_linear.models.convergence import Iterate, promise
from tfx_linear.models.curvature import is_small
from tfx_linear.models.newton import Newton
from tfx_linear.models.objective import Objective
from tfx_linear.models.primal_dual import primal_dual_iterates

_MOST_GRAM_CELLS = 1500**2  # Each round of the primal-dual method needs the dense terms' Gram matrices.


class Solver:
    """It keeps Newton's curvature, which stays useful when the penalty or the fold changes."""

    def __init__(self) -> None:
        self._newton = Newton()

    def iterates(
        self,
        objective: Objective,
        weights: np.ndarray,
        rough: float | None = None,
        memory: dict[str, Any] | None = None,
    ) -> Iterator[Iterate]:
        """The start, and then each step, until the gap to the optimum is within the promise, or within `rough`."""
        if _suits_primal_dual(objective):
            return primal_dual_iterates(objective, weights, rough, memory)
        return self._newton_iterates(objective, weights, rough)

    def _newton_iterates(self, objective: Objective, weights: np.ndarray, rough: float | None) -> Iterator[Iterate]:
        """Anew from each end, for as long as there is a gain beyond outliers."""
        last_end, skipped = np.inf, 0
        while True:
            for end in islice(self._newton.iterates(objective, weights, rough), skipped, None):
                yield end
            objective, point = replace(objective, width=end.width), end.point
            has_gained = point.objective < last_end * (1 - (rough or 0.1 * promise(objective)))
            if not has_gained or (past := past_outliers(objective, point)) is point:
                return
            weights, last_end, skipped = past.weights, point.objective, 1
            self._newton = Newton()  # Its curvature holds the outliers', which may be gone.


def _suits_primal_dual(objective: Objective) -> bool:
    """Among very many sparse terms, Newton's steps are dear, and each kink that they meet cuts them short."""
    passes = objective.data.passes
    terms, loss = passes.layout.terms, passes.loss
    has_kinks = bool(objective.penalty.l1) or not (loss.quadratic or loss.logarithmic)
    is_large = not passes.gram_is_whole and not is_small(objective)
    is_sparse = passes.outputs * terms.dense**2 <= _MOST_GRAM_CELLS
    return has_kinks and is_large and is_sparse and not has_nearly_equal_columns(objective)
