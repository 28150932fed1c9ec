"""A smooth effect of one column: a weight for each of many narrow intervals, held together by their penalty."""

import numpy as np

from tfx_linear.features.terms.smooth import Smooth
from tfx_linear.features.terms.term import MISSING
from tfx_linear.models.smoothing.priors import curve_kernels, curve_precision


class Curve(Smooth, kind="curve"):
    shares: list[float]  # Of the rows, in each level.
    positions: list[float]  # The mean value in each level but that of the missing values.
    errors: list[float] = []  # The standard error of each level's effect. Empty for a model with several outputs.

    def precision(self) -> np.ndarray:
        kernels = curve_kernels(np.array(self.shares), np.array(self.positions))
        return curve_precision(kernels, np.array(self.variances))

    def names(self, quoting: bool = True) -> list[str]:
        names = super().names(quoting)
        if len(self.shares) > len(self.positions):
            names[-2] = f"{self.name}={MISSING}"  # There is no flag of that name.
        return names
