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

_MANY_SPARSE_FOR_HINGE = 500
_MOST_DENSE = 1500  # Each round of the primal-dual method needs their Gram matrix for each output,
_MOST_DENSE_WITH_L1 = 1000  # and with `l1` each step is a lasso over them.
_MOST_DENSE_FOR_TEXT_HINGES = 4000  # Newton's method is so slow on these that only memory counts.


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
    """Among many sparse terms, Newton's steps are dear, and each kink that they meet cuts them short."""
    passes, l1 = objective.data.passes, objective.penalty.l1
    terms, loss = passes.layout.terms, passes.loss
    has_kinks = l1 > 0 or not (loss.quadratic or loss.logarithmic)
    has_many_sparse = not passes.gram_is_whole or (loss.kinked and terms.sparse >= _MANY_SPARSE_FOR_HINGE)
    most = _MOST_DENSE_WITH_L1 if l1 else _MOST_DENSE
    most_in_all = _MOST_DENSE_FOR_TEXT_HINGES if loss.kinked and passes.layout.has_words else most
    has_few_dense = terms.dense <= min(most, most_in_all / passes.outputs**0.5)
    suits = has_kinks and has_many_sparse and has_few_dense
    return suits and not is_small(objective) and not has_nearly_equal_columns(objective)
