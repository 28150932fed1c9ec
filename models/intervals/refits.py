"""The model once more, without the rows of a fold. Residuals of the rows that it was fitted to are too small."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from tfx_linear.models.cross_validation import usable_folds
from tfx_linear.models.design.folds import FOLDS
from tfx_linear.models.objective import Objective
from tfx_linear.models.results import FoldFit
from tfx_linear.models.solvers.auto import AutoSolver
from tfx_linear.models.solvers.journal import Journal
from tfx_linear.models.solvers.stochastic import StochasticSolver

_WANTED_ROWS = 40_000  # They settle a coverage of 0.9 to 0.0015.


def fold_fits(
    objective: Objective, weights: np.ndarray, solver: AutoSolver, unfinished: StochasticSolver | None
) -> Iterator[FoldFit]:
    """`weights` are those of all rows. Where a recipe left them `unfinished`, each fold follows that recipe."""
    data = objective.data
    assert data.folds
    wanted = 1 if data.folds.unit == "time" else math.ceil(FOLDS * _WANTED_ROWS / data.rows)
    # Without a penalty, weights that fit the held-out rows too may be one of the fold's many optima.
    starts = [weights] if objective.penalty or data.rows > 10 * len(weights) else []
    for fold in islice(usable_folds(objective, data.folds), wanted):
        training = fold.with_penalty(objective.penalty)
        journal = Journal(data.scaling, lambda _: None, lambda _: None, None, None)
        if unfinished:
            end = StochasticSolver(training, unfinished.train, unfinished.seed).run(journal)
        else:
            end = solver.run(training, starts, (), journal)
        yield FoldFit(*fold.interval, data.scaling.from_centred(end.point.weights))
