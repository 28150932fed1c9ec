"""What curves and pairs share. The search makes them, since it takes the labels to choose them."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np

from tfx_linear.features.terms.slot import Slot
from tfx_linear.features.terms.term import TrainingData
from tfx_linear.models.rows import PenaltyBlock
from tfx_linear.models.smoothing.priors import LEAST_VARIANCE
from tfx_linear.models.spectral import SpectralMatrix


class Smooth(Slot):
    levels: int  # About the most that a number could get.
    variances: list[float]  # Of the kernels of its prior.
    dispersion: float  # Over the total weight of the training rows.

    @classmethod
    def learn(cls, data: TrainingData) -> Sequence[Self]:
        return []

    @abstractmethod
    def precision(self) -> np.ndarray | SpectralMatrix:
        """The inverse of its prior's covariance."""

    def penalties(self, place: range) -> list[PenaltyBlock]:
        """Rows without a level get the average row's effect, so their weight is held at 0."""
        held = self.dispersion / (LEAST_VARIANCE * sum(self.variances))
        return [
            PenaltyBlock(place[:-1], self.dispersion, self.precision(), 0, follows_l2=False, order=self._order()),
            PenaltyBlock(place[-1:], held, None, 0, follows_l2=False),
        ]
