"""Counts, amounts and totals: the mean is exp(score), and the variance is proportional to mean^power."""

import numpy as np

from tfx_linear.models.families.losses import Loss, TweedieDeviance, finite_exp
from tfx_linear.models.families.regression import Regression
from tfx_linear.models.rows import Array


class LogLink(Regression):
    has_standard_errors = True
    has_factors = True
    has_totals = True
    score_name = "log of the mean"

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean)

    def mean(self, scores: Array) -> Array:
        return finite_exp(scores)


class Poisson(LogLink, name="poisson"):
    loss = TweedieDeviance(1.0)


class Gamma(LogLink, name="gamma"):
    loss = TweedieDeviance(2.0)
    has_totals = False
    has_dispersion = True


class Tweedie(LogLink, name="tweedie"):
    has_dispersion = True

    @property
    def loss(self) -> Loss:
        return TweedieDeviance(self.model.power)
