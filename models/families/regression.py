"""The families whose label is a number. Their loss is half the unit deviance, and so 0 for a perfect prediction."""

from abc import abstractmethod

import numpy as np

from tfx_linear.models.families.family import Family
from tfx_linear.models.families.losses import SquaredError
from tfx_linear.models.rows import Array


class Regression(Family):
    @abstractmethod
    def mean(self, scores: Array) -> Array:
        """The inverse of the link."""

    def answers(self, scores: Array) -> dict[str, Array]:
        return {"prediction": self.mean(scores[:, 0]), "scores": scores}


class Linear(Regression, name="linear"):
    loss = SquaredError()
    has_standard_errors = True
    has_dispersion = True
    score_name = "prediction"

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def mean(self, scores: Array) -> Array:
        return scores
