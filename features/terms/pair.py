"""A smooth effect of two columns, beyond their own: a weight for each cell of a grid."""

import numpy as np

from tfx_linear.features.terms.smooth import Smooth
from tfx_linear.models.smoothing.priors import GridAxis, PairPrior
from tfx_linear.models.spectral import SpectralMatrix


class Pair(Smooth, kind="pair"):
    axes: list[GridAxis]

    def precision(self) -> SpectralMatrix:
        return PairPrior(*self.axes).precision(np.array(self.variances))
