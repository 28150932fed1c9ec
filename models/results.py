"""What a fit reports, while it runs and at its end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

from tfx_linear.data.names import counted
from tfx_linear.models.rows import Weights


@dataclass(frozen=True)
class Progress:
    step: int
    total: int | None  # None where the solver decides when to stop
    objective: float
    weights: list[float] | None = None  # Of a small model only: the coefficients, then the intercept.
    note: str = ""


@dataclass(frozen=True)
class Inference:
    """The sampling error of an unpenalised fit, whose dropped and reference terms are exactly 0."""

    covariance: np.ndarray  # float64 [1 + Design.count, 1 + Design.count], the intercept first
    dropped: list[int]  # Terms that earlier terms determine.
    references: list[int]  # Of each category slot, the first term that a training row has.
    degrees_of_freedom: float | None  # Of Student's t. None stands for the normal distribution.
    unbounded: list[int]  # Rows of `covariance` whose weight has no finite estimate, as for a category with one class.
    clusters: int | None = None  # How many groups clustered errors rest on.


@dataclass(frozen=True)
class Dispersion:
    """Pearson's chi-squared over the degrees of freedom."""

    estimate: float
    standard_error: float


@dataclass(frozen=True)
class FoldFit:
    """The weights of a fit without the rows whose position is from `start` up to `stop`."""

    start: float
    stop: float
    weights: Weights


class FitRecord(BaseModel):
    """What is stored of a fit. A new field needs a default, for the runs stored without it."""

    solver: str
    objective: float
    converged: bool
    iterations: int
    l2: float
    seconds: float
    device: str
    workers: int
    resumed_from: int
    stopped_early: bool
    class_weights: list[float]
    curve: list[dict[str, Any]]  # step, objective, train_score, test_score (None without test rows)
    penalty_path: list[dict[str, Any]]  # l2, held_out_loss; the largest l2 first
    notices: list[str]

    @property
    def outcome(self) -> str:
        """As in "converged in 4 steps"."""
        own = "converged in" if self.converged else "did not converge in"
        told = "stopped early after" if self.stopped_early else "took"
        return f"{own if self.solver == 'auto' else told} {counted(self.iterations, 'step')}"


class Fit(FitRecord, arbitrary_types_allowed=True):
    weights: Weights
    method: str  # Of the last step, such as "cholesky", "l-bfgs" or "primal-dual". For `sgd` and `adam`, that name.
    term_means: np.ndarray  # float64 [Design.count], by row weights
    inference: Inference | None = None
    no_inference_reason: str = ""
    dispersion: Dispersion | None = None  # Of a converged fit to numbers, whose family takes it to be 1.
    fold_fits: list[FoldFit] = []  # For `model.interval`.
